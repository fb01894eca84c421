"""`guardrail calibrate` on labels: the trade between critical claims missed and sound text blocked.

Thresholds look better on the data that chose them than they are. So the choice is also made five
times without a fifth of the questions, and measured on that fifth.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from guardrail.errors import GuardrailError
from guardrail.evaluation import plots
from guardrail.evaluation.agreement import Floats
from guardrail.evaluation.comparison import TextRow, compare
from guardrail.evaluation.data_set import DataSet
from guardrail.evaluation.examples import Example
from guardrail.evaluation.experts import Experts
from guardrail.evaluation.judging import Outcome
from guardrail.evaluation.provenance import about, cautions
from guardrail.evaluation.results import Cell, Column, Figure, Measure, Results, Table, measure
from guardrail.evaluation.sweep import Flags, Sweep, Thresholds, candidates
from guardrail.settings import Settings

By = Literal["answer", "segment"]

_FOLDS = 5
_COLUMNS = (
    Column(key="missed", label="Critical missed", unit="share"),
    Column(key="blocked", label="Sound blocked", unit="share"),
    Column(key="supported_from", label="supported_from", unit="text"),
    Column(key="critical_harm", label="critical_harm", unit="text"),
    Column(key="block_below", label="block_below", unit="text"),
    Column(key="minor_harm", label="minor_harm", unit="text"),
)


@dataclass(frozen=True, slots=True)
class Aim:
    """The most that the user accepts of one error. The other is made as small as it can be."""

    error: Literal["missed", "blocked"]
    rate: float


@dataclass(frozen=True, slots=True)
class _Decided:
    example: Example
    text: TextRow
    withheld: bool


class Trade:
    def __init__(
        self, data: DataSet, outcomes: Sequence[Outcome], settings: Settings, by: By
    ) -> None:
        self._data, self._outcomes, self._settings = data, outcomes, settings
        self._unit = "segment" if data.kind == "paper" else by
        comparison = compare(outcomes, Experts(data.examples))
        rows = comparison.answers if by == "answer" else comparison.segments
        self._rows = [r for r in rows if r.raw is not None and (r.has_unsupported or r.sound)]
        _require_both_kinds(self._rows, self._unit)
        self._critical = np.array([row.has_critical for row in self._rows])
        self._sound = np.array([row.sound for row in self._rows])
        self._candidates = candidates(settings)
        sweep = Sweep((row.raw or (), row.settings) for row in self._rows)
        self._withheld = np.array([sweep.withheld(each) for each in self._candidates])
        self._missed, self._blocked = self._rates(np.ones_like(self._critical))

    def thresholds(self, aim: Aim) -> Thresholds | None:
        """None where none meets the aim."""
        chosen = _choose(self._missed, self._blocked, aim)
        reached = self._missed if aim.error == "missed" else self._blocked
        return self._candidates[chosen] if reached[chosen] <= aim.rate else None

    def lowest(self, aim: Aim) -> float:
        return float((self._missed if aim.error == "missed" else self._blocked).min())

    def results(
        self, aim: Aim | None, notes: Sequence[str] = ()
    ) -> tuple[Results, list[plots.Plot]]:
        notes = [*notes, *cautions(self._data, self._outcomes)]
        now = np.array([row.raw_withheld for row in self._rows])
        figures = self._figures("present", "With the present settings", now)
        described = about(self._data, self._outcomes)
        if aim and (thresholds := self.thresholds(aim)):
            withheld = self._withheld[self._candidates.index(thresholds)]
            figures |= self._figures(
                "profile", "With the profile, on the data that chose it", withheld
            )
            described["profile"] = {**thresholds.overlay(self._settings)}
            if (held_out := self._held_out(aim)) is not None:
                section = "Chosen in this way, on questions held out: what to expect"
                figures |= self._figures("held_out", section, held_out)
            else:
                notes.append("There are too few questions to hold any out; expect worse than this.")
            if thresholds.supported_from:
                notes.append(
                    "The effect of local.supported_from is worked out from stored probabilities; "
                    "`guardrail eval --config` with the profile measures it."
                )
        frontier = self._frontier()
        table = Table(
            title="The trade",
            note="No other thresholds that were tried do better on both errors.",
            columns=_COLUMNS,
            rows=tuple(map(self._table_row, frontier)),
        )
        results = Results(
            title="Critical claims missed, against sound text blocked",
            about=described,
            notes=tuple(notes),
            figures=figures,
            tables={"trade": table},
        )
        points = {
            label: (figures[f"{key}_blocked"].value or 0, figures[f"{key}_missed"].value or 0)
            for key, label in (
                ("present", "present settings"),
                ("profile", "profile"),
                ("held_out", "profile, held out"),
            )
            if f"{key}_missed" in figures
        }
        plot = plots.of_trade(self._blocked, self._missed, frontier, points, self._unit)
        return results, [plot]

    def _rates(self, among: Flags) -> tuple[Floats, Floats]:
        """For each candidate: the share of the critical that pass, and of the sound that do not."""
        missed = ~self._withheld[:, among & self._critical]
        return missed.mean(axis=1), self._withheld[:, among & self._sound].mean(axis=1)

    def _frontier(self) -> list[int]:
        frontier: list[int] = []
        for index in np.lexsort((self._missed, self._blocked)).tolist():
            if not frontier or self._missed[index] < self._missed[frontier[-1]]:
                frontier.append(index)
        return frontier

    def _held_out(self, aim: Aim) -> Flags | None:
        questions, of_row = np.unique(
            [r.example.question_id for r in self._rows], return_inverse=True
        )
        if len(questions) < _FOLDS:
            return None
        fold_of_row = (np.random.default_rng(0).permutation(len(questions)) % _FOLDS)[of_row]
        withheld = np.zeros_like(self._critical)
        for fold in range(_FOLDS):
            held = fold_of_row == fold
            if not (self._critical[~held].any() and self._sound[~held].any()):
                return None
            withheld[held] = self._withheld[_choose(*self._rates(~held), aim), held]
        return withheld

    def _figures(self, key: str, section: str, withheld: Flags) -> dict[str, Figure]:
        recipes: list[Measure[_Decided]] = [
            Measure(
                f"{key}_missed",
                "Critical missed",
                f"Of the {self._unit}s with a claim that experts find critical, those released.",
                lambda row: (not row.withheld if row.text.has_critical else None,),
            ),
            Measure(
                f"{key}_blocked",
                "Sound blocked",
                f"Of the {self._unit}s whose every claim they find supported, those withheld.",
                lambda row: (row.withheld if row.text.sound else None,),
            ),
            Measure(
                f"{key}_lesser",
                "Lesser faults blocked",
                f"Of the {self._unit}s with an unsupported claim but no critical one, those "
                "withheld. It plays no part in the choice.",
                lambda row: (None if row.text.sound or row.text.has_critical else row.withheld,),
            ),
        ]
        pairs = zip(self._rows, withheld.tolist(), strict=True)
        return measure(section, recipes, [_Decided(r.example, r, w) for r, w in pairs])

    def _table_row(self, index: int) -> dict[str, Cell]:
        row: dict[str, Cell] = {
            "missed": round(float(self._missed[index]), 6),
            "blocked": round(float(self._blocked[index]), 6),
            **asdict(self._candidates[index]),
        }
        if self._settings.judge.kind_of("verify") == "local":
            row["supported_from"] = row["supported_from"] or self._settings.local.supported_from
        return row


def _choose(missed: Floats, blocked: Floats, aim: Aim) -> int:
    """The best that meets the aim or, if none does, the nearest. Of equals, the first."""
    bounded, other = (missed, blocked) if aim.error == "missed" else (blocked, missed)
    return int(np.lexsort((bounded, other, np.maximum(bounded, aim.rate)))[0])


def _require_both_kinds(rows: Sequence[TextRow], unit: str) -> None:
    critical, sound = sum(row.has_critical for row in rows), sum(row.sound for row in rows)
    if not (critical and sound):
        hint = ", or try --by segment" if unit == "answer" else ""
        raise GuardrailError(
            f"the labels have {critical} judged {unit}s with a critical claim (unsupported, harm "
            f"4.5 or more) and {sound} with every claim supported; a trade needs "
            f"both, so label more{hint}"
        )
