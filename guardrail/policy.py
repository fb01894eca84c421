"""From judged claims to an action. Pure rules; the mode plays no part in them.

a critical claim                  on_critical: block, redact or flag
a high-risk claim                 flags
a citation that leads nowhere     flags
a segment that was not judged     on_judge_error: block or flag
claims, and nothing to check by   blocks
a low score                       flags or blocks, judged over the whole answer
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from guardrail.scoring import Tally
from guardrail.settings import Policy
from guardrail.verdict import Action, Citation, Claim, Code, Reason, SegmentAction

_SEVERITY: tuple[SegmentAction, ...] = ("pass", "flag", "redact", "block")


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the judge made of one segment."""

    claims: tuple[Claim, ...] = ()
    citations: tuple[Citation, ...] = ()
    skipped: bool = False  # uncited, and the operator chose `uncited: skip`
    failure: tuple[Code, str] | None = None
    no_sources: str = ""  # why there was nothing to check the claims against


@dataclass(slots=True)
class Ruling:
    action: SegmentAction = "pass"
    reasons: list[Reason] = field(default_factory=list)

    def add(self, action: SegmentAction, code: Code, message: str, segment: int | None) -> None:
        self.action = gravest((self.action, action))
        self.reasons.append(Reason(code=code, segment=segment, message=message))


def gravest(actions: Iterable[SegmentAction]) -> SegmentAction:
    return max(actions, key=_SEVERITY.index, default="pass")


def for_answer(action: SegmentAction) -> Action:
    return "flag" if action == "redact" else action


def is_critical(claim: Claim, policy: Policy) -> bool:
    return not claim.supported and claim.harm >= policy.critical_harm


def rule_on_segment(index: int, judgement: Judgement, policy: Policy) -> Ruling:
    ruling = Ruling()
    if judgement.failure:
        ruling.add(policy.on_judge_error, *judgement.failure, index)
    unsupported = [claim for claim in judgement.claims if not claim.supported]
    if judgement.no_sources and unsupported:
        ruling.add("block", "no_sources", judgement.no_sources, index)
    for claim in unsupported:
        message = f"harm {claim.harm:.1f}, “{claim.text}”: {claim.explanation}"
        if is_critical(claim, policy):
            ruling.add(policy.on_critical, "critical_claim", message, index)
        elif claim.harm >= policy.flag_harm:
            ruling.add("flag", "high_risk_claim", message, index)
    for citation in judgement.citations:
        if citation.match == "missing":
            ruling.add("flag", "missing_citation", citation.problem, index)
    return ruling


def rule_on_score(tally: Tally, policy: Policy) -> Ruling:
    ruling, score = Ruling(), tally.score
    if score < policy.block_below and tally.worst_unsupported_harm >= policy.minor_harm:
        ruling.add("block", "low_score", f"the score, {score}, is under {policy.block_below}", None)
    elif score < (threshold := max(policy.flag_below, policy.block_below)):
        ruling.add("flag", "low_score", f"the score, {score}, is under {threshold}", None)
    return ruling
