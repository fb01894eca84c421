"""What a managed broker needs: the topics, their settings, and each kind of client's rights."""

import shlex
from typing import Literal, NamedTuple

from guardrail.settings import Settings
from streams.kafka.topics import topic_config


class Right(NamedTuple):
    principal: str
    operations: tuple[str, ...]
    resource: Literal["topic", "group"]
    name: str


def rights(settings: Settings) -> list[Right]:
    """Kafka grants Describe along with Read or Write."""
    kafka, topics = settings.kafka, settings.kafka.topics
    read, write, sizes = ("Read",), ("Write",), ("DescribeConfigs",)
    return [
        Right("worker", read, "group", kafka.group_id),
        Right("worker", read + sizes, "topic", topics.answers),
        Right("worker", read + write + sizes, "topic", topics.gated),
        Right("worker", read + write + sizes, "topic", topics.verdicts),
        Right("worker", write + sizes, "topic", topics.alerts),
        Right("worker", write + sizes, "topic", topics.dead_letter),
        Right("client", write, "topic", topics.answers),
        Right("client", read, "topic", topics.gated),
        Right("operator", write, "topic", topics.answers),
        *(Right("operator", read, "topic", topic) for topic in topics[1:]),
        Right("alerts", read, "topic", topics.alerts),
        Right("alerts", read, "group", f"{kafka.group_id}-alerts-alertmanager"),
        Right("alerts", read, "group", f"{kafka.group_id}-alerts-webhook"),
        Right("server", write, "topic", topics.answers),
        Right("server", read, "topic", topics.gated),
        Right("server", read + write + sizes, "topic", topics.verdicts),
        Right("server", write + sizes, "topic", topics.alerts),
    ]


def as_data(settings: Settings) -> dict[str, object]:
    kafka = settings.kafka
    shape = {"partitions": kafka.partitions, "replication": kafka.replication or 3}
    topics = [{"name": name, **shape, "config": topic_config(kafka)} for name in kafka.topics]
    return {"topics": topics, "acls": [right._asdict() for right in rights(settings)]}


def as_script(settings: Settings) -> str:
    """For Kafka's own tools."""
    kafka = settings.kafka
    shape = f"--partitions {kafka.partitions} --replication-factor {kafka.replication or 3}"
    config = " ".join(f"--config {name}={value}" for name, value in topic_config(kafka).items())
    lines = [
        "# If the broker needs a login, add --command-config admin.properties to the next line.",
        f'kafka() {{ "$@" --bootstrap-server {shlex.quote(kafka.bootstrap_servers)}; }}',
        "",
        "# gated and verdicts need at least as many partitions as answers.",
        "topic() {",
        f'  kafka kafka-topics.sh --create --if-not-exists --topic "$1" {shape} \\',
        f"    {config}",
        "}",
        *(f"topic {name}" for name in kafka.topics),
        "",
        "# A client streams answers. An operator also reads text that was withheld.",
        "# The others are for the commands `worker`, `alerts` and `serve`.",
        'allow() { kafka kafka-acls.sh --add --allow-principal "$@"; }',
    ]
    for principal, operations, resource, name in rights(settings):
        allowed = " ".join(f"--operation {operation}" for operation in operations)
        lines.append(f"allow User:guardrail-{principal} --{resource} {shlex.quote(name)} {allowed}")
    return "\n".join(lines)
