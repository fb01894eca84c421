"""The Faust application: it joins the group, signals rebalances, and feeds one agent.

It departs from a stock application in three ways, each for a measured reason:

- An event is a batch of one partition's records. Faust's path costs more for each event than the
  gate does for a whole sentence.
- The consumer runs on the application's own loop. From Faust's thread, every fetch waits its turn
  at the interpreter's lock.
- Faust commits nothing, since it would commit past an event that is not acknowledged.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from mode.utils.futures import maybe_async

from guardrail.settings.kafka import KafkaSettings
from streams.kafka.connection import connection_arguments, stop_consumer
from streams.kafka.worker.tenure import Tenure, is_passing

_BATCH_RECORDS = 500
# A judged segment takes several turns of the loop to reach the socket. Without this pause, each of
# those turns would wait for another batch to be read.
_TURNS_BETWEEN_BATCHES = 12


class Owner(Protocol):
    tenure: Tenure | None

    def take_over(self, consumer: AIOKafkaConsumer, partitions: Collection[int]) -> None: ...

    async def hand_over(self) -> None: ...

    def fail(self, error: BaseException) -> None: ...


class Batch(NamedTuple):
    tenure: Tenure
    records: Sequence[ConsumerRecord]
    follows: int  # where the batch before it ended
    at_end: bool


class GuardrailApp(faust.App):
    logger = logging.getLogger("faust.app")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka_producer = False

    def __init__(self, kafka: KafkaSettings, owner: Owner) -> None:
        super().__init__(
            "guardrail",
            loop=asyncio.get_running_loop(),
            broker_session_timeout=kafka.session_timeout_seconds,
            key_serializer="raw",
            value_serializer="raw",
            stream_buffer_maxsize=4,
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self.kafka, self.owner = kafka, owner
        self.finalize()
        answers = self.topic(kafka.topics.answers, acks=False)

        @self.agent(answers, name="gate")
        async def gate(batches: AsyncIterable[Batch]) -> None:
            async for batch in batches:
                try:
                    batch.tenure.read(batch.records, batch.follows, batch.at_end)
                except Exception as error:  # Faust would restart the agent, and lose the batch
                    owner.fail(error)

        async def assigned(*_: object, **__: object) -> None:
            owner.take_over(
                self.kafka_consumer, [tp.partition for tp in self.consumer.assignment()]
            )

        async def revoked(*_: object, **__: object) -> None:
            await owner.hand_over()

        self.on_partitions_assigned.connect(assigned)
        self.on_partitions_revoked.connect(revoked)

    @property
    def kafka_consumer(self) -> AIOKafkaConsumer:
        return self.consumer._thread._consumer  # type: ignore[attr-defined]

    async def crash(self, reason: BaseException) -> None:
        self.owner.fail(reason)

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """There are no tables, so nothing is kept on disk."""

    def _init_fixups(self) -> list[Any]:
        return []

    def FlowControlQueue(self, *arguments: Any, **options: Any) -> Any:
        # Faust would empty the queue after a rebalance, when the new tenure may have begun.
        return super().FlowControlQueue(*arguments, **options | {"clear_on_resume": False})


class _SameLoop(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread, without the thread."""

    app: GuardrailApp

    async def start(self) -> None:
        await self.on_start()

    async def maybe_start(self) -> bool:
        await self.start()
        return True

    async def stop(self) -> None:
        if self._consumer:
            await stop_consumer(self._consumer)

    def close(self) -> None:
        """`stop` does it."""

    async def call_thread(self, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return await maybe_async(fun(*args, **kwargs))

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.consumer.on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        # The tenure resumes them when it has read back.
        self._ensure_consumer().pause(*(TopicPartition(*tp) for tp in assigned))
        await self.consumer.on_partitions_assigned(assigned, generation_id)

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> AIOKafkaConsumer:
        kafka = self.app.kafka
        session_ms = int(kafka.session_timeout_seconds * 1000)
        return AIOKafkaConsumer(
            **connection_arguments(kafka),
            group_id=kafka.group_id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            request_timeout_ms=session_ms + 30_000,  # joining a group can take a whole session
            heartbeat_interval_ms=min(500, session_ms // 4),  # it is how a rebalance is learnt of
            max_poll_interval_ms=2**31 - 1,  # back-pressure is no reason to leave the group
            fetch_max_wait_ms=200,
        )


class _Consumer(driver.Consumer):
    logger = logging.getLogger("faust.consumer")
    app: GuardrailApp

    def _new_consumer_thread(self) -> _SameLoop:
        return _SameLoop(self, loop=self.loop, thread_loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """The tenure seeks."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """It would take back-pressure for a fault."""

    async def _drain_messages(self, fetcher: Any) -> None:
        tenure, ends = None, dict[TopicPartition, int]()
        owner, consumer = self.app.owner, self.app.kafka_consumer
        while not (self.should_stop or fetcher.should_stop):
            try:
                if owner.tenure and owner.tenure.is_busy:
                    consumer._coordinator.check_errors()  # it rejoins only once they are heard
                    await asyncio.sleep(0.01)
                    continue
                fetched = await consumer.getmany(timeout_ms=1000, max_records=_BATCH_RECORDS)
                if tenure is not owner.tenure:
                    tenure, ends = owner.tenure, {}
                if tenure is None:
                    continue
                messages = []
                for source, records in fetched.items():
                    follows, ends[source] = ends.get(source, 0), records[-1].offset + 1
                    at_end = ends[source] >= (consumer.last_stable_offset(source) or 0)
                    messages.append(self._as_message(Batch(tenure, records, follows, at_end)))
                for message in messages:
                    await self.callback(message)
                    for _ in range(_TURNS_BETWEEN_BATCHES):
                        await asyncio.sleep(0)
            except asyncio.CancelledError:
                return
            except Exception as error:
                if not is_passing(error):
                    owner.fail(error)
                    return
                await asyncio.sleep(0.1)

    def _as_message(self, batch: Batch) -> Message:
        first = batch.records[0]
        place = first.topic, first.partition, first.offset
        generation = self.app.consumer_generation_id
        value: Any = batch
        return Message(*place, 0, 0, None, None, value, None, generation_id=generation)


class _Transport(driver.Transport):
    Consumer = _Consumer
