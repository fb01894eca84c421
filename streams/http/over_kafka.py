"""The server's two uses of Kafka: reading the latest verdicts, and judging on the workers."""

import asyncio
import math

from aiokafka import ConsumerRecord, TopicPartition

from guardrail.answer import Answer, Preamble
from guardrail.engine import OnVerdict
from guardrail.errors import GuardrailError
from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Verdict
from streams.http.judging import Chunks, Events
from streams.kafka.client import GateClient
from streams.kafka.connection import open_consumer
from streams.kafka.topics import ensure_topics

_READING_SECONDS = 20


async def latest_in_topic(kafka: KafkaSettings, count: int) -> list[bytes]:
    """The last verdicts of every worker and server."""
    topic = kafka.topics.verdicts
    partitions = (await ensure_topics(kafka, [topic]))[topic]
    # Ids spread answers evenly, so twice a partition's share holds its part of the latest.
    depth = min(count, 2 * math.ceil(count / partitions) + 20)
    records: list[ConsumerRecord] = []
    async with open_consumer(kafka, auto_offset_reset="earliest", fetch_max_wait_ms=20) as consumer:
        consumer.assign(assigned := [TopicPartition(topic, n) for n in range(partitions)])
        starts = await consumer.beginning_offsets(assigned)
        ends = await consumer.end_offsets(assigned)
        for partition in assigned:
            consumer.seek(partition, max(starts[partition], ends[partition] - depth))
        try:
            async with asyncio.timeout(_READING_SECONDS):
                while unread := [p for p in assigned if await consumer.position(p) < ends[p]]:
                    for batch in (await consumer.getmany(*unread, timeout_ms=200)).values():
                        records += batch
        except TimeoutError:
            raise GuardrailError(f"{topic} was not read within {_READING_SECONDS} s") from None
    records.sort(key=lambda record: record.timestamp)
    return [record.value or b"" for record in records[-count:]]


class OnWorkers:
    """The workers keep the records, and count the metrics."""

    def __init__(self, client: GateClient) -> None:
        self._client = client

    async def check(self, answer: Answer) -> Verdict:
        return await self._client.check(answer)

    def stream(self, preamble: Preamble, chunks: Chunks) -> Events:
        return self._client.stream(
            chunks,
            id=preamble.id,
            question=preamble.question,
            sources=preamble.sources,
            metadata=preamble.metadata,
            stop_on_block=True,
        )

    def try_out(self, preamble: Preamble, chunks: Chunks, on_verdict: OnVerdict) -> Events:
        return self._client.stream(
            chunks,
            question=preamble.question,
            sources=preamble.sources,
            metadata={"model": "playground"},
            on_verdict=on_verdict,
        )
