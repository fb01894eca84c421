"""One run: load, a fault at a time, a wait until all is committed, then the checker."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from uuid import uuid4

from aiokafka import AIOKafkaProducer, TopicPartition

from guardrail.settings import Settings
from guardrail.settings.kafka import KafkaSettings
from streams import GateClient
from streams.kafka.connection import open_consumer
from streams.kafka.topics import ensure_topics
from tests.chaos.checker import by_id, check
from tests.chaos.faults import Fleet
from tests.chaos.load import Load
from tests.kafka_wire import eventually, read_topic

_PATIENCE = 150
_PARTITIONS = 6


@dataclass
class Plan:
    seed: int
    faults: list[str]  # methods of Fleet
    answers: int  # at least
    rate: float  # answers a second
    session: float = KafkaSettings().session_timeout_seconds
    abandons: bool = True  # each such answer takes a minute's silence to end
    away_seconds: float = 60
    pause: float = 0.1  # between deltas
    sabotage: tuple[str, ...] = ()


@dataclass
class Outcome:
    kinds: Counter = field(default_factory=Counter)
    broken: list = field(default_factory=list)  # (promise, where)
    waits: list = field(default_factory=list)  # (fault, the longest that a reader waited)
    repeated_verdicts: int = 0
    truncated_verdicts: int = 0


async def run(plan, address, folder, broker=None, tell=lambda _: None):
    """`broker` is the one at `address`, where the plan restarts it."""
    fields = {
        "bootstrap_servers": address,
        "topic_prefix": f"chaos{uuid4().hex[:8]}",
        "partitions": _PARTITIONS,
        "session_timeout_seconds": plan.session,
    }
    variables = {f"GUARDRAIL_KAFKA__{name.upper()}": str(value) for name, value in fields.items()}
    settings, chance = Settings(kafka=fields), random.Random(plan.seed)
    kafka, outcome = settings.kafka, Outcome()
    await ensure_topics(kafka, kafka.topics)
    fleet = Fleet(broker, folder, variables, plan.session, plan.away_seconds, plan.sabotage, chance)
    patient = {"enable_idempotence": True, "request_timeout_ms": _PATIENCE * 1000}
    async with (
        GateClient(settings=settings, timeout=_PATIENCE) as client,
        AIOKafkaProducer(bootstrap_servers=address, **patient) as producer,
    ):
        load = Load(kafka, client, producer, plan.seed, plan.pause)
        try:
            await asyncio.gather(fleet.add(), fleet.add())
            windows = await _under_load(plan, load, fleet, outcome, tell)
            outcome.broken += [("a partition stalled", n) for n in await _uncommitted(kafka)]
            await asyncio.wait(load.readers, timeout=1 if plan.sabotage else 30)
        finally:
            fleet.close()
            for task in (*load.readers, *load.writers):
                task.cancel()
    topics = kafka.topics
    records = [
        await read_topic(kafka, t) for t in (topics.gated, topics.verdicts, topics.dead_letter)
    ]
    outcome.broken += check(load.sent, *records, fleet.journal.read_text())
    outcome.broken += [("a worker failed", what) for what in fleet.misbehaved]
    outcome.kinds = Counter(sent.kind for sent in load.sent)
    outcome.waits = [(fault, _longest_wait(load.sent, *window)) for fault, *window in windows]
    verdicts = by_id(records[1]).values()
    outcome.repeated_verdicts = sum(len(values) - 1 for values in verdicts)
    outcome.truncated_verdicts = sum(values[0]["truncated"] for values in verdicts)
    return outcome


async def _under_load(plan, load, fleet, outcome, tell):
    windows, patience = [], 3 if plan.sabotage else _PATIENCE

    def is_enough():
        return len(windows) == len(plan.faults) and len(load.sent) >= plan.answers

    load.may_abandon = plan.abandons
    loading = asyncio.create_task(load.run(plan.rate, is_enough))
    try:
        await _every_partition_serves(load, patience)
        for place, fault in enumerate(plan.faults, start=1):
            load.may_abandon = plan.abandons and place < len(plan.faults) * 0.7
            began = time.monotonic()
            await getattr(fleet, fault)()
            if not await _every_partition_serves(load, patience):
                outcome.broken.append(("a partition stalled", f"after {fault}"))
            windows.append((fault, began, time.monotonic()))
            tell(f"{place}/{len(plan.faults)} {fault}: {len(load.sent):,} answers so far")
        await loading
    finally:
        loading.cancel()
    return windows


async def _every_partition_serves(load, patience):
    """And every reader who was there before has the whole answer, so that no wait is left open."""
    first = len(load.sent)
    with suppress(TimeoutError):
        earlier = [sent for sent in load.sent if sent.is_live and not sent.is_done]
        await eventually(lambda: all(sent.is_done for sent in earlier), patience)
    with suppress(TimeoutError):
        return await eventually(
            lambda: (
                len({sent.partition for sent in load.sent[first:] if sent.is_done}) == _PARTITIONS
            ),
            _PATIENCE,
        )
    return False


async def _uncommitted(kafka):
    inputs = [TopicPartition(kafka.topics.answers, n) for n in range(kafka.partitions)]
    give_up = time.monotonic() + _PATIENCE
    async with open_consumer(kafka, group_id=kafka.group_id, enable_auto_commit=False) as consumer:
        while time.monotonic() < give_up:
            await asyncio.sleep(0.3)
            ends = await consumer.end_offsets(inputs)
            if not (behind := [tp for tp in inputs if await consumer.committed(tp) != ends[tp]]):
                break
    return [f"partition {tp.partition}" for tp in behind]


def _longest_wait(all_sent, began, ended):
    """The longest pause between a sound answer's events, among those that end in the window."""
    clean = (sent for sent in all_sent if sent.kind == "clean")
    pauses = (pair for s in clean for pair in pairwise([s.began, *(at for at, _ in s.heard)]))
    return max((b - a for a, b in pauses if began < b <= ended), default=0)
