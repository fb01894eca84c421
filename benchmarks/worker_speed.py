"""A worker with an instant judge, beside a bare aiokafka loop that copies each record.

Throughput is taken over the middle of a backlog. Its records are stamped in the future, so the
worker treats them as live, and does not wait for each answer's end as it would in a real backlog.

Latency is taken at half the worker's throughput, in streams of 50 tokens a second that another
process sends to three partitions. The timed streams use the fourth, so that the client does
not have to read that load back.
"""

import asyncio
import multiprocessing
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from unittest import mock
from uuid import uuid4

from benchmarks import invented
from benchmarks.kafka_rig import (
    SCRIPTED,
    Rig,
    fresh_rig,
    interleaved,
    metric,
    on_a_broker,
    percentile,
    records_in,
    usual_answer,
)
from benchmarks.rows import Row
from deploy.kafka.broker import Broker
from guardrail import Settings
from streams import GateClient
from streams.kafka.listener import Listener

BARE = [sys.executable, "-m", "benchmarks.kafka_bare_loop"]
BESIDE = "a bare aiokafka loop"
ANSWERS = 3000
OPEN_ANSWERS = 500
TOKENS_A_SECOND = 50
LATENCY_SECONDS = 15
TIMED_STREAMS = 4
PAUSE = 0.037
# Each ends one sentence and begins the next, which is what closes a segment.
CLOSING_DELTAS = [f"n {invented.finding(number)[3:]} [1]. I" for number in range(8)]


def measure() -> list[Row]:
    return on_a_broker(_compare)


async def _compare(broker: Broker) -> list[Row]:
    await _throughput(broker, BARE, ANSWERS // 10)  # warms the broker
    theirs, their_cpu = await _throughput(broker, BARE, ANSWERS)
    ours, our_cpu = await _throughput(broker, SCRIPTED, ANSWERS)
    trips = await _latencies(broker, BARE, ours / 2, _time_copies)
    holds = await _latencies(broker, SCRIPTED, ours / 2, _time_segments)
    p50, p99 = (
        [percentile(times, share) * 1000 for times in (holds, trips)] for share in (0.5, 0.99)
    )
    note = f"{len(holds):,} segments, beside {ours / 2:,.0f} other deltas a second"
    return [
        Row("worker with an instant judge", BESIDE, ours, theirs, "deltas/s", "at least 0.6"),
        Row("the same, by its own CPU time", BESIDE, our_cpu, their_cpu, "deltas/s"),
        Row("last delta to the client, p99", BESIDE, p99[0], p99[1], "ms", "at most 2", note),
        Row("the same, median", BESIDE, p50[0], p50[1], "ms"),
    ]


async def _throughput(broker: Broker, command: Sequence[str], answers: int) -> tuple[float, float]:
    each = records_in(answer := usual_answer())
    async with fresh_rig(broker, 4) as rig:
        with mock.patch("time.time_ns", return_value=time.time_ns() + 1800 * 10**9):
            await rig.send(interleaved(answer, answers, 4, OPEN_ANSWERS))
        # The worker writes one event for each of eight sentences, and `done`.
        outputs = answers * (each if command is BARE else 9)
        with rig.process(command) as process:
            marks = []
            for share in (0.1, 0.8):
                done = await rig.until_stored(rig.topics.gated, outputs * share) / outputs
                cpu = metric(process, "process_cpu_seconds_total")
                marks.append((done * answers * (each - 2), time.monotonic(), cpu))
    deltas, seconds, cpu = (last - first for first, last in zip(*marks, strict=True))
    return deltas / seconds, deltas / cpu if cpu else 0


async def _latencies(
    broker: Broker,
    command: Sequence[str],
    rate: float,
    timed: Callable[[Rig, float], Awaitable[list[float]]],
) -> list[float]:
    async with fresh_rig(broker, 4) as rig:
        with rig.process(command):
            loading = multiprocessing.get_context("spawn").Process(
                target=_load, args=(rig.settings, rate)
            )
            loading.start()
            try:
                await rig.until_stored(rig.topics.answers, rate * 5)
                before, began = await rig.stored(rig.topics.answers), time.monotonic()
                times = await timed(rig, began + LATENCY_SECONDS)
                sent = (await rig.stored(rig.topics.answers) - before) / (time.monotonic() - began)
            finally:
                loading.kill()
                loading.join()
    if sent < rate * 0.9:
        raise RuntimeError(f"the load reached only {sent:,.0f} of {rate:,.0f} deltas a second")
    return times


def _load(settings: Settings, rate: float) -> None:
    async def send() -> None:
        await Rig(None, settings, None).send(
            interleaved(usual_answer(), 10**9, 3, int(rate / TOKENS_A_SECOND)), rate
        )  # type: ignore[arg-type]

    asyncio.run(send())


async def _paced(sent_at: list[float]) -> AsyncIterator[str]:
    for text in CLOSING_DELTAS:
        await asyncio.sleep(PAUSE)
        sent_at.append(time.monotonic())
        yield text


async def _in_streams(one_answer: Callable[[], Awaitable[None]], until: float) -> None:
    async def stream(place: int) -> None:
        await asyncio.sleep(place * PAUSE / TIMED_STREAMS)
        while time.monotonic() < until:
            await one_answer()

    await asyncio.gather(*map(stream, range(TIMED_STREAMS)))


async def _time_segments(rig: Rig, until: float) -> list[float]:
    times = []

    async def one_answer() -> None:
        sent_at: list[float] = []
        async for event in client.stream(_paced(sent_at), sources=["A source."]):
            if event.type == "segment" and event.index < len(CLOSING_DELTAS):
                times.append(time.monotonic() - sent_at[event.index])

    async with GateClient(settings=rig.settings, part=(3, 4)) as client:
        await _in_streams(one_answer, until)
    return times


async def _time_copies(rig: Rig, until: float) -> list[float]:
    times, listener = [], Listener(rig.kafka, rig.topics.gated)

    async def one_answer() -> None:
        sent_at: list[float] = []
        heard: asyncio.Queue[float] = asyncio.Queue()
        listener.receivers[key := uuid4().bytes] = lambda _: heard.put_nowait(time.monotonic())
        async for text in _paced(sent_at):
            rig.outbox.put(rig.topics.answers, 3, key, text.encode())
        times.extend([await heard.get() - at for at in sent_at])

    await listener.listen([3])
    await _in_streams(one_answer, until)
    await listener.close()
    return times
