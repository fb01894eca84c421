"""Reads a JSON Lines file of labels. One bad line stops it: figures on part of a set mislead."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from guardrail.errors import GuardrailError, explain
from guardrail.files import read_text

_Model = TypeVar("_Model", bound=BaseModel)


def read_lines(path: Path, model: type[_Model]) -> list[tuple[str, _Model]]:
    """Each record, after the place where it stands."""
    records = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                records.append((f"{path} line {number}", model.model_validate_json(line)))
            except ValidationError as error:
                raise GuardrailError(f"{path} line {number}: {explain(error)}") from None
    return records
