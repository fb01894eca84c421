"""Reads what a topic already holds, in no consumer group."""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import UTC, datetime, timedelta

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from pydantic import ValidationError

from guardrail.errors import GuardrailError, explain
from guardrail.records import OnProblem
from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Verdict
from streams.kafka.connection import open_consumer
from streams.kafka.outbox import partition_of
from streams.kafka.topics import ensure_topics
from streams.kafka.wire import GROUP_HEADER

_EPOCH = datetime.fromtimestamp(0, UTC)
_PATIENCE_MS = 30_000


def hours_ago(hours: float | None) -> datetime:
    """None, or more hours than there have been, is the start of time."""
    now = datetime.now(UTC)
    if hours is None or not hours < (now - _EPOCH) / timedelta(hours=1):
        return _EPOCH
    return now - timedelta(hours=hours)


async def offsets_since(
    consumer: AIOKafkaConsumer, partitions: Sequence[TopicPartition], since: datetime
) -> dict[TopicPartition, int]:
    # The ends are asked for first: a record that comes between the two questions is not passed.
    ends = await consumer.end_offsets(partitions)
    found = await consumer.offsets_for_times(
        dict.fromkeys(partitions, int(since.timestamp() * 1000))
    )
    return {each: found[each].offset if found[each] else ends[each] for each in partitions}


async def read_history(
    kafka: KafkaSettings, topic: str, numbers: Iterable[int], since: datetime, follow: bool = False
) -> AsyncIterator[ConsumerRecord]:
    """Up to where the partitions end now, or with `follow`, for ever."""
    partitions = [TopicPartition(topic, number) for number in numbers]
    async with open_consumer(kafka, auto_offset_reset="earliest") as consumer:
        consumer.assign(partitions)
        for partition, start in (await offsets_since(consumer, partitions, since)).items():
            consumer.seek(partition, start)
        ends = await consumer.end_offsets(partitions)
        silent = False
        while follow or [each for each in ends if await consumer.position(each) < ends[each]]:
            if silent and not follow:
                raise GuardrailError(f"{topic}: Kafka stopped answering before the end; try again")
            batches = await consumer.getmany(timeout_ms=_PATIENCE_MS)
            silent = not batches
            records = [record for batch in batches.values() for record in batch]
            for record in sorted(records, key=lambda record: record.timestamp):
                yield record


async def find_verdicts(
    kafka: KafkaSettings, answer_id: str, since: datetime, on_problem: OnProblem
) -> list[Verdict]:
    """The first from each group of workers: a later one is a replay, which no reader got."""
    topic, key = kafka.topics.verdicts, answer_id.encode(errors="replace")
    as_they_are = kafka.model_copy(update={"create_topics": False})
    count = (await ensure_topics(as_they_are, [topic]))[topic]
    # `send` and `GateClient.check` make an id new with a suffix.
    wanted = re.compile(re.escape(key) + rb"(\.[0-9a-f]{12})?")
    found: dict[tuple[bytes, bytes | None], Verdict] = {}
    likely = partition_of(key, count)
    for numbers in filter(None, ([likely], [each for each in range(count) if each != likely])):
        async for record in read_history(kafka, topic, numbers, since):
            if not wanted.fullmatch(record.key or b""):
                continue
            try:
                verdict = Verdict.model_validate_json(record.value or b"")
            except ValidationError as error:
                where = f"{topic} partition {record.partition} offset {record.offset}"
                on_problem(f"{where}: {explain(error)}")
            else:
                found.setdefault((record.key, dict(record.headers).get(GROUP_HEADER)), verdict)
        if exact := [verdict for (its_key, _), verdict in found.items() if its_key == key]:
            return exact
    return sorted(found.values(), key=lambda verdict: verdict.judged_at)
