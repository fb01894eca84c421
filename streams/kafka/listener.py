"""Follows some partitions of a topic, and hands each record to whoever awaits its key."""

import asyncio
from collections.abc import Callable, Iterable

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from guardrail.errors import GuardrailError
from guardrail.settings.kafka import KafkaSettings
from streams.kafka.connection import (
    clear_errors,
    connection_arguments,
    explain_failure,
    stop_consumer,
)

Receiver = Callable[[ConsumerRecord | GuardrailError], None]


class Listener:
    def __init__(self, kafka: KafkaSettings, topic: str) -> None:
        self._kafka, self.topic = kafka, topic
        self._starting = asyncio.Lock()
        self._following: asyncio.Task[None] | None = None
        self.receivers: dict[bytes, Receiver] = {}

    @property
    def has_started(self) -> bool:
        return self._following is not None

    async def listen(self, partitions: Iterable[int]) -> None:
        """Returns once nothing that is written from now on can be missed."""
        async with self._starting:
            if self._following and not self._following.done():
                return
            consumer = AIOKafkaConsumer(**connection_arguments(self._kafka))
            try:
                with clear_errors(self._kafka):
                    await consumer.start()
                    consumer.assign([TopicPartition(self.topic, number) for number in partitions])
                    ends = await consumer.end_offsets(list(consumer.assignment()))
                    for partition, end in ends.items():
                        consumer.seek(partition, end)
            except BaseException:
                await stop_consumer(consumer)
                raise
            self._following = asyncio.create_task(self._follow(consumer))
            await asyncio.sleep(0)  # a task that is cancelled before it starts runs no `finally`

    async def close(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])

    async def _follow(self, consumer: AIOKafkaConsumer) -> None:
        try:
            while True:
                for records in (await consumer.getmany(timeout_ms=60_000)).values():
                    for record in records:
                        if receive := self.receivers.get(record.key):
                            receive(record)
        except errors.KafkaError as error:
            for receive in self.receivers.values():
                receive(explain_failure(self._kafka, error))
        finally:
            await stop_consumer(consumer)
