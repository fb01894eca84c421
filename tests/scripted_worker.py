"""A worker with a scripted judge, as a process: `python -m tests.scripted_worker --port N`.

Settings come from GUARDRAIL_ variables.
"""

import argparse
import asyncio
import dataclasses
import random
from pathlib import Path

from guardrail.engine import Engine
from guardrail.errors import JudgeError
from guardrail.policy import Judgement
from guardrail.settings import Settings
from streams.kafka.worker.process import serve
from streams.logs import log_as_json
from tests.scripted_judge import ScriptedJudge, judge_by_words


class TroubledJudge(ScriptedJudge):
    """FICKLE in a segment is supported or critical, as chance has it each time it is asked."""

    def __init__(self, delay=0.0, slots=None, away=None, journal=None):
        super().__init__(delay=delay)
        self.slots, self.away = asyncio.Semaphore(slots or 10**9), away
        self.journal = journal.open("ab", buffering=0) if journal else None

    async def judge(self, segment, context):
        if self.away and self.away.exists():
            await asyncio.sleep(2)
            raise JudgeError("timeout", "the scripted judge is away")
        async with self.slots:
            await asyncio.sleep(self.delay)
        if "FICKLE" in segment.text and random.random() < 0.5:
            segment = dataclasses.replace(segment, text=f"{segment.text} CRITICAL")
        claims = judge_by_words(segment).claims
        if "WORDY" in segment.text:
            claims = (claims[0].model_copy(update={"explanation": "why " * 300_000}),)
        if self.journal and claims and (claims[0].supported or claims[0].harm < 5):
            self.journal.write(f"{segment.text}\n".encode())
        return Judgement(claims=claims)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--delay", type=float, help="seconds for each segment")
    parser.add_argument("--slots", type=int, help="how many segments are judged at a time")
    parser.add_argument("--away", type=Path, help="the judge fails while this file exists")
    parser.add_argument("--journal", type=Path, help="where to note all text judged fit to leave")
    parser.add_argument("--alter", action="append", default=[], help="see tests/chaos/builds.py")
    given = parser.parse_args()
    for name in given.alter:
        from tests.chaos import builds

        getattr(builds, name)()
    log_as_json()
    judge = (
        TroubledJudge(given.delay, given.slots, given.away, given.journal)
        if given.delay
        else ScriptedJudge()
    )
    asyncio.run(serve(Engine(Settings.load(), judge), "127.0.0.1", given.port))


if __name__ == "__main__":
    main()
