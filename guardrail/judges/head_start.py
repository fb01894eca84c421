"""Decomposes a sentence while the generator is still writing its quote.

The decomposer never sees a quote, and a quote takes about as long to write as an LLM takes to
reply. So the gate guesses that the sentence ends there. The early claims are used only if the
real segment reads exactly as the guess did: a wrong guess costs a call, and changes no verdict.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from guardrail.answer import Preamble
from guardrail.judges.panel import Panel
from guardrail.judges.protocols import Ledger, Reading
from guardrail.judges.readable import assertions
from guardrail.policy import Judgement
from guardrail.text.outline import Context
from guardrail.text.segmenter import Segment

_MOST_SENTENCES = 4  # the panel cuts a long segment into parts, which no guess would match
_YIELD_SECONDS = 0.5  # where calls queue, a guess goes behind what is certain


class HeadStartCase:
    def __init__(self, panel: Panel, preamble: Preamble) -> None:
        self._decomposer, self._question = panel.decomposer, preamble.question
        self._case = replace(panel, decomposer=self).open_case(preamble)
        self._guesses: dict[int, tuple[Reading, asyncio.Task[Sequence[str] | None]]] = {}

    @property
    def ledger(self) -> Ledger:
        return self._case.ledger

    def prepare(self, segment: Segment, context: Context) -> asyncio.Task[object] | None:
        said = tuple(assertions(segment, context, self._question))
        if not 0 < len(said) <= _MOST_SENTENCES:
            return None
        due = time.monotonic() + _YIELD_SECONDS
        reading = Reading(self._question, said, segment.block, context, self.ledger, due)
        task = asyncio.create_task(self._try(reading))
        self._guesses[segment.index] = reading, task
        return task

    async def judge(self, segment: Segment, context: Context) -> Judgement:
        try:
            return await self._case.judge(segment, context)
        finally:
            if guess := self._guesses.pop(segment.index, None):
                guess[1].cancel()

    async def decompose(self, reading: Reading) -> Sequence[str]:
        same = (
            t for guess, t in self._guesses.values() if replace(guess, due=reading.due) == reading
        )
        if (task := next(same, None)) and (claims := await task) is not None:
            return claims
        return await self._decomposer.decompose(reading)

    async def _try(self, reading: Reading) -> Sequence[str] | None:
        try:
            return await self._decomposer.decompose(reading)
        except Exception:
            return None  # the real segment will ask again, and its failure is the one that counts
