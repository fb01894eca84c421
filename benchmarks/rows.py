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
