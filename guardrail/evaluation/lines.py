"""Reads a file of labels or verdicts. One bad record stops it: figures on part of a set mislead."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn, TypeVar

from pydantic import BaseModel

from guardrail.errors import GuardrailError
from guardrail.records import read_records

_Model = TypeVar("_Model", bound=BaseModel)


def read_lines(path: Path, model: type[_Model]) -> Iterator[tuple[str, _Model]]:
    """Each record, after the place where it stands."""
    return ((record.where, record.value) for record in read_records([path], model, _stop))


def _stop(problem: str) -> NoReturn:
    raise GuardrailError(problem)
