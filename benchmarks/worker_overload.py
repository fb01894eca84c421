"""A worker under too much: ten times its capacity, an expired backlog, and one huge answer.

The judge is scripted: 10 segments at a time, 20 ms each, first come first served.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from unittest import mock

from benchmarks import invented
from benchmarks.kafka_rig import (
    SCRIPTED,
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
from streams import GateClient

WORKER = [*SCRIPTED, "--delay=0.02", "--slots=10"]
ANSWERS_A_SECOND = 10 / 0.02 / 8  # the most that the judge can do
OVERLOAD_SECONDS = 8


def measure() -> list[Row]:
    return on_a_broker(_overload, _outage, _huge_answer)


async def _overload(broker: Broker) -> list[Row]:
    answer, size = invented.answer(8, quoted=False, findings=110), 200
    each, answers = (
        records_in(answer, size),
        int(10 * ANSWERS_A_SECOND * OVERLOAD_SECONDS),
    )
    memory, lag = [], []
    async with fresh_rig(broker, 4) as rig:
        with rig.process(WORKER) as worker:
            began, records = time.monotonic(), interleaved(answer, answers, 4, size=size)
            sending = asyncio.create_task(rig.send(records, 10 * ANSWERS_A_SECOND * each))
            async with asyncio.timeout(600):
                while await rig.stored(rig.topics.verdicts) < answers or lag[-1]:
                    await asyncio.sleep(1)
                    memory.append(metric(worker, "process_resident_memory_bytes") / 1e6)
                    lag.append(metric(worker, "guardrail_consumer_lag"))
            await sending
    took, least = time.monotonic() - began, answers / ANSWERS_A_SECOND
    note = f"{answers:,} answers with 20 kB of sources each, sent in {OVERLOAD_SECONDS} s"
    return [
        Row(
            "peak memory at ten times the load",
            "2 s in",
            max(memory),
            memory[1],
            "MB",
            "at most 1.2",
            note,
        ),
        Row("peak of guardrail_consumer_lag", "records sent", max(lag), answers * each, "records"),
        Row("until every verdict is stored", "the judge's own time", took, least, "s"),
    ]


async def _outage(broker: Broker) -> list[Row]:
    answer, answers = usual_answer(), 1000
    async with fresh_rig(broker, 4) as rig:
        with mock.patch("time.time_ns", return_value=time.time_ns() - 120 * 10**9):
            backlog = interleaved(answer, answers, 4, listening=-90)
            await rig.send(backlog)
        async with GateClient(settings=rig.settings, timeout=120) as client:
            with rig.process(WORKER) as worker:
                waits = await asyncio.gather(*(_time_answer(client, "One [1].") for _ in range(20)))
                await rig.until_stored(rig.topics.verdicts, answers + 20)
                judged = metric(worker, "guardrail_claims_total") - 20
    note = (
        f"{answers} expired answers ({answers * records_in(answer):,} records); {judged:.0f} judged"
    )
    least = answers / ANSWERS_A_SECOND
    return [
        Row("new answers after an outage", "judging the backlog", max(waits), least, "s", note=note)
    ]


async def _huge_answer(broker: Broker) -> list[Row]:
    async with fresh_rig(broker, 1) as rig, GateClient(settings=rig.settings) as client:
        with rig.process(WORKER):
            huge, beside = asyncio.create_task(_time_answer(client, "Tiny [1]. " * 3000)), []
            while not huge.done():
                beside.append(await _time_answer(client, "One [1]. Two [1]."))
            alone = [await _time_answer(client, "One [1]. Two [1].") for _ in range(30)]
    note = f"3,000 segments, on the same partition; with none, {percentile(alone, 0.95):.2f} s"
    p95 = percentile(beside, 0.95)
    return [
        Row(
            "a small answer beside a huge one, p95",
            "the huge one",
            p95,
            huge.result(),
            "s",
            note=note,
        )
    ]


async def _time_answer(client: GateClient, text: str) -> float:
    async def whole() -> AsyncIterator[str]:
        yield text

    began = time.monotonic()
    *_, done = [event async for event in client.stream(whole())]
    if done.action != "pass":
        raise RuntimeError(f"a sound answer ended in {done}")
    return time.monotonic() - began
