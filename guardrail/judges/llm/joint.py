"""The paper's ablation in which one prompt gives both support and harm."""

import asyncio
from collections.abc import Sequence

from guardrail.facts.check import Statement
from guardrail.judges.llm.asker import Asker
from guardrail.judges.llm.replies import Expected, Judgements, VerifiedAndRated
from guardrail.judges.llm.stages import mean_harms, supports, with_evidence
from guardrail.judges.protocols import Grounded, Reading, Support

_Outcome = tuple[list[Support], dict[Statement, float]]


class Joint:
    """Verifier and rater in one. The panel starts the two together, and they share a call."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._calls: dict[int, asyncio.Task[_Outcome]] = {}

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        call = self._calls[id(reading)] = asyncio.create_task(self._ask(reading, claims))
        try:
            return (await call)[0]
        finally:
            del self._calls[id(reading)]

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> list[float]:
        await asyncio.sleep(0)  # lets `verify` begin, whichever was started first
        call = self._calls.get(id(reading))
        harms = (await call)[1] if call else {}
        # A claim with no evidence never reaches the verifier.
        if unrated := [Grounded(claim, ()) for claim in claims if claim not in harms]:
            harms |= (await self._ask(reading, unrated))[1]
        return [harms[claim] for claim in claims]

    async def _ask(self, reading: Reading, claims: Sequence[Grounded]) -> _Outcome:
        expected = Expected(Judgements[VerifiedAndRated], len(claims))
        replies = await self._asker.sample(reading, with_evidence(reading, claims), expected)
        samples = [reply.judgements for reply in replies]
        statements = (claim.statement for claim in claims)
        return supports(claims, samples), dict(zip(statements, mean_harms(samples), strict=True))
