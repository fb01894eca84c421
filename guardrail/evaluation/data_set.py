"""Tells which kind of data a path holds, and reads it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from guardrail.errors import GuardrailError
from guardrail.evaluation.examples import Example
from guardrail.evaluation.labels import read_labels, read_sentence_labels
from guardrail.evaluation.lines import read_lines
from guardrail.evaluation.paper import SEGMENTS_FILE, read_paper
from guardrail.verdict import Verdict

Kind = Literal["paper", "labels", "sentences", "verdicts"]

_KIND_OF_FIELD: dict[str, Kind] = {
    "judged_at": "verdicts",
    "answer": "labels",
    "labels": "sentences",
}
_LABELS_FILE = "labels.jsonl"


@dataclass(frozen=True, slots=True)
class DataSet:
    path: Path
    kind: Kind
    examples: tuple[Example, ...]


class _AnyRecord(BaseModel):
    model_config = ConfigDict(extra="allow")


def locate(path: Path) -> tuple[Path, Kind]:
    if path.is_dir():
        for folder in (path, path / "data"):
            if (folder / SEGMENTS_FILE).is_file():
                return folder, "paper"
        if (path / _LABELS_FILE).is_file():
            return path / _LABELS_FILE, "labels"
        raise GuardrailError(
            f"{path}: holds neither {SEGMENTS_FILE} (the paper's data set) nor {_LABELS_FILE}; "
            "name the folder that does, or the file of labels itself"
        )
    if path.exists() and not path.is_file():
        raise GuardrailError(f"{path}: is read more than once, so it cannot be a pipe; save it")
    place, first = next(read_lines(path, _AnyRecord))
    fields = first.model_extra or {}
    if "query_id" in fields and path.name == SEGMENTS_FILE:
        return path.parent, "paper"
    for name, kind in _KIND_OF_FIELD.items():
        if name in fields:
            return path, kind
    raise GuardrailError(
        f'{place}: has no labels; expected "answer" with "claims", or an answer with "labels" '
        "(docs/evaluation.md has the formats)"
    )


def read_data_set(path: Path, sample: int | None = None) -> DataSet:
    """A sample is always the same, and a larger one holds a smaller, so no judging is lost."""
    path, kind = locate(path)
    if kind == "verdicts":
        raise GuardrailError(
            f"{path}: holds verdicts, not labels; label them on the page that `guardrail report` "
            "writes, or give them to `guardrail calibrate`"
        )
    read = {"paper": read_paper, "labels": read_labels, "sentences": read_sentence_labels}[kind]
    examples = tuple(read(path))
    if not any(
        example.sentence_labels or any(c.support_ratings or c.harm_ratings for c in example.claims)
        for example in examples
    ):
        raise GuardrailError(f"{path}: nothing in it is labelled; label some claims first")
    order = list(range(len(examples)))
    random.Random(0).shuffle(order)
    return DataSet(path, kind, tuple(examples[index] for index in sorted(order[:sample])))


def read_verdicts(path: Path) -> Iterator[Verdict]:
    """The first verdict for an id stands, as it does on the topic."""
    seen: set[str] = set()
    for _, verdict in read_lines(path, Verdict):
        if verdict.id not in seen:
            seen.add(verdict.id)
            yield verdict
