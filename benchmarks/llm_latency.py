"""How long the reader waits on an LLM judge whose every call takes 500 ms.

The server is scripted, so this measures the waiting that the pipeline adds, not a model. The worst
case is measured: the whole answer arrives at once, so no judging overlaps with the writing.
"""

import asyncio
import time
from statistics import median

from benchmarks.rows import Row
from guardrail import DoneEvent, Guardrail, Settings
from tests.fixtures.llm_server import ScriptedLlm

DELAY, SEGMENTS, RUNS = 0.5, 20, 5
SENTENCES = [f"In trial {n}, meloxicam eased pain in {n + 30} cats" for n in range(SEGMENTS)]


async def _after_last_delta(guard: Guardrail, sentences: list[str]) -> float:
    last_delta = done = 0.0

    async def deltas():
        nonlocal last_delta
        for sentence in sentences:
            last_delta = time.perf_counter()
            yield f"{sentence} [1]. "

    source = " ".join(f"{sentence}." for sentence in SENTENCES)
    events = []
    async for event in guard.stream(deltas(), question="Does meloxicam work?", sources=[source]):
        events.append(event)
        done = time.perf_counter()
    last = events[-1]
    if not (isinstance(last, DoneEvent) and last.action == "pass"):
        raise RuntimeError(f"the answer did not pass: {last}")
    return done - last_delta


async def _waits(server: ScriptedLlm) -> list[float]:
    async with Guardrail(Settings(**server.settings(cache_entries=0))) as guard:
        return [await _after_last_delta(guard, said) for said in [SENTENCES, SENTENCES[:1]] * RUNS]


def measure() -> list[Row]:
    with ScriptedLlm(delay=DELAY) as server:
        waits = asyncio.run(_waits(server))
    many, one = waits[::2], waits[1::2]
    if len(server.calls) != 3 * (SEGMENTS + 1) * RUNS:
        raise RuntimeError(f"{len(server.calls)} calls are not three for each segment")
    what = f"LLM judge at 500 ms a call: last delta to done, {SEGMENTS} segments"
    note = f"medians of {RUNS} runs; the slowest took {max(many):.2f} s."
    return [
        Row(what, "", median(many), None, "s", "at most 1.5", note),
        Row(what, "1 segment", median(many), median(one), "s"),
    ]
