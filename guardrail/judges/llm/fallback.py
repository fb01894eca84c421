"""Where the LLM fails, the local judge takes over. The verdict and the metrics say so."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from guardrail import metrics
from guardrail.errors import JudgeError
from guardrail.facts.check import Statement
from guardrail.judges.llm.asker import credit
from guardrail.judges.protocols import Grounded, Reading, Stage, Support
from guardrail.judges.stages import Stages

_log = logging.getLogger(__name__)
_T = TypeVar("_T")


@dataclass(frozen=True)
class WithFallback:
    llm: Stages
    local: Stages
    local_names: Mapping[str, str]

    async def decompose(self, reading: Reading) -> Sequence[str]:
        claims, _ = await self._either("decompose", reading, lambda s: s.decompose(reading))
        return claims

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> Sequence[Support]:
        supports, fell = await self._either("verify", reading, lambda s: s.verify(reading, claims))
        if not fell:
            return supports
        return [replace(s, explanation=f"{s.explanation} (local fallback)") for s in supports]

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> Sequence[float]:
        harms, _ = await self._either("harm", reading, lambda s: s.rate(reading, claims))
        return harms

    async def _either(
        self, stage: Stage, reading: Reading, work: Callable[[Stages], Awaitable[_T]]
    ) -> tuple[_T, bool]:
        try:
            return await work(self.llm), False
        except JudgeError as error:
            failure = error
        try:
            result = await work(self.local)
        except JudgeError as error:
            raise JudgeError(failure.kind, f"{failure}; the fallback failed too: {error}") from None
        metrics.JUDGE_ERRORS.labels(failure.kind).inc()
        if failure.kind != "circuit_open":  # its cause is in the log already
            _log.warning("the local judge took over: %s", failure)
        credit(reading.ledger, stage, f"fallback to local {self.local_names[stage]}")
        credit(reading.ledger, stage, f"the LLM failed: {failure.kind}")
        return result, True
