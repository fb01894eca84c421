"""One assignment of partitions, from reading back to handing over.

1. Read back what earlier owners published.
2. Read the input. Each answer's output is stored before its records count as done.
3. Commit up to the first record that is not done.

An accepted commit also proves that the partitions are still ours, for half a session. Nothing is
written without that proof, so a worker that was frozen wakes to silence.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from guardrail.engine import Engine
from guardrail.settings.kafka import KafkaSettings
from streams.kafka.outbox import Outbox
from streams.kafka.topics import ensure_topics
from streams.kafka.worker.history import History, read_back
from streams.kafka.worker.ledger import Commit
from streams.kafka.worker.metrics import CONSUMER_LAG
from streams.kafka.worker.outgoing import Site
from streams.kafka.worker.partition import Partition

_MOST_UNSENT_BYTES = 2**24
_HAND_OVER_SECONDS = 1

log = structlog.get_logger()


def is_passing(error: BaseException) -> bool:
    """Whether waiting, or the rebalance that is on its way, will cure it."""
    rebalanced = errors.CommitFailedError | errors.IllegalStateError
    return isinstance(error, rebalanced | errors.KafkaTimeoutError | TimeoutError) or bool(
        getattr(error, "retriable", False)
    )


class Tenure:
    def __init__(
        self,
        engine: Engine,
        kafka: KafkaSettings,
        partition_counts: Mapping[str, int],
        consumer: AIOKafkaConsumer,
        scout: AIOKafkaConsumer,
        assigned: Collection[int],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._engine, self._kafka, self._counts = engine, kafka, partition_counts
        self._consumer, self._scout, self._on_failure = consumer, scout, on_failure
        self._inputs = [TopicPartition(kafka.topics.answers, number) for number in sorted(assigned)]
        self._outbox = Outbox(kafka, self._until_ours, on_failure)
        self._partitions: dict[TopicPartition, Partition] = {}
        self._tick = min(0.5, kafka.session_timeout_seconds / 8)
        self._lease, self._ours_until = kafka.session_timeout_seconds / 2, 0.0
        self._ending = False
        self._task = asyncio.create_task(self._run())

    @property
    def is_ours(self) -> bool:
        return time.monotonic() < self._ours_until

    @property
    def is_busy(self) -> bool:
        """Back-pressure. It does not count open answers: their `end` may be behind the stop."""
        # Reading a backlog must not starve the heartbeats: the replay would do so again.
        if self._partitions and self._ours_until - time.monotonic() < self._lease / 2:
            return True
        waiting = sum(partition.waiting for partition in self._partitions.values())
        unsent = self._outbox.unsent_bytes
        return waiting >= self._kafka.max_waiting_segments or unsent > _MOST_UNSENT_BYTES

    def read(self, records: Sequence[ConsumerRecord], follows: int, at_end: bool) -> None:
        partition = self._partitions.get(TopicPartition(records[0].topic, records[0].partition))
        if partition and not self._ending:
            if follows > partition.ledger.position:
                raise RuntimeError("a batch was lost between the consumer and the agent")
            partition.read(records, at_end)

    async def hand_over(self) -> None:
        """Open answers are dropped. The next owner replays them."""
        self._ending = True
        self._task.cancel()
        self._drop()
        await self._outbox.close(_HAND_OVER_SECONDS if self.is_ours else 0)
        if self.is_ours:
            with suppress(errors.KafkaError, TimeoutError):
                await asyncio.wait_for(self._commit(), _HAND_OVER_SECONDS)
        self._ours_until = 0
        for source in self._inputs:
            with suppress(KeyError):
                CONSUMER_LAG.remove(source.partition)

    def _drop(self) -> None:
        for partition in self._partitions.values():
            partition.drop()

    async def _run(self) -> None:
        try:
            while not await self._try(self._take_over):  # noqa: ASYNC110
                await asyncio.sleep(self._tick)
            await asyncio.gather(self._repeat(self._commit), self._repeat(self._watcher()))
        except Exception as error:
            self._on_failure(error)

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while not self._ending:
            await self._try(step)
            await asyncio.sleep(self._tick)

    async def _try(self, step: Callable[[], Awaitable[None]]) -> bool:
        try:
            await step()
        except Exception as error:
            if not is_passing(error):
                raise
            return False
        return True

    async def _take_over(self) -> None:
        topics = self._kafka.topics
        if any(source.partition >= self._counts[topics.answers] for source in self._inputs):
            self._counts = await ensure_topics(self._kafka, list(self._counts))
        histories = await self._histories()
        await self._outbox.start(*(topic for topic in self._counts if topic != topics.answers))
        if self._ending:  # aiokafka can swallow a cancellation
            return
        site = Site(self._engine, self._kafka, self._counts, self._outbox)
        for source in self._inputs:
            history = histories[source.partition]
            self._partitions[source] = Partition(site, source.partition, history)
            self._consumer.seek(source, history.commit.offset)
        self._consumer.resume(*self._inputs)
        log.info(
            "took over", offsets={n: history.commit.offset for n, history in histories.items()}
        )

    async def _histories(self) -> dict[int, History]:
        # The public `committed` leaves out the commit's note.
        stored = await self._consumer._coordinator.fetch_committed_offsets(self._inputs)
        commits = {tp.partition: Commit.parse(*at) for tp, at in stored.items() if at.offset >= 0}
        histories = await read_back(self._scout, self._engine.settings, commits)
        if new := [source for source in self._inputs if source.partition not in commits]:
            latest = self._kafka.start_from == "latest"
            starts = await (self._scout.end_offsets if latest else self._scout.beginning_offsets)(
                new
            )
            for source, offset in starts.items():
                histories[source.partition] = History(Commit(offset, time.time(), offset))
        return histories

    async def _commit(self) -> None:
        asked_at = time.monotonic()
        commits = {source: part.ledger.commit() for source, part in self._partitions.items()}
        await self._consumer.commit({tp: (at.offset, at.note) for tp, at in commits.items()})
        self._ours_until = asked_at + self._lease

    async def _until_ours(self) -> None:
        while not (self.is_ours or self._outbox.closed):  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    def _watcher(self) -> Callable[[], Awaitable[None]]:
        """Lag, and silence. Each round sees whether the last round's end of the log was reached."""
        ends: dict[TopicPartition, int] = {}
        asked_at = 0.0
        caught_up_at = dict.fromkeys(self._inputs, 0.0)

        async def watch() -> None:
            nonlocal ends, asked_at
            for source, end in ends.items():
                if await self._consumer.position(source) >= end:
                    caught_up_at[source] = asked_at
            now = time.monotonic()
            ends, asked_at = await self._scout.end_offsets(self._inputs), now
            for source, end in ends.items():
                lag = max(0, end - await self._consumer.position(source))
                if not self._ending:
                    CONSUMER_LAG.labels(source.partition).set(lag)
                    self._partitions[source].watch(caught_up_at[source])

        return watch
