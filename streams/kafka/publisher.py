"""Stores the verdicts and alerts of answers that did not come through Kafka."""

from typing import Self

import structlog

from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Alert, Verdict
from streams.kafka.outbox import Outbox, Stored, partition_of
from streams.kafka.topics import ensure_topics, fit_to_topics
from streams.kafka.truncation import encode_within

_MOST_UNSENT_BYTES = 2**26

log = structlog.get_logger()


class Publisher:
    """Use as `async with Publisher(settings.kafka)`, which raises if Kafka cannot be used."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka

    async def __aenter__(self) -> Self:
        topics = self._kafka.topics.verdicts, self._kafka.topics.alerts
        self._partitions = await ensure_topics(self._kafka, topics)
        self._kafka = await fit_to_topics(self._kafka, topics)
        self._outbox = Outbox(self._kafka)
        await self._outbox.start(*topics)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._outbox.close()
        if self._outbox.unsent_bytes:
            log.error("verdicts or alerts were not stored", bytes=self._outbox.unsent_bytes)

    def publish(self, value: Verdict | Alert) -> None:
        """Never waits or raises. Through an outage 64 MB are kept; a loss is logged."""
        topics, key = self._kafka.topics, value.id.encode()
        topic = topics.verdicts if isinstance(value, Verdict) else topics.alerts

        def log_refusal(stored: Stored) -> None:
            if error := stored.exception():
                log.error("not stored", topic=topic, id=value.id, cause=str(error))

        if self._outbox.unsent_bytes > _MOST_UNSENT_BYTES:
            log.error("not stored", topic=topic, id=value.id, cause="Kafka is away or too slow")
            return
        partition = partition_of(key, self._partitions[topic])
        encoded = encode_within(value, self._kafka.max_message_bytes)
        self._outbox.put(topic, partition, key, encoded).add_done_callback(log_refusal)
