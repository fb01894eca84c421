"""Writes an answer as input events, each small enough for one message."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from guardrail.answer import Preamble
from guardrail.errors import GuardrailError
from guardrail.verdict import Code

GROUP_HEADER = "guardrail-group"  # on output: which group of workers wrote it
START_HEADER = "guardrail-start"  # and the offset of the answer's first record

_EVENT_BYTES = 4096  # for an event's own fields, its id at the longest
_MOST_BYTES_A_CHARACTER = 6  # as in \u0000


class EventWriter:
    """Numbers the events of one generation."""

    def __init__(self, answer_id: str, limit: int) -> None:
        self._id, self._seq = answer_id, -1
        self._room = limit - _EVENT_BYTES
        self._piece = self._room // _MOST_BYTES_A_CHARACTER // 2

    def start(self, preamble: Preamble, listening_seconds: float | None) -> list[bytes]:
        fields = preamble.model_dump(include={"question", "metadata", "ignored_fields"})
        sources = [source.model_dump(exclude_defaults=True) for source in preamble.sources]
        first, *more = self._in_groups(sources, self._room - self._size(fields))
        return [
            self._event("start", **fields, **first, **_deadline(listening_seconds)),
            *(self._event("sources", **group) for group in more),
        ]

    def deltas(self, text: str) -> list[bytes]:
        text.encode()  # half a surrogate pair must fail before it takes a number
        return [self._event("delta", text=piece) for piece in self._pieces(text)]

    def fault(self, code: Code) -> bytes:
        """Passes on a fault in a relayed answer: a gap, or a number that is used again."""
        self._seq += -1 if code == "conflict" else 1
        return self._event("delta", text="")

    def end(self, aborted: bool, partial: bool, listening_seconds: float | None) -> bytes:
        return self._event("end", aborted=aborted, partial=partial, **_deadline(listening_seconds))

    def _event(self, kind: str, **fields: Any) -> bytes:
        self._seq += 1
        return orjson.dumps({"type": kind, "id": self._id, "seq": self._seq, **fields})

    def _pieces(self, text: str) -> list[str]:
        return [text[at : at + self._piece] for at in range(0, len(text), self._piece)]

    def _in_groups(self, sources: list[dict[str, Any]], room: int) -> Iterator[dict[str, Any]]:
        group: dict[str, Any] = {"sources": []}
        for source in sources:
            head, *rest = self._pieces(source.get("text", "")) or [""]
            size = self._size(first := source | {"text": head}) + 1
            if size > room:
                yield group
                group, room = {"sources": []}, self._room
            group["sources"].append(first)
            room -= size
            for text in rest:
                yield group
                group = {"sources": [{"text": text}], "continues": True}
                room = self._room - self._size(group)
        yield group

    def _size(self, fields: dict[str, Any]) -> int:
        what = f"answer {self._id}: its question, metadata or a source"
        try:
            size = len(orjson.dumps(fields))
        except orjson.JSONEncodeError as error:
            raise GuardrailError(f"{what} cannot be written as JSON ({error})") from None
        if size > self._room:
            raise GuardrailError(f"{what}'s title is past kafka.max_message_bytes; shorten it")
        return size


def _deadline(seconds: float | None) -> dict[str, datetime]:
    return {} if seconds is None else {"deadline": datetime.now(UTC) + timedelta(seconds=seconds)}
