"""Lets the fact check stand over a verifier. It takes support away, and never gives any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from guardrail.facts.check import check_facts
from guardrail.judges.protocols import Grounded, Reading, Support, Verifier


@dataclass(frozen=True)
class Vetoed:
    verifier: Verifier

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        supports = await self.verifier.verify(reading, claims)
        return [_checked(*pair) for pair in zip(claims, supports, strict=True)]


def _checked(claim: Grounded, support: Support) -> Support:
    if not support.supported:
        return support
    veto = check_facts(claim.statement, claim.cited).veto
    if claim.elsewhere and (not veto.contradicted if veto else not claim.cited):
        veto = check_facts(claim.statement, claim.cited + claim.elsewhere).veto
        support = replace(support, finding="supported_elsewhere")
    if not veto:
        return support
    return Support(
        probability=0,
        finding="contradicted" if veto.contradicted else "not_found",
        evidence=(veto.passage,) if veto.passage else support.evidence,
        explanation=f"{veto.explanation} (the fact check overruled the LLM)",
    )
