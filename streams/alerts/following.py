"""Follows the alerts topic. Each claim is handed on at least once, and repeats are dropped.

1. A record is committed only after its receiver has taken it.
2. A worker that replays an answer repeats its alerts, so those handed on are remembered.
3. That memory is rebuilt on assignment, from the records just behind the commit.

A crash or a rebalance before the commit still repeats one, and the receiver sees the same identity.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import aiohttp
import structlog
from aiokafka import (
    AIOKafkaConsumer,
    ConsumerRebalanceListener,
    ConsumerRecord,
    TopicPartition,
    errors,
)
from pydantic import ValidationError

from guardrail.errors import explain
from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Alert
from streams.alerts.notice import Notice, notice_of
from streams.alerts.receivers import Receiver
from streams.history import offsets_since, read_history
from streams.kafka.connection import open_consumer
from streams.kafka.topics import ensure_topics

_READ_BACK = 2000  # records of each partition
_MOST_REMEMBERED = 200_000
_SECONDS_TO_FINISH = 3

log = structlog.get_logger()


class Repeats:
    def __init__(self) -> None:
        self._seen: OrderedDict[str, None] = OrderedDict()

    def first_time(self, record: ConsumerRecord) -> Notice | None:
        try:
            alert = Alert.model_validate_json(record.value or b"")
        except ValidationError as error:
            where = {"partition": record.partition, "offset": record.offset}
            log.error("not an alert; skipped", **where, cause=explain(error))
            return None
        notice = notice_of(alert, datetime.fromtimestamp(record.timestamp / 1000, UTC))
        if notice.identity in self._seen:
            return None
        self._seen[notice.identity] = None
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.popitem(last=False)
        return notice


async def watch(
    kafka: KafkaSettings, since: datetime, follow: bool, show: Callable[[Notice], None]
) -> None:
    """In no group, so that looking takes no claim away from a receiver."""
    topic, repeats = kafka.topics.alerts, Repeats()
    count = (await ensure_topics(kafka, [topic]))[topic]
    async for record in read_history(kafka, topic, range(count), since, follow):
        if notice := repeats.first_time(record):
            show(notice)


async def forward(kafka: KafkaSettings, since: datetime, receiver: Receiver) -> None:
    """Each receiver has its own group, so that one that is away holds up no other."""
    await ensure_topics(kafka, [kafka.topics.alerts])
    group = f"{kafka.group_id}-alerts-{receiver.name}"
    options = {
        "group_id": group,
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "session_timeout_ms": int(kafka.session_timeout_seconds * 1000),
        "heartbeat_interval_ms": int(kafka.session_timeout_seconds * 1000 / 3),
    }
    async with (
        aiohttp.ClientSession(trust_env=True) as session,
        open_consumer(kafka, **options) as consumer,
    ):
        forwarder = _Forwarder(consumer, since, partial(receiver.deliver, session))
        consumer.subscribe([kafka.topics.alerts], listener=forwarder)
        log.info("forwarding", topic=kafka.topics.alerts, group=group)
        async for record in consumer:
            step = asyncio.create_task(forwarder.take(record))
            try:
                await asyncio.shield(step)
            finally:
                # A stop between a delivery and its commit would be a repeat at the next start.
                await asyncio.wait([step], timeout=_SECONDS_TO_FINISH)
                step.cancel()


class _Forwarder(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        since: datetime,
        deliver: Callable[[Notice], Awaitable[None]],
    ) -> None:
        self._consumer, self._since, self._deliver = consumer, since, deliver
        self._repeats = Repeats()
        self._committed: dict[TopicPartition, int] = {}

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Each record is committed as it is delivered, so nothing is left to do."""

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        if assigned:
            # aiokafka hands out records while this runs. If it fails, reading starts no later.
            self._consumer.pause(*assigned)
            try:
                await self._rewind(list(assigned))
            finally:
                self._consumer.resume(*assigned)

    async def _rewind(self, assigned: list[TopicPartition]) -> None:
        consumer = self._consumer
        oldest = await consumer.beginning_offsets(assigned)
        recent = await offsets_since(consumer, assigned, self._since)
        for partition in assigned:
            if (committed := await consumer.committed(partition)) is None:
                # Committed at once: however long the receiver is away, the start must not move.
                await consumer.commit({partition: (committed := recent[partition])})
            self._committed[partition] = committed
            consumer.seek(partition, max(oldest[partition], committed - _READ_BACK))

    async def take(self, record: ConsumerRecord) -> None:
        partition = TopicPartition(record.topic, record.partition)
        notice = self._repeats.first_time(record)
        if record.offset < self._committed.get(partition, 0):
            return
        if notice:
            await self._deliver(notice)
        # The partition has moved on, or will come back with the next assignment.
        with suppress(errors.CommitFailedError, errors.IllegalStateError):
            await self._consumer.commit({partition: record.offset + 1})
