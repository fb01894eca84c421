"""Sends answers through a real broker and worker, and compares with `guardrail check --json`.

    python -m benchmarks.kafka_parity ANSWERS.jsonl... [--checked VERDICTS.jsonl] [--out FILE]

Deltas have 1 to 20 characters, and 20 answers are open at a time. It exits 1 on any difference.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.kafka_rig import fresh_rig
from deploy.kafka.broker import Broker
from deploy.kafka.demo import GUARDRAIL
from guardrail import Answer
from guardrail.records import read_answers
from streams import GateClient
from tests.kafka_wire import read_topic

AT_A_TIME = 20
Json = dict[str, Any]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--checked", type=Path, help="`check --json` of the same files, in order")
    parser.add_argument("--out", type=Path, help="where to save the worker's verdicts")
    given = parser.parse_args()
    answers = [record.value for record in read_answers(given.files, sys.exit)]
    if given.checked:
        lines = given.checked.read_bytes()
    else:
        command = [*GUARDRAIL, "check", "--json", *map(str, given.files)]
        lines = subprocess.run(command, stdout=subprocess.PIPE).stdout
    if len(checked := list(map(json.loads, lines.splitlines()))) != len(answers):
        sys.exit(f"error: {len(answers)} answers, but {len(checked)} verdicts of `check`")
    with Broker() as broker:
        gated, verdicts, peak = asyncio.run(_through_kafka(broker, answers))
    counts: Counter[str] = Counter()
    with (given.out or Path(os.devnull)).open("w", encoding="utf-8") as out:
        for place, (answer, expected) in enumerate(zip(answers, checked, strict=True)):
            for verdict in verdicts[place][:1]:
                counts[verdict["action"]] += 1
                print(json.dumps(verdict | {"id": expected["id"]}), file=out)
            for fault in _faults(answer, expected, verdicts[place], gated[place]):
                counts[fault.partition(":")[0]] += 1
                print(f"{expected['id']}: {fault}", file=sys.stderr)
    print(f"{len(answers)} answers; the worker's peak memory was {peak:,.0f} MB.")
    for action in ("pass", "flag", "block"):
        print(f"  {action:6} {counts[action]:4}  {counts[action] / len(answers):.1%}")
    faults = ("not one verdict", "differs from check", "withheld text on the gated topic")
    print(*(f"{fault}: {counts[fault]}" for fault in faults), sep="\n")
    return int(any(counts[fault] for fault in faults))


def _faults(
    answer: Answer, checked: Json, verdicts: list[Json], gated: list[Json]
) -> Iterator[str]:
    if len(verdicts) != 1:
        yield f"not one verdict: {len(verdicts)}"
        return
    (verdict,) = verdicts
    if fields := [f for f in checked if f not in ("id", "judged_at") and checked[f] != verdict[f]]:
        yield f"differs from check: {', '.join(fields)}"
    allowed = checked["released_text"]
    rest = json.dumps([{**event, "text": ""} for event in gated], ensure_ascii=False)
    withheld = [s["text"].strip() for s in checked["segments"] if s["end"] > len(allowed)]
    leaked = any(len(text) > 20 and text[:20] in rest for text in withheld)
    if leaked or "".join(event.get("text", "") for event in gated) != allowed:
        yield f"withheld text on the gated topic: {len(allowed)} of {len(answer.text)} may leave"


async def _through_kafka(
    broker: Broker, answers: Sequence[Answer]
) -> tuple[dict[int, list[Json]], dict[int, list[Json]], float]:
    slots, began = asyncio.Semaphore(AT_A_TIME), time.monotonic()

    async def deltas(text: str, chance: random.Random) -> AsyncIterator[str]:
        at = 0
        while at < len(text):
            yield text[at : (at := at + chance.randint(1, 20))]
            await asyncio.sleep(0.005)

    async def send(place: int, answer: Answer) -> None:
        async with slots:
            chunks = deltas(answer.text, random.Random(place))
            async for _ in client._stream_as(str(place), answer, chunks, lambda _: None, False):
                pass
        if place % 25 == 24:
            print(f"answer {place + 1}: {time.monotonic() - began:.0f} s", file=sys.stderr)

    async with fresh_rig(broker, 4) as rig:
        with rig.process([*GUARDRAIL, "worker"]) as worker:
            async with GateClient(settings=rig.settings, timeout=600) as client:
                await asyncio.gather(*(send(place, answer) for place, answer in enumerate(answers)))
            worker.process.terminate()
            _, _, usage = await asyncio.to_thread(os.wait4, worker.process.pid, 0)
        gated, verdicts = defaultdict(list), defaultdict(list)
        for values, topic in ((gated, rig.topics.gated), (verdicts, rig.topics.verdicts)):
            for record in await read_topic(rig.kafka, topic):
                values[int(record.key)].append(json.loads(record.value))
    return gated, verdicts, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


if __name__ == "__main__":
    sys.exit(main())
