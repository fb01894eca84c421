"""Sends records in order, at least once, without making the caller wait.

Each partition has its own queue, so one slow broker holds up no other. An outage is waited out.
What the broker refuses for good fails its future with a `GuardrailError`.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaProducer, errors
from aiokafka.partitioner import murmur2

from guardrail.errors import GuardrailError
from guardrail.settings.kafka import KafkaSettings
from streams.kafka.connection import clear_errors, connection_arguments, explain_failure

Headers = list[tuple[str, bytes]]
Stored = asyncio.Future[None]

_BATCH_BYTES = 2**17
_RETRY_SECONDS = 0.2
# A batch that failed leaves a hole in its producer's sequence numbers. A new producer has none.
_CURED_BY_A_NEW_PRODUCER = (
    errors.OutOfOrderSequenceNumber,
    errors.UnknownProducerId,
    errors.ProducerFenced,
    errors.ProducerClosed,
    errors.KafkaTimeoutError,
)


def partition_of(key: bytes, count: int) -> int:
    """As Kafka's Java client chooses."""
    return int(murmur2(key) & 0x7FFFFFFF) % count


@dataclass(slots=True)
class _Parcel:
    """The records that gathered for one partition while the last were on their way."""

    stored: Stored
    records: list[tuple[int, bytes | None, bytes, Headers | None]] = field(default_factory=list)
    size: int = 0


class Outbox:
    def __init__(
        self,
        kafka: KafkaSettings,
        permit: Callable[[], Awaitable[None]] | None = None,
        on_refusal: Callable[[GuardrailError], None] | None = None,
    ) -> None:
        """`permit` is awaited just before each write to a broker, retries included."""
        self._kafka, self._permit, self._on_refusal = kafka, permit, on_refusal
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()
        self._parcels: dict[tuple[str, int], _Parcel] = {}
        self._senders: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._retired: dict[AIOKafkaProducer, asyncio.Task[None]] = {}
        self.closed = False
        self.unsent_bytes = 0

    async def start(self, *topics: str) -> None:
        """Optional: connects now, so that the first record does not wait for it."""
        with clear_errors(self._kafka):
            producer = await self._connected()
            await asyncio.gather(*map(producer.partitions_for, topics))

    def put(
        self,
        topic: str,
        partition: int,
        key: bytes | None,
        value: bytes,
        headers: Headers | None = None,
    ) -> Stored:
        """The future is shared with other records: shield it, and never cancel it."""
        lane = (topic, partition)
        if (parcel := self._parcels.get(lane)) is None:
            parcel = self._parcels[lane] = _Parcel(asyncio.get_running_loop().create_future())
            if lane not in self._senders:
                self._senders[lane] = asyncio.create_task(self._send_parcels(lane))
        parcel.records.append((time.time_ns() // 1_000_000, key, value, headers))
        parcel.size += len(value)
        self.unsent_bytes += len(value)
        return parcel.stored

    async def close(self, patience: float = 5) -> None:
        """Sends what it can within `patience` seconds, and drops the rest."""
        give_up = time.monotonic() + patience
        while self._senders and (left := give_up - time.monotonic()) > 0:
            await asyncio.wait(self._senders.values(), timeout=left)
        self.closed = True
        self._retire(self._producer)
        if self._retired:
            await asyncio.wait(self._retired.values(), timeout=0.5)
        for sender in self._senders.values():
            sender.cancel()
        for producer, stopping in list(self._retired.items()):
            # With no broker, aiokafka's stop() would wait for ever.
            stopping.cancel()
            producer._sender.sender_task.cancel()
            await producer.client.close()

    async def _send_parcels(self, lane: tuple[str, int]) -> None:
        while not self.closed and (parcel := self._parcels.pop(lane, None)):
            try:
                if not await self._send(parcel, *lane):
                    break
                parcel.stored.set_result(None)
            except Exception as error:
                parcel.stored.set_exception(refusal := explain_failure(self._kafka, error))
                if self._on_refusal:
                    parcel.stored.exception()  # so that asyncio does not log it as unheard
                    self._on_refusal(refusal)
            self.unsent_bytes -= parcel.size
        del self._senders[lane]

    async def _send(self, parcel: _Parcel, topic: str, partition: int) -> bool:
        """False if the outbox was closed first."""
        sent = 0
        while sent < len(parcel.records) and not self.closed:
            producer = self._producer
            try:
                producer = producer or await self._connected()
                batch = producer.create_batch()
                for place in range(sent, len(parcel.records)):
                    at, key, value, headers = parcel.records[place]
                    if not batch.append(timestamp=at, key=key, value=value, headers=headers):
                        break
                await (await producer.send_batch(batch, topic, partition=partition))
                sent += batch.record_count()
            except errors.KafkaError as error:
                self._retire(producer)
                if not (error.retriable or isinstance(error, _CURED_BY_A_NEW_PRODUCER)):
                    raise
                await asyncio.sleep(_RETRY_SECONDS)
        return sent == len(parcel.records)

    async def _connected(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._producer is None:
                compression = self._kafka.compression
                producer = AIOKafkaProducer(
                    **connection_arguments(self._kafka),
                    enable_idempotence=True,
                    compression_type=None if compression == "none" else compression,
                    max_batch_size=min(_BATCH_BYTES, self._kafka.max_message_bytes),
                )
                try:
                    await producer.start()
                    if self.closed:
                        raise errors.ProducerClosed()
                except BaseException:
                    await producer.stop()
                    raise
                self._guard(producer.client)
                self._producer = producer
            return self._producer

    def _guard(self, client: Any) -> None:
        send = client.send

        async def send_if_permitted(*arguments: Any, **options: Any) -> Any:
            if self._permit:
                await self._permit()
            if self.closed:
                raise errors.ProducerClosed()
            return await send(*arguments, **options)

        client.send = send_if_permitted

    def _retire(self, producer: AIOKafkaProducer | None) -> None:
        if producer is not self._producer:
            return
        if producer is not None:
            self._retired[producer] = asyncio.create_task(producer.stop())
            self._producer = None
            self._retired[producer].add_done_callback(lambda _: self._retired.pop(producer))
