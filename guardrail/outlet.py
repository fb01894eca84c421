"""The reader's side of the gate: numbers the events, and never says a thing twice.

When an answer is replayed after a crash, what was published stands. The outlet goes on from the
last published character, not from a segment, since a newer release may cut segments elsewhere.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from guardrail.events import DoneEvent, ReaderEvent, SegmentEvent
from guardrail.settings import Policy
from guardrail.text.segmenter import Segment
from guardrail.verdict import Action, Reason, SegmentAction

BEFORE_REPLAY = "found before the answer was replayed"


class Outlet:
    def __init__(self, answer_id: str, policy: Policy, published: Iterable[ReaderEvent]) -> None:
        self._id, self._policy = answer_id, policy
        self._sent: list[SegmentEvent] = []
        self._done: DoneEvent | None = None
        for event in published:
            if isinstance(event, DoneEvent):
                self._done = event
                break
            if event.index == len(self._sent):
                self._sent.append(event)
        self._replayed = tuple(self._sent)
        self._count = len(self._sent)
        self._position = self._sent[-1].end if self._sent else 0

    @property
    def is_done(self) -> bool:
        return self._done is not None

    @property
    def released_text(self) -> str:
        return "".join(event.text for event in self._sent)

    def has_shown(self, segment: Segment) -> bool:
        """Whether the reader got some of this segment before the replay."""
        return any(event.action != "redact" for event in self._replayed_over(segment))

    def has_redacted(self, segment: Segment) -> bool:
        """Whether some of it was redacted before the replay. The rest must then follow suit."""
        return any(event.action == "redact" for event in self._replayed_over(segment))

    def release(self, segment: Segment, action: SegmentAction) -> list[SegmentEvent]:
        text = segment.text[max(0, self._position - segment.start) :]
        if action != "redact":
            return self._send(len(text), action, text)
        # One notice stands for a run of redacted segments; the line breaks around it stay.
        goes_on = not segment.opens_block and self._sent and self._sent[-1].action == "redact"
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        if goes_on or not text.strip():
            return self._send(len(text), action, after if "\n" in after else "")
        return self._send(len(text), action, before + self._policy.redaction_notice + after)

    def pass_through(self, text: str) -> list[SegmentEvent]:
        """In shadow, text that the gate has given up on still belongs to the reader."""
        # It is not kept: the limit that it has passed no longer bounds it.
        return self._number(len(text), "pass", text)

    def done(self, action: Action, score: float | None, codes: tuple[str, ...]) -> list[DoneEvent]:
        if self._done:
            return []
        self._done = DoneEvent(
            id=self._id,
            mode=self._policy.mode,
            action=action,
            score=score,
            codes=codes,
            message=self._policy.block_message if action == "block" else "",
        )
        return [self._done]

    def as_told(self, action: Action, reasons: list[Reason]) -> tuple[Action, list[Reason]]:
        """The verdict agrees with the reader's `done`, even if the judge no longer does."""
        if not self._done:
            return action, reasons
        known = {reason.code for reason in reasons}
        codes = (code for code in self._done.codes if code not in known)
        earlier = [Reason(code=code, message=BEFORE_REPLAY) for code in codes]
        return self._done.action, reasons + earlier

    def _replayed_over(self, segment: Segment) -> tuple[SegmentEvent, ...]:
        first = bisect_right(self._replayed, segment.start, key=lambda event: event.end)
        after = bisect_left(self._replayed, segment.end, key=lambda event: event.start)
        return self._replayed[first:after]

    def _send(self, length: int, action: SegmentAction, text: str) -> list[SegmentEvent]:
        events = self._number(length, action, text)
        self._sent += events
        return events

    def _number(self, length: int, action: SegmentAction, text: str) -> list[SegmentEvent]:
        if self._done or not length:
            return []
        event = SegmentEvent(
            id=self._id,
            mode=self._policy.mode,
            index=self._count,
            start=self._position,
            end=self._position + length,
            action=action,
            text=text,
        )
        self._count, self._position = self._count + 1, event.end
        return [event]
