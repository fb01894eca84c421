"""How many streams of 50 tokens a second one worker carries with the local judge.

A hold runs from a segment's last character at the generator to its arrival at the reader. The
policy lets everything through, so that every segment is timed.

    python -m benchmarks.worker_streams [ANSWERS.jsonl]    real answers in place of invented ones
"""

import asyncio
import random
import sys
import time
from collections.abc import AsyncIterator, Iterator
from itertools import count, cycle
from pathlib import Path

from benchmarks import invented
from benchmarks.kafka_rig import fresh_rig, on_a_broker, percentile, tokens
from benchmarks.rows import Row, table
from deploy.kafka.broker import Broker
from deploy.kafka.demo import GUARDRAIL
from guardrail import Answer
from guardrail.records import read_answers
from streams import GateClient

TOKENS_A_SECOND = 50
TOKEN_CHARACTERS = 4
SECONDS = 20
_SPREAD_SECONDS = 4
_PERMISSIVE = {"GUARDRAIL_POLICY__BLOCK_BELOW": "0", "GUARDRAIL_POLICY__ON_CRITICAL": "flag"}


def measure() -> list[Row]:
    answers = (invented.answer(4, quoted=True, findings=30, first=n * 30) for n in count())
    return streams_carried(answers, "invented answers with quotes")


def streams_carried(answers: Iterator[Answer], what: str) -> list[Row]:
    async def search(broker: Broker) -> list[Row]:
        p95: dict[int, float] = {}
        carried, too_many = 0, 0
        async with fresh_rig(broker, 4) as rig, GateClient(settings=rig.settings) as client:
            with rig.process([*GUARDRAIL, "worker"], **_PERMISSIVE):
                await client.check(next(answers))
                while not too_many or too_many - carried > max(1, carried // 8):
                    streams = (carried + too_many) // 2 if too_many else max(4, carried * 2)
                    p95[streams] = percentile(await _holds(client, answers, streams), 0.95)
                    print(f"{streams} streams: p95 {p95[streams]:.2f} s", file=sys.stderr)
                    carried, too_many = (
                        (streams, too_many) if p95[streams] < 1 else (carried, streams)
                    )
        tried = ", ".join(f"{streams}: {p95[streams]:.2f} s" for streams in sorted(p95))
        note = f"{what}; the broker and the clients share the cores. p95 by streams: {tried}"
        title = "50-token-a-second streams, p95 hold under 1 s"
        return [Row(title, "", carried, None, "streams", "at least 20", note)]

    return on_a_broker(search)


async def _holds(client: GateClient, answers: Iterator[Answer], streams: int) -> list[float]:
    holds, until = [], time.monotonic() + _SPREAD_SECONDS + SECONDS

    async def write(text: str, sent_at: list[float]) -> AsyncIterator[str]:
        began = time.monotonic()
        for place, token in enumerate(tokens(text, TOKEN_CHARACTERS)):
            await asyncio.sleep(began + place / TOKENS_A_SECOND - time.monotonic())
            sent_at.append(time.monotonic())
            yield token

    async def stream(place: int) -> None:
        await asyncio.sleep(place * _SPREAD_SECONDS / streams)
        while time.monotonic() < until:
            answer, sent_at = next(answers), list[float]()
            chunks = write(answer.text, sent_at)
            async for event in client.stream(
                chunks, question=answer.question, sources=answer.sources
            ):
                if event.type == "segment":
                    holds.append(time.monotonic() - sent_at[(event.end - 1) // TOKEN_CHARACTERS])
                elif "expired" in event.codes:
                    holds.append(float("inf"))

    await asyncio.gather(*map(stream, range(streams)))
    return holds


if __name__ == "__main__":
    if paths := [Path(name) for name in sys.argv[1:]]:
        real = [record.value for record in read_answers(paths, sys.exit)]
        random.Random(0).shuffle(real)
        print(table(streams_carried(cycle(real), ", ".join(path.name for path in paths))))
    else:
        print(table(measure()))
