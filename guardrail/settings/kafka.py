"""Settings of the Kafka worker and client."""

from guardrail.settings.section import Section


class KafkaSettings(Section):
    """The broker and the topics."""

    bootstrap_servers: str = "localhost:9092"
    """Brokers, as host:port, separated by commas."""
