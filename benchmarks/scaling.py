"""Whether ten times the text, the sources or the open answers takes about ten times the time.

The segmenter, the gate, the engine, the search and the fact check are real. Only the models are
left out: their cost is the same for every claim, and would hide any other that grew faster.
"""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Sequence

from benchmarks import invented
from benchmarks.rows import Row
from guardrail import Answer, Settings
from guardrail.engine import Engine
from guardrail.facts.check import Statement, check_facts
from guardrail.judges.panel import Panel
from guardrail.judges.protocols import Grounded, Reading, Support

ROUNDS = 3
USUAL = {"segments": 25, "findings": 500, "answers": 1}
# What grows, and the sizes from which it grows: it must be the larger part of the work.
CASES = {
    "text": ("segments", USUAL),
    "sources": ("findings", USUAL | {"findings": 2500}),
    "open answers": ("answers", {"segments": 5, "findings": 25, "answers": 20}),
}


class NoModel:
    async def decompose(self, reading: Reading) -> Sequence[str]:
        return reading.sentences

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        vetoes = [check_facts(claim.statement, claim.cited).veto for claim in claims]
        return [
            Support(0, "not_found", (), "") if v else Support(1, "supported", (), "")
            for v in vetoes
        ]

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> list[float]:
        return [3] * len(claims)


async def _deltas(text: str) -> AsyncIterator[str]:
    for start in range(0, len(text), 4):
        yield text[start : start + 4]


async def _stream(engine: Engine, answer: Answer) -> None:
    *_, last, done = [event async for event in engine.stream(answer, _deltas(answer.text))]
    assert (getattr(last, "end", 0), done.action) == (len(answer.text), "pass"), done


async def _seconds(answers: list[Answer]) -> float:
    settings, stages = Settings(), NoModel()
    async with Engine(settings, Panel(settings.policy, stages, stages, stages)) as engine:
        gc.collect()
        began = time.process_time()
        await asyncio.gather(*(_stream(engine, answer) for answer in answers))
        return time.process_time() - began


def _answers(first: int, segments: int, findings: int, answers: int) -> list[Answer]:
    firsts = range(first, first + answers * findings, findings)
    return [invented.answer(segments, True, findings, first) for first in firsts]


def measure() -> list[Row]:
    rows, first = [], 0
    for name, (grows, usual) in CASES.items():
        sizes = (usual, usual | {grows: 10 * usual[grows]})
        times: tuple[list[float], list[float]] = ([], [])
        for _ in range(ROUNDS):
            for size, taken in zip(sizes, times, strict=True):
                # Sentences that were never seen, so that no cache favours the small size.
                taken.append(asyncio.run(_seconds(_answers(first, **size))))
                first += size["answers"] * size["findings"]
        beside = "{answers} × {segments} segments, {findings} passages".format(**usual)
        rows.append(
            Row(
                f"ten times the {name}", beside, min(times[1]), min(times[0]), "CPU s", "at most 12"
            )
        )
    return rows
