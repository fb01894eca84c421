"""Transports for the guardrail: Kafka and HTTP.

`GateClient` is the public interface. Every submodule is internal and may change.
"""

from streams.kafka.client import GateClient

__all__ = ["GateClient"]
