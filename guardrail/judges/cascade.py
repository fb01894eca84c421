"""The local judge settles what it is sure of. The LLM gets the doubtful, the dangerous, and
languages that the local judge does not know. A claim that is sent up is the LLM's to decide.
"""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from guardrail.errors import JudgeError
from guardrail.facts.check import Statement
from guardrail.judges.protocols import Grounded, Reading, Support
from guardrail.judges.stages import Stages
from guardrail.settings.judge import JudgeSettings

_T = TypeVar("_T")


@dataclass(frozen=True)
class Cascade:
    local: Stages
    llm: Stages
    settings: JudgeSettings

    async def decompose(self, reading: Reading) -> Sequence[str]:
        claims = await _if_known(self.local.decompose(reading))
        return await self.llm.decompose(reading) if claims is None else claims

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> Sequence[float]:
        harms = await _if_known(self.local.rate(reading, claims))
        return await self.llm.rate(reading, claims) if harms is None else harms

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> Sequence[Support]:
        settled = await _if_known(self._settle(reading, claims)) or {}
        if rest := [claim for claim in claims if claim not in settled]:
            settled |= zip(rest, await self.llm.verify(reading, rest), strict=True)
        return [settled[claim] for claim in claims]

    async def _settle(
        self, reading: Reading, claims: Sequence[Grounded]
    ) -> dict[Grounded, Support]:
        rules = self.settings
        claims = [claim for claim in claims if not claim.statement.high_stakes]
        harms = await self.local.rate(reading, [claim.statement for claim in claims])
        mild = [c for c, harm in zip(claims, harms, strict=True) if harm < rules.dangerous_harm]
        supports = await self.local.verify(reading, mild) if mild else []
        return {
            claim: support
            for claim, support in zip(mild, supports, strict=True)
            if not rules.doubtful_from <= support.probability <= rules.doubtful_to
        }


async def _if_known(work: Awaitable[_T]) -> _T | None:
    """None for a language that the local judge does not know."""
    try:
        return await work
    except JudgeError as error:
        if error.kind != "unsupported_language":
            raise
        return None
