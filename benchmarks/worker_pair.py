"""Two workers beside one, where a scripted judge is the limit: 4 segments at a time, 40 ms each."""

import asyncio
import time
from contextlib import ExitStack

from benchmarks.kafka_rig import (
    SCRIPTED,
    fresh_rig,
    interleaved,
    on_a_broker,
    usual_answer,
)
from benchmarks.rows import Row
from deploy.kafka.broker import Broker

SECONDS = 12


def measure() -> list[Row]:
    return on_a_broker(_compare)


async def _compare(broker: Broker) -> list[Row]:
    one, two = await _answers_a_second(broker, 1), await _answers_a_second(broker, 2)
    return [Row("two workers, judge-bound", "one worker", two, one, "answers/s", "at least 1.8")]


async def _answers_a_second(broker: Broker, workers: int) -> float:
    answer, size = usual_answer(), 200
    async with fresh_rig(broker, 4) as rig:
        with ExitStack() as stack:
            for _ in range(workers):
                stack.enter_context(rig.process([*SCRIPTED, "--delay=0.04", "--slots=4"]))
            await rig.send(interleaved(answer, 960, 4, size=size))
            await asyncio.sleep(3)
            # Events are steadier to count than verdicts, which come in bursts. An answer has nine.
            before, began = await rig.stored(rig.topics.gated), time.monotonic()
            await asyncio.sleep(SECONDS)
            return (await rig.stored(rig.topics.gated) - before) / 9 / (time.monotonic() - began)
