"""Writes and reads the topics as a program in another language would, without GateClient."""

import asyncio
import json
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer, TopicPartition

from streams.kafka.connection import open_consumer
from streams.kafka.topics import ensure_topics


def start(id, **fields):
    return {"type": "start", "id": id, "seq": 0, **fields}


def delta(id, seq, text):
    return {"type": "delta", "id": id, "seq": seq, "text": text}


def end(id, seq, **fields):
    return {"type": "end", "id": id, "seq": seq, **fields}


def events(id, *texts, **end_fields):
    deltas = [delta(id, seq, text) for seq, text in enumerate(texts, start=1)]
    return [start(id), *deltas, end(id, len(texts) + 1, **end_fields)]


async def chunks(*texts):
    for text in texts:
        yield text


async def eventually(look, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := look()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found


class Wire:
    def __init__(self, kafka, producer):
        self.kafka, self._producer = kafka, producer
        self.records = {topic: [] for topic in kafka.topics}

    async def send(self, *values, key=None, partition=0, timestamp_ms=None):
        for value in values:
            value = json.dumps(value).encode() if isinstance(value, dict | list) else value
            stored = await self._producer.send(
                self.kafka.topics.answers, value, key, partition, timestamp_ms
            )
        return (await stored).offset

    def seen(self, topic, id=None):
        records = self.records[getattr(self.kafka.topics, topic)]
        return [json.loads(r.value) for r in records if id is None or r.key == id.encode()]

    async def first(self, topic, id):
        return (await eventually(lambda: self.seen(topic, id)))[0]

    async def verdict(self, id):
        verdict = await self.first("verdicts", id)
        if verdict["mode"] != "shadow":
            await eventually(lambda: any(e["type"] == "done" for e in self.seen("gated", id)))
        return verdict | {"codes": [reason["code"] for reason in verdict["reasons"]]}

    def text(self, id):
        return "".join(event.get("text", "") for event in self.seen("gated", id))

    async def committed(self, partition=0):
        async with open_consumer(self.kafka, group_id=self.kafka.group_id) as consumer:
            return await consumer.committed(TopicPartition(self.kafka.topics.answers, partition))

    async def follow(self, consumer):
        async for record in consumer:
            self.records[record.topic].append(record)


@asynccontextmanager
async def open_wire(kafka):
    counts = await ensure_topics(kafka, kafka.topics)
    async with (
        AIOKafkaProducer(bootstrap_servers=kafka.bootstrap_servers) as producer,
        open_consumer(kafka, auto_offset_reset="earliest", fetch_max_wait_ms=50) as consumer,
    ):
        consumer.assign([TopicPartition(t, n) for t, count in counts.items() for n in range(count)])
        wire = Wire(kafka, producer)
        following = asyncio.create_task(wire.follow(consumer))
        try:
            yield wire
        finally:
            following.cancel()


async def read_topic(kafka, topic):
    """Every record that is there now."""
    count = (await ensure_topics(kafka, [topic]))[topic]
    async with open_consumer(kafka, auto_offset_reset="earliest", fetch_max_wait_ms=50) as consumer:
        consumer.assign(partitions := [TopicPartition(topic, number) for number in range(count)])
        total, records = sum((await consumer.end_offsets(partitions)).values()), []
        while len(records) < total:
            for fetched in (await consumer.getmany(timeout_ms=1000)).values():
                records += fetched
    return records
