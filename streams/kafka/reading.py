"""What a reader takes from the gated topic: each event once, in order, up to the first `done`."""

import orjson

from guardrail.events import DoneEvent, ReaderEvent, SegmentEvent


class HoleError(Exception):
    """An event does not begin where the last one ended, so text would be lost or doubled."""


class Reading:
    """One answer's events."""

    def __init__(self) -> None:
        self._index = self._position = 0
        self._done = False

    def take(self, value: bytes | None) -> ReaderEvent | None:
        """None for a repeat, and for what is no event that this release knows."""
        event = None if self._done else _parse(value)
        if isinstance(event, SegmentEvent):
            if event.index < self._index:
                return None
            if (event.index, event.start) != (self._index, self._position):
                raise HoleError
            self._index, self._position = event.index + 1, event.end
        elif event:
            self._done = True
        return event


def _parse(value: bytes | None) -> ReaderEvent | None:
    try:
        fields = orjson.loads(value or b"")
        if fields["type"] == "segment":
            return SegmentEvent.model_validate(fields)
        return DoneEvent.model_validate(fields)
    except (ValueError, TypeError, KeyError):
        return None
