"""One line of the table that `make bench` prints."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Row:
    what: str
    beside: str
    ours: float
    theirs: float | None  # None where the figure stands alone
    unit: str
    target: str = ""  # "at least 0.6" or "at most 2": of the ratio, or else of `ours`
    note: str = ""  # printed under the table

    def __post_init__(self) -> None:
        _ = self.met  # a malformed target fails where it is written

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.ours / self.theirs

    @property
    def met(self) -> bool | None:
        if not self.target:
            return None
        side, _, bound = self.target.rpartition(" ")
        figure, limit = self.ours if self.ratio is None else self.ratio, float(bound.rstrip("x×"))
        return {"at least": figure >= limit, "at most": figure <= limit}[side]


def table(rows: list[Row]) -> str:
    """Markdown, with its columns lined up so that it also reads in a terminal."""
    lines = [["what", "beside", "ours", "theirs", "unit", "ratio", "target", "met"]]
    for row in rows:
        figures = [_figure(row.ours), _figure(row.theirs), row.unit, _figure(row.ratio)]
        met = {True: "yes", False: "NO", None: ""}[row.met]
        lines.append([row.what, row.beside, *figures, row.target, met])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    drawn = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines]
    notes = [f"- {row.what}: {row.note}" for row in rows if row.note]
    return "\n".join([*drawn, "", *notes]).rstrip()


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
