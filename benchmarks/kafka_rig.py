"""What the worker's benchmarks share: fresh topics, processes, load, and ways to watch them."""

import asyncio
import re
import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from itertools import count
from uuid import uuid4

from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks import invented
from benchmarks.rows import Row
from deploy.kafka.broker import Broker
from deploy.kafka.demo import WorkerProcess, running_worker
from guardrail import Answer, Settings
from streams.kafka.connection import open_consumer
from streams.kafka.outbox import Outbox
from streams.kafka.topics import ensure_topics
from streams.kafka.wire import EventWriter

SCRIPTED = [sys.executable, "-m", "tests.scripted_worker"]
Record = tuple[int, bytes, bytes]  # partition, key, value


class Rig:
    def __init__(self, broker: Broker, settings: Settings, watcher: AIOKafkaConsumer) -> None:
        self._broker, self._watcher = broker, watcher
        self.settings, self.kafka, self.topics = settings, settings.kafka, settings.kafka.topics
        self.outbox = Outbox(self.kafka)

    def process(self, command: Sequence[str], **more: str) -> AbstractContextManager[WorkerProcess]:
        variables = {
            "GUARDRAIL_KAFKA__BOOTSTRAP_SERVERS": self.kafka.bootstrap_servers,
            "GUARDRAIL_KAFKA__TOPIC_PREFIX": self.kafka.topic_prefix,
        }
        return running_worker(command, variables | more, self._broker.folder / "worker.log")

    async def send(self, records: Iterable[Record], a_second: float = float("inf")) -> None:
        began, stored = time.monotonic(), {}
        for place, (partition, key, value) in enumerate(records):
            stored[partition] = self.outbox.put(self.topics.answers, partition, key, value)
            if (early := began + place / a_second - time.monotonic()) > 0 or place % 1000 == 0:
                await asyncio.sleep(max(early, 0.002))
        await asyncio.gather(*stored.values())

    async def stored(self, topic: str) -> int:
        partitions = [TopicPartition(topic, number) for number in range(self.kafka.partitions)]
        return int(sum((await self._watcher.end_offsets(partitions)).values()))

    async def until_stored(self, topic: str, least: float, seconds: float = 600) -> int:
        async with asyncio.timeout(seconds):
            while (now := await self.stored(topic)) < least:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        return now


@asynccontextmanager
async def fresh_rig(broker: Broker, partitions: int) -> AsyncIterator[Rig]:
    kafka = {
        "bootstrap_servers": broker.address,
        "topic_prefix": uuid4().hex,
        "partitions": partitions,
    }
    settings = Settings.model_validate({"kafka": kafka})
    await ensure_topics(settings.kafka, settings.kafka.topics)
    async with open_consumer(settings.kafka) as watcher:
        rig = Rig(broker, settings, watcher)
        try:
            yield rig
        finally:
            await rig.outbox.close()


def on_a_broker(*measures: Callable[[Broker], Awaitable[list[Row]]]) -> list[Row]:
    async def in_turn() -> list[Row]:
        return [row for measure in measures for row in await measure(broker)]

    with Broker() as broker:
        return asyncio.run(in_turn())


def tokens(text: str, size: int = 4) -> list[str]:
    """An LLM's token is about four characters."""
    return [text[at : at + size] for at in range(0, len(text), size)]


def usual_answer() -> Answer:
    """Eight cited sentences: 1,400 characters, or 360 tokens."""
    return invented.answer(8, quoted=False)


def interleaved(
    answer: Answer,
    copies: int,
    partitions: int,
    at_a_time: int = 48,
    size: int = 4,
    listening: float | None = None,
) -> Iterator[Record]:
    """Copies of an answer, evenly staggered, in deltas of `size` characters."""
    writer = EventWriter("ID", 1_000_000)
    values = writer.start(answer, None)
    values += [value for token in tokens(answer.text, size) for value in writer.deltas(token)]
    values.append(writer.end(False, False, listening))
    halves = [value.split(b"ID", 1) for value in values]
    writing: deque[tuple[int, bytes, int]] = deque()  # partition, key, the turn of its start
    begun = 0
    for turn in count():
        while begun < min(copies, (turn + 1) * at_a_time / len(values)):
            writing.append((begun % partitions, uuid4().hex.encode(), turn))
            begun += 1
        while writing and turn - writing[0][2] == len(values):
            writing.popleft()
        if not writing and begun == copies:
            return
        for partition, key, first in writing:
            yield partition, key, key.join(halves[turn - first])


def records_in(answer: Answer, size: int = 4) -> int:
    return len(tokens(answer.text, size)) + 2


def metric(worker: WorkerProcess, name: str) -> float:
    """Summed over its labels."""
    found = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", worker.get("/metrics") or "", re.MULTILINE)
    return sum(map(float, found))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]
