"""Writes what one answer's gate emits.

The verdict goes last, once all else is stored. So a replay that finds a verdict may skip the
answer, and its `released_text` is what a reader can read.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import structlog

from guardrail.engine import Engine
from guardrail.events import ReaderEvent, SegmentEvent
from guardrail.open_answer import Emitted
from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Alert, Verdict
from streams.kafka.outbox import Outbox, Stored
from streams.kafka.truncation import encode_within
from streams.kafka.wire import GROUP_HEADER, START_HEADER

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Site:
    """What all of a worker's answers share."""

    engine: Engine
    kafka: KafkaSettings  # with the message size that the topics allow
    partitions: Mapping[str, int]  # of each topic
    outbox: Outbox


def when_stored(stored: Stored, then: Callable[[], None]) -> None:
    """Never, if the broker refuses: the worker then ends, and the input is replayed."""
    stored.add_done_callback(lambda _: None if stored.exception() else then())


class Outgoing:
    def __init__(
        self, site: Site, partition: int, answer_id: str, start: int, on_stored: Callable[[], None]
    ) -> None:
        self._site, self._partition, self._on_stored = site, partition, on_stored
        self._key, self._topics = answer_id.encode(), site.kafka.topics
        self._headers = [
            (GROUP_HEADER, site.kafka.group_id.encode()),
            (START_HEADER, b"%d" % start),
        ]
        self._latest: dict[str, Stored] = {}
        self._added_events = 0

    def emit(self, output: Emitted) -> None:
        limit = self._site.kafka.max_message_bytes
        if isinstance(output, Verdict):
            codes = sorted({reason.code for reason in output.reasons})
            log.info("verdict", id=output.id, action=output.action, score=output.score, codes=codes)
            self._store_last(encode_within(output, limit))
        elif isinstance(output, Alert):
            self._put(self._topics.alerts, encode_within(output, limit))
        elif output.mode != "shadow":
            for value in self._encode(output, limit):
                self._put(self._topics.gated, value)

    def _store_last(self, verdict: bytes) -> None:
        if self._latest:
            when_stored(self._latest.popitem()[1], lambda: self._store_last(verdict))
        else:
            when_stored(self._put(self._topics.verdicts, verdict), self._on_stored)

    def _put(self, topic: str, value: bytes) -> Stored:
        partition = self._partition % self._site.partitions[topic]
        stored = self._site.outbox.put(topic, partition, self._key, value, self._headers)
        self._latest[topic] = stored
        return stored

    def _encode(self, event: ReaderEvent, limit: int) -> Iterator[bytes]:
        """A segment that is too long for one message goes as several."""
        sent = event
        if self._added_events and isinstance(event, SegmentEvent):
            sent = event.model_copy(update={"index": event.index + self._added_events})
        value = sent.__pydantic_serializer__.to_json(sent)
        if len(value) <= limit or not isinstance(event, SegmentEvent) or len(event.text) < 2:
            yield value
            return
        half = len(event.text) // 2
        cut = min(event.start + half, event.end)
        first, second = (
            {"end": cut, "text": event.text[:half]},
            {"start": cut, "text": event.text[half:]},
        )
        yield from self._encode(event.model_copy(update=first), limit)
        self._added_events += 1
        yield from self._encode(event.model_copy(update=second), limit)
