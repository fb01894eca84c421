"""Settings of the Kafka worker and client."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from guardrail.settings.section import Section

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=230)]
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?")


class Topics(NamedTuple):
    answers: str
    gated: str
    verdicts: str
    alerts: str
    dead_letter: str


class KafkaSettings(Section):
    """The broker and the topics."""

    bootstrap_servers: str = "localhost:9092"
    """Brokers, as host:port, separated by commas."""
    topic_prefix: TopicName = "guardrail"
    """Topics are PREFIX.answers, .gated, .verdicts, .alerts and .dead-letter."""
    group: str | None = Field(None, min_length=1)
    """The workers' consumer group. By default, the prefix."""
    answers_topic: TopicName | None = None
    """Another name for the input."""
    gated_topic: TopicName | None = None
    """Another name for the topic of readers' events."""
    verdicts_topic: TopicName | None = None
    """Another name for the topic of verdicts."""
    alerts_topic: TopicName | None = None
    """Another name for the topic of critical claims."""
    dead_letter_topic: TopicName | None = None
    """Another name for the topic of input that could not be read."""
    create_topics: bool = True
    """Create the topics that are absent. If false, start-up only checks them."""
    partitions: int = Field(12, ge=1, le=10_000)
    """Of each topic that is created. It is the most workers that can share the load."""
    replication: int | None = Field(None, ge=1, le=32)
    """Copies of each topic that is created. By default 3, or as many as there are brokers."""
    max_message_bytes: int = Field(1_000_000, ge=20_000)
    """The largest message that is sent. Longer sources are split, and verdicts truncated."""
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "none"
    """Of what is sent: none, gzip, snappy, lz4 or zstd. All five are read."""
    start_from: Literal["earliest", "latest"] = "earliest"
    """Where a new group begins: earliest, or latest, for a trial on live input only."""
    session_timeout_seconds: float = Field(8, ge=1, le=1800)
    """How long a dead worker's readers wait before another worker takes over."""
    max_waiting_segments: int = Field(256, ge=8)
    """A worker stops reading while this many segments wait for its judge."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL."""
    ssl_cafile: Path | None = None
    """The authority that signed the brokers' certificates (PEM). By default, the system's."""
    ssl_certfile: Path | None = None
    """This client's certificate (PEM), where the broker asks for one."""
    ssl_keyfile: Path | None = None
    """Its private key, unless that is in the same file."""
    ssl_password: SecretStr | None = None
    """The password of that key."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    """PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."""
    sasl_username: str | None = None
    """For PLAIN and SCRAM."""
    sasl_password: SecretStr | None = None
    """For PLAIN and SCRAM. Best set as GUARDRAIL_KAFKA__SASL_PASSWORD."""
    sasl_token_provider: str | None = Field(None, pattern=r"^[\w.]+:[\w.]+$")
    """For OAUTHBEARER: package.module:function. It may be async, and returns a fresh token."""

    @property
    def topics(self) -> Topics:
        return Topics(
            self.answers_topic or f"{self.topic_prefix}.answers",
            self.gated_topic or f"{self.topic_prefix}.gated",
            self.verdicts_topic or f"{self.topic_prefix}.verdicts",
            self.alerts_topic or f"{self.topic_prefix}.alerts",
            self.dead_letter_topic or f"{self.topic_prefix}.dead-letter",
        )

    @property
    def group_id(self) -> str:
        return self.group or self.topic_prefix

    @field_validator("bootstrap_servers", mode="before")
    @classmethod
    def _read_addresses(cls, given: object) -> str:
        text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
        addresses = text.replace(",", " ").split()
        matches = [_ADDRESS.fullmatch(address) for address in addresses]
        if not matches or not all(match and int(match[1] or 0) < 2**16 for match in matches):
            raise ValueError("must be host:port, with no scheme; separate several by commas")
        return ",".join(addresses)

    @field_validator("security_protocol", "sasl_mechanism", mode="before")
    @classmethod
    def _read_any_case(cls, given: object) -> object:
        return given.upper() if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("two topics have the same name; withheld text could reach a reader")
        protocol = self.security_protocol
        if "SSL" not in protocol and (self.ssl_cafile or self.ssl_certfile):
            raise ValueError(f"{protocol} uses no certificate; set security_protocol to (SASL_)SSL")
        if "SASL" not in protocol:
            if self.sasl_username or self.sasl_password or self.sasl_token_provider:
                raise ValueError(f"{protocol} does not log in; set security_protocol to SASL_SSL")
        elif self.sasl_mechanism == "OAUTHBEARER":
            if not self.sasl_token_provider:
                raise ValueError("OAUTHBEARER needs sasl_token_provider")
        elif not (self.sasl_username and self.sasl_password):
            raise ValueError(f"{self.sasl_mechanism} needs sasl_username and sasl_password")
        return self
