"""Routes one partition's records to their answers. No record, however bad, stops it."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import structlog
from aiokafka import ConsumerRecord

from guardrail.answer import Answer
from guardrail.events import End, MoreSources, ReaderEvent, Start
from streams.kafka.dead_letter import DeadReason, encode_dead_letter
from streams.kafka.intake import Unreadable, read_record
from streams.kafka.reading import HoleError, Reading
from streams.kafka.worker.history import History
from streams.kafka.worker.incoming import Incoming
from streams.kafka.worker.ledger import Ledger
from streams.kafka.worker.metrics import DEAD_LETTERS
from streams.kafka.worker.outgoing import Outgoing, Site, when_stored

_REMEMBERED_IDS = 5000
_STALE_MS = 2000
_MOST_COUNTED_OF_ONE = 8  # so that one huge answer does not stop the reading of the others

log = structlog.get_logger()


@dataclass(slots=True, eq=False)
class _Open:
    id: str
    record: ConsumerRecord  # its first
    incoming: Incoming


class Partition:
    def __init__(self, site: Site, number: int, history: History) -> None:
        self._site, self._number, self._history = site, number, history
        self.ledger = Ledger(history.commit)
        self._open: dict[str, _Open] = {}
        self._closed: OrderedDict[str, bool] = OrderedDict()  # id: whether it had a start
        self._unflushed: dict[str, _Open] = {}
        self._judging: set[Incoming] = set()
        self._stamp = 0

    @property
    def waiting(self) -> int:
        """Segments that wait for the judge."""
        self._judging = {incoming for incoming in self._judging if incoming.waiting}
        return sum(min(incoming.waiting, _MOST_COUNTED_OF_ONE) for incoming in self._judging)

    def read(self, records: Sequence[ConsumerRecord], at_end: bool) -> None:
        """`at_end`: the log held nothing more when these were fetched."""
        touched: dict[str, _Open] = {}
        for record in records:
            answer = None
            try:
                event = read_record(record.key, record.value)
                if isinstance(event, tuple):
                    id, seq, text = event
                    if answer := self._open.get(id):
                        touched[id] = answer
                        answer.incoming.take_delta(seq, text, record.timestamp)
                    else:
                        self._stray(id, record)
                elif isinstance(event, Unreadable):
                    self._bury(record, event.reason, event.cause, event.id)
                elif answer := self._answer_for(event, record):
                    touched[answer.id] = answer
                    answer.incoming.take(event, record.timestamp)
            except Exception as error:
                self._crashed(error, answer, record)
        self._stamp = records[-1].timestamp
        self.ledger.position = records[-1].offset + 1
        self._unflushed |= touched
        if at_end or time.time() * 1000 - self._stamp < _STALE_MS:
            self._flush()
        else:
            # Behind, an answer waits for its `end`, which says whether anyone is still listening.
            self._apply(Incoming.defer, touched.values())
            self._unflushed = {id: a for id, a in self._unflushed.items() if a.incoming.takes_text}

    def watch(self, caught_up_at: float) -> None:
        """Ends the answers that have gone silent."""
        if time.monotonic() - caught_up_at < _STALE_MS / 1000:
            self._flush()
        self._apply(lambda one: one.watch(caught_up_at, self._stamp), list(self._open.values()))

    def drop(self) -> None:
        for answer in self._open.values():
            answer.incoming.drop()

    def _flush(self) -> None:
        answers, self._unflushed = self._unflushed, {}
        self._apply(Incoming.flush, answers.values())

    def _apply(self, step: Callable[[Incoming], None], answers: Iterable[_Open]) -> None:
        for answer in answers:
            try:
                step(answer.incoming)
                if answer.incoming.waiting:
                    self._judging.add(answer.incoming)
            except Exception as error:
                self._crashed(error, answer, answer.record)

    def _answer_for(
        self, event: Answer | Start | MoreSources | End, record: ConsumerRecord
    ) -> _Open | None:
        id = str(event.id)
        answer = self._open.get(id)
        if not isinstance(event, Answer | Start):
            if not answer:
                self._stray(id, record)
            return answer
        if answer and isinstance(event, Start) and answer.incoming.takes_text:
            return answer  # a repeat, or a conflict
        began_at = self._history.finished.get(id)
        if began_at == record.offset:
            return None
        if answer or began_at is not None or self._closed.get(id):
            self._bury(record, "reused_id", "this id was used before; give each try a new one", id)
            return None
        return self._begin(id, event, record)

    def _begin(self, id: str, first: Answer | Start, record: ConsumerRecord) -> _Open:
        def on_stored() -> None:
            self._close(id)
            self.ledger.release(record.offset)

        published = _as_read(self._history.published.pop((id, record.offset), ()))
        outgoing = Outgoing(self._site, self._number, id, record.offset, on_stored)
        incoming = Incoming(self._site.engine, outgoing.emit, published, first, record.timestamp)
        incoming.is_replayed = record.offset < self._history.commit.read_to
        self.ledger.hold(record.offset)
        self._open[id] = _Open(id, record, incoming)
        return self._open[id]

    def _close(self, id: str, had_start: bool = True) -> None:
        if answer := self._open.pop(id, None):
            answer.incoming.drop()
        self._closed[id] = had_start
        if len(self._closed) > _REMEMBERED_IDS:
            self._closed.popitem(last=False)

    def _stray(self, id: str, record: ConsumerRecord) -> None:
        if id in self._closed:
            self._closed.move_to_end(id)
        elif id not in self._history.finished:
            self._close(id, had_start=False)
            cause = "no start came first on this partition; key every event by its id"
            self._bury(record, "no_start", cause, id)

    def _crashed(self, error: Exception, answer: _Open | None, record: ConsumerRecord) -> None:
        log.error("an answer could not be handled", offset=record.offset, exc_info=error)
        if answer:
            answer.incoming.drop()
            self._close(answer.id)
            record = answer.record
        cause = f"the worker raised {type(error).__name__}"
        self._bury(record, "internal", cause, answer.id if answer else None)

    def _bury(self, record: ConsumerRecord, reason: DeadReason, cause: str, id: str | None) -> None:
        site, topic = self._site, self._site.kafka.topics.dead_letter
        DEAD_LETTERS.labels(reason).inc()
        log.warning("dead letter", reason=reason, partition=self._number, offset=record.offset)
        letter = encode_dead_letter(record, reason, cause, id, site.kafka.max_message_bytes)
        key = id.encode() if id else None
        stored = site.outbox.put(topic, self._number % site.partitions[topic], key, letter)
        self.ledger.hold(record.offset)
        when_stored(stored, partial(self.ledger.release, record.offset))


def _as_read(values: Iterable[bytes]) -> list[ReaderEvent]:
    reading, events = Reading(), []
    for value in values:
        with suppress(HoleError):
            if event := reading.take(value):
                events.append(event)
    return events
