"""What `eval` and `calibrate` share: the judging, and results in a terminal."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from rich import box
from rich.table import Table as Grid

from guardrail.cli.display import Display, shown
from guardrail.errors import GuardrailError
from guardrail.evaluation.folds import Fold
from guardrail.evaluation.journal import Journal
from guardrail.evaluation.judging import Judging, Outcome, Route, from_verdicts, steps
from guardrail.evaluation.results import Results, Table, written, written_interval

_ON_THE_PAGE_ONLY = ("topic", "topic_scores", "raters", "answers")  # too long for a terminal


class Session:
    """One command's judging."""

    def __init__(self, out: Path, jobs: int, verdicts: Path | None) -> None:
        self.display = Display()
        self.notes: list[str] = []
        self._verdicts = verdicts
        self._judging = Judging(Journal(out), jobs)

    @property
    def failed(self) -> bool:
        return bool(self._judging.failures)

    def judge(
        self, what: str, folds: Sequence[Fold], routes: Collection[Route], repeat: int = 0
    ) -> list[Outcome]:
        if self._verdicts:
            if len(folds) > 1:
                raise GuardrailError("--folds judges afresh, and --verdicts does not; give one")
            self._note("The judgements are those of saved verdicts, ruled on by this policy.")
            return from_verdicts(folds[0], self._verdicts)
        if any(example.evidence_only for fold in folds for example in fold.examples):
            self._note(
                "Some answers have as sources only the passages that their verdicts kept, so the "
                "judge sees less than it did then. --verdicts measures what it found then."
            )
        with self.display.progress(what, steps(folds, routes)) as self._judging.on_step:
            return asyncio.run(self._judging.run(folds, routes, repeat))

    def tell_work(self) -> None:
        judging = self._judging
        if not self._verdicts:
            counts = f"{judging.judged} judged, {judging.resumed} kept from an earlier run"
            self.display.errors.print(counts)
        for cause, count in judging.failures.most_common(3):
            self.display.problem(f"{count} not judged ({cause}); run again to retry only those")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def show(display: Display, results: Results, paths: Iterable[Path]) -> None:
    for section, figures in results.sections().items():
        grid = _grid(section, ["", "value", "95% interval", "n"])
        grid.columns[0].min_width = 48
        for figure in figures:
            cells = written(figure.value, figure.unit), written_interval(figure)
            grid.add_row(figure.label, *cells, written(figure.n, "count"))
        display.out.print(grid, "")
    for key, table in results.tables.items():
        if key not in _ON_THE_PAGE_ONLY:
            display.out.print(_table(table), "")
    for note in results.notes:
        display.out.print(shown(note))
    for path in paths:
        display.errors.print(shown(f"wrote {path}"), soft_wrap=True)


def _table(table: Table) -> Grid:
    grid = _grid(table.title, [column.label for column in table.columns])
    grid.columns[0].no_wrap, grid.columns[0].max_width = True, 32
    for row in table.rows:
        grid.add_row(*(shown(written(row[column.key], column.unit)) for column in table.columns))
    return grid


def _grid(title: str, headers: Sequence[str]) -> Grid:
    grid = Grid(
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for place, header in enumerate(headers):
        grid.add_column(shown(header), justify="right" if place else "left", overflow="fold")
    return grid
