"""Creates the topics, and checks those that are there."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

from guardrail.errors import GuardrailError
from guardrail.settings.kafka import KafkaSettings
from streams.kafka.connection import clear_errors, connect, connection_arguments

# What a topic's max.message.bytes counts beside the value: the batch's header, a key, headers.
ENVELOPE_BYTES = 4096
_SETTLE_SECONDS = 30


def topic_config(kafka: KafkaSettings) -> dict[str, str]:
    limit = kafka.max_message_bytes + ENVELOPE_BYTES
    return {"cleanup.policy": "delete", "max.message.bytes": str(limit)}


async def ensure_topics(kafka: KafkaSettings, needed: Collection[str]) -> dict[str, int]:
    """The number of partitions of each. Raises `GuardrailError` if the broker cannot be used."""
    with clear_errors(kafka):
        found = await _partition_counts(kafka, needed)
        if absent := [topic for topic in needed if topic not in found]:
            if not kafka.create_topics:
                raise GuardrailError(
                    f"Kafka has no topic {', '.join(absent)}, and kafka.create_topics is false; "
                    "`guardrail topics` prints what to create"
                )
            await _create(kafka, absent, found.get(kafka.topics.answers, kafka.partitions))
            for _ in range(_SETTLE_SECONDS * 20):
                if len(found := await _partition_counts(kafka, needed)) == len(needed):
                    break
                await asyncio.sleep(0.05)
            else:
                raise GuardrailError(f"{', '.join(absent)}: created, but Kafka does not list it")
    check_alignment(kafka, found)
    return found


def check_alignment(kafka: KafkaSettings, partitions: dict[str, int]) -> None:
    """An answer's output goes to the partition number of its input."""
    topics = kafka.topics
    least = partitions.get(topics.answers, 0)
    for topic in (topics.gated, topics.verdicts):
        if partitions.get(topic, least) < least:
            raise GuardrailError(
                f"{topic} has {partitions[topic]} partitions, and {topics.answers} has {least}; "
                f"raise it to {least} with `kafka-topics.sh --alter`"
            )


async def fit_to_topics(kafka: KafkaSettings, topics: Collection[str]) -> KafkaSettings:
    """Lowers `max_message_bytes` to the topics' own limit, where the broker lets us read it."""
    limit = kafka.max_message_bytes
    with clear_errors(kafka):
        async with _admin(kafka) as admin:
            asked = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in topics]
            (response,) = await admin.describe_configs(asked)
    for _, _, _, topic, entries in response.resources:
        config = {name: value for name, value, *_ in entries}
        streamed = topic in (kafka.topics.answers, kafka.topics.gated)
        if streamed and "compact" in config.get("cleanup.policy", ""):
            cause = "which would drop all but an answer's last event"
            raise GuardrailError(f"{topic} is compacted, {cause}; set cleanup.policy=delete")
        if "max.message.bytes" in config and topic != kafka.topics.answers:
            limit = min(limit, int(config["max.message.bytes"]) - ENVELOPE_BYTES)
    return kafka.model_copy(update={"max_message_bytes": limit})


async def _partition_counts(kafka: KafkaSettings, topics: Collection[str]) -> dict[str, int]:
    # aiokafka's own requests for metadata would have some brokers create what is absent.
    with closing(await connect(kafka)) as connection:
        request = MetadataRequest(list(topics), allow_auto_topic_creation=False)
        response = await connection.send(request)
    for code, topic, *_ in response.topics:
        if code == errors.TopicAuthorizationFailedError.errno:
            raise errors.TopicAuthorizationFailedError(topic)
        if code == errors.IllegalSaslStateError.errno:  # aiokafka overlooks a token's refusal
            raise errors.SaslAuthenticationFailed()
    return {topic: len(partitions) for _, topic, _, partitions in response.topics if partitions}


async def _create(kafka: KafkaSettings, topics: list[str], partitions: int) -> None:
    async with _admin(kafka) as admin:
        copies = kafka.replication or min(3, len((await admin.describe_cluster())["brokers"]))
        config = topic_config(kafka)
        new = [NewTopic(topic, partitions, copies, topic_configs=config) for topic in topics]
        response = await admin.create_topics(new)
    for topic, code, message in response.topic_errors:
        if code not in (0, errors.TopicAlreadyExistsError.errno):
            cause = message or errors.for_code(code).__name__
            way_out = "`guardrail topics` prints what to create"
            raise GuardrailError(f"{topic} is absent and cannot be created ({cause}); {way_out}")


@asynccontextmanager
async def _admin(kafka: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**connection_arguments(kafka))
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()
