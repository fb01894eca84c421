"""The metrics that only a worker has."""

from typing import get_args

from prometheus_client import Counter, Gauge

from streams.kafka.dead_letter import DeadReason

CONSUMER_LAG = Gauge("guardrail_consumer_lag", "Records that are not read yet.", ["partition"])
DEAD_LETTERS = Counter("guardrail_dead_letters", "Records that could not be used.", ["reason"])
READY = Gauge("guardrail_worker_ready", "1 while /readyz says that the worker is ready.")

for _reason in get_args(DeadReason):
    DEAD_LETTERS.labels(_reason)
