"""What a command found: the form of its JSON file, and what its page and terminal show."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

import numpy as np
from pydantic import JsonValue

from guardrail._version import __version__
from guardrail.answer import Value
from guardrail.evaluation.agreement import Floats, Statistic, interval, mean
from guardrail.evaluation.examples import Example

Unit = Literal["number", "share", "count", "text"]
Cell = str | int | float | None


class Figure(Value):
    section: str
    label: str
    definition: str
    unit: Unit
    value: float | None
    interval: tuple[float, float] | None = None
    n: int


class Column(Value):
    key: str
    label: str
    unit: Unit


class Table(Value):
    title: str
    note: str = ""
    columns: tuple[Column, ...]
    rows: tuple[dict[str, Cell], ...]


class Results(Value):
    version: int = 1
    guardrail_version: str = __version__
    title: str
    about: dict[str, JsonValue] = {}
    notes: tuple[str, ...] = ()
    figures: dict[str, Figure] = {}
    tables: dict[str, Table] = {}

    def sections(self) -> dict[str, list[Figure]]:
        sections: dict[str, list[Figure]] = {}
        for figure in self.figures.values():
            sections.setdefault(figure.section, []).append(figure)
        return sections


class Observation(Protocol):
    @property
    def example(self) -> Example: ...


_Row = TypeVar("_Row", bound=Observation)


@dataclass(frozen=True, slots=True)
class Measure(Generic[_Row]):
    """One figure's recipe. A row for which `values` holds a None is left out."""

    key: str
    label: str
    definition: str
    values: Callable[[_Row], tuple[float | None, ...]]
    statistic: Statistic = mean
    unit: Unit = "share"

    def columns(self, rows: Iterable[_Row]) -> tuple[Floats, list[str]]:
        kept = [(values, row) for row in rows if None not in (values := self.values(row))]
        columns = np.array([values for values, _ in kept], dtype=float).T
        return columns, [row.example.question_id for _, row in kept]

    def value(self, rows: Iterable[_Row]) -> float | None:
        columns, questions = self.columns(rows)
        return defined(self.statistic(*columns)) if questions else None


def measure(
    section: str, measures: Iterable[Measure[_Row]], rows: Sequence[_Row]
) -> dict[str, Figure]:
    """A figure that no row bears on is left out."""
    figures = {}
    for each in measures:
        columns, questions = each.columns(rows)
        if questions:
            value = defined(each.statistic(*columns))
            ends = None if value is None else interval(each.statistic, columns, questions)
            figures[each.key] = Figure(
                section=section,
                label=each.label,
                definition=each.definition,
                unit=each.unit,
                value=value,
                interval=ends and (round(ends[0], 6), round(ends[1], 6)),
                n=len(questions),
            )
    return figures


def defined(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 6)


def written(value: Cell, unit: Unit) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return format(value, {"number": ".3f", "share": ".1%", "count": ",.0f", "text": "g"}[unit])


def written_interval(figure: Figure) -> str:
    return " to ".join(written(end, figure.unit) for end in figure.interval or ())
