"""How far a partition may be committed: up to its first record that is not done.

An answer's records are done when its verdict is stored, and an unreadable one when its dead
letter is. A commit also notes when its record was first read. No output for it, or for any later
record, can be older than that, so the next owner knows how far to read back.
"""

import time
from typing import NamedTuple


class Commit(NamedTuple):
    offset: int
    since: float | None  # None: not known, as after an operator has moved the offset
    read_to: int  # how far any owner has read

    @property
    def note(self) -> str:
        return "" if self.since is None else f"guardrail {self.since:.3f} {self.read_to}"

    @classmethod
    def parse(cls, offset: int, note: str | None) -> "Commit":
        try:
            _, since, read_to, *_ = (note or "").split()
            return cls(offset, float(since), int(read_to))
        except ValueError:
            return cls(offset, None, offset)


class Ledger:
    def __init__(self, inherited: Commit) -> None:
        self._inherited = inherited
        self._held: dict[int, float] = {}  # offsets, rising, and when each was read
        self.position = inherited.offset

    def hold(self, offset: int) -> None:
        self._held.setdefault(offset, time.time())

    def release(self, offset: int) -> None:
        self._held.pop(offset, None)

    def commit(self) -> Commit:
        offset, since = next(iter(self._held.items()), (self.position, time.time()))
        if offset < self._inherited.read_to:  # an earlier owner read it first
            return Commit(
                offset, self._inherited.since, max(self.position, self._inherited.read_to)
            )
        return Commit(offset, since, self.position)
