"""The rules on an answer's `seq` numbers, with no I/O.

A repeated event is dropped. A repeat whose content differs is a `conflict`, a gap `incomplete`.
"""

from guardrail.errors import TextError
from guardrail.events import Delta, InputEvent, MoreSources, Start


class SequenceError(TextError):
    """A gap or a conflict."""


class Sequence:
    """Give it every event of one answer, its `start` first."""

    def __init__(self) -> None:
        self._digests: list[int] = []
        self._has_text = self.has_ended = False

    def is_new(self, event: InputEvent) -> bool:
        """False for a repeat, and for what follows the `end`. Raises `SequenceError`."""
        if isinstance(event, Delta):
            return self.is_new_delta(event.seq, event.text)
        # A producer that retries may set a later deadline.
        if not self._is_next(event.seq, hash(event.model_dump_json(exclude={"deadline"}))):
            return False
        if isinstance(event, MoreSources) and self._has_text:
            raise SequenceError("conflict", f"seq {event.seq} adds sources after the text began")
        self.has_ended = not isinstance(event, Start | MoreSources)
        return True

    def is_new_delta(self, seq: int, text: str) -> bool:
        is_next = self._is_next(seq, hash(text))
        self._has_text |= is_next
        return is_next

    def _is_next(self, seq: int, digest: int) -> bool:
        expected = len(self._digests)
        if seq < expected:
            if self._digests[seq] != digest:
                raise SequenceError("conflict", f"seq {seq} came twice, with different content")
            return False
        if self.has_ended:
            return False
        if seq > expected:
            raise SequenceError("incomplete", f"seq {expected} is missing; the next was {seq}")
        self._digests.append(digest)
        return True
