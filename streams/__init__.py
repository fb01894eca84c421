"""Transports for the guardrail: Kafka and HTTP."""
