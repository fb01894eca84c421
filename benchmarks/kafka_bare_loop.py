"""The peer: copies the answers topic to the gated topic, with the worker's delivery settings."""

import asyncio
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from prometheus_client import start_http_server

from guardrail import Settings


async def copy(port: int) -> None:
    kafka = Settings.load().kafka
    servers, gated = kafka.bootstrap_servers, kafka.topics.gated
    async with (
        AIOKafkaProducer(
            bootstrap_servers=servers, enable_idempotence=True, max_batch_size=2**17
        ) as producer,
        AIOKafkaConsumer(
            kafka.topics.answers,
            bootstrap_servers=servers,
            group_id=kafka.group_id,
            auto_offset_reset="earliest",
        ) as consumer,
    ):
        start_http_server(port, "127.0.0.1")
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    await producer.send(gated, record.value, record.key, record.partition)


if __name__ == "__main__":
    asyncio.run(copy(int(sys.argv[-1])))
