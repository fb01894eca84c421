"""Lays the judge beside the experts, by claim, by segment and by answer. None means not known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from guardrail.evaluation.examples import Example
from guardrail.evaluation.experts import CRITICAL_HARM, EXPONENT, Experts
from guardrail.evaluation.judging import Outcome
from guardrail.evaluation.replay import (
    is_whole,
    judgements_of,
    judgements_within,
    score_of,
    withholds,
)
from guardrail.policy import Judgement, is_critical
from guardrail.settings import Settings
from guardrail.verdict import Claim


@dataclass(frozen=True, slots=True)
class ClaimRow:
    example: Example
    settings: Settings
    expert_support: float | None  # the share of raters
    expert_harm: float | None
    fitted_harm: float | None
    judged: Claim | None

    @property
    def expert_supported(self) -> bool | None:
        """By majority. A tie is neither."""
        share = self.expert_support
        return None if share is None or share == 0.5 else share > 0.5

    @property
    def expert_critical(self) -> bool | None:
        if self.expert_supported is False:
            return None if self.expert_harm is None else self.expert_harm >= CRITICAL_HARM
        return None if self.expert_supported is None else False

    @property
    def probability(self) -> float | None:
        return self.judged.support if self.judged else None

    @property
    def supported(self) -> bool | None:
        return self.judged.supported if self.judged else None

    @property
    def harm(self) -> float | None:
        return self.judged.harm if self.judged else None

    @property
    def critical(self) -> bool | None:
        return is_critical(self.judged, self.settings.policy) if self.judged else None


@dataclass(frozen=True, slots=True)
class TextRow:
    """A segment, or a whole answer."""

    example: Example
    settings: Settings
    claims: Sequence[ClaimRow]
    raw: Sequence[Judgement] | None  # from its text, through the judge's own decomposer

    @property
    def has_critical(self) -> bool:
        return any(claim.expert_critical for claim in self.claims)

    @property
    def sound(self) -> bool:
        return bool(self.claims) and all(claim.expert_supported for claim in self.claims)

    @property
    def has_unsupported(self) -> bool:
        return any(claim.expert_supported is False for claim in self.claims)

    @property
    def unanimously_sound(self) -> bool:
        return self.sound and all(claim.expert_support == 1 for claim in self.claims)

    @property
    def expert_score(self) -> float | None:
        # A tie between raters counts half.
        votes = ((c.expert_supported, c.expert_support, c.expert_harm) for c in self.claims)
        return weighed(((s if v is None else v, harm) for v, s, harm in votes), EXPONENT)

    @property
    def expert_score_by_share(self) -> float | None:
        return weighed(((c.expert_support, c.expert_harm) for c in self.claims), EXPONENT)

    @property
    def claims_score(self) -> float | None:
        return weighed(((c.supported, c.harm) for c in self.claims), self.settings.policy.exponent)

    @property
    def claims_withheld(self) -> bool | None:
        judged = tuple(claim.judged for claim in self.claims if claim.judged)
        if len(judged) < len(self.claims):
            return None
        return withholds([Judgement(judged)], self.settings.policy)

    @property
    def raw_score(self) -> float | None:
        return None if self.raw is None else score_of(self.raw, self.settings.policy)

    @property
    def raw_withheld(self) -> bool | None:
        return None if self.raw is None else withholds(self.raw, self.settings.policy)


@dataclass(frozen=True, slots=True)
class Comparison:
    claims: list[ClaimRow]
    segments: list[TextRow]
    answers: list[TextRow]


def weighed(claims: Iterable[tuple[float | None, float | None]], exponent: float) -> float | None:
    """The score, from each claim's support and harm. Unlike the gate's, support may be a share."""
    supported = total = 0.0
    for support, harm in claims:
        if support is None or harm is None:
            return None
        supported += support * harm**exponent
        total += harm**exponent
    return round(supported / total, 4) if total else None


def compare(outcomes: Iterable[Outcome], experts: Experts) -> Comparison:
    comparison = Comparison([], [], [])
    for outcome in outcomes:
        example, settings = outcome.example, outcome.settings
        claims = [
            ClaimRow(
                example,
                settings,
                rated.support if example.verifiable else None,
                experts.harm(rated),
                experts.fitted_harm(rated) if rated.published_harm else None,
                judged,
            )
            for rated, judged in zip(example.claims, outcome.claims, strict=True)
        ]
        comparison.claims.extend(claims)
        if not example.verifiable:
            continue
        verdict = outcome.verdict if outcome.verdict and is_judged(outcome) else None
        in_order = iter(claims)
        for rated_segment in example.segments:
            span = rated_segment.start, rated_segment.end
            raw = judgements_within(verdict, *span) if verdict else None
            own = list(islice(in_order, len(rated_segment.claims)))
            comparison.segments.append(TextRow(example, settings, own, raw))
        whole = judgements_of(verdict) if verdict else None
        comparison.answers.append(TextRow(example, settings, claims, whole))
    return comparison


def is_judged(outcome: Outcome) -> bool:
    """An outage says nothing of the judge: its blocks must not count as critical claims caught."""
    verdict = outcome.verdict
    if verdict is None or not is_whole(verdict):
        return False
    return all(reason.code != "judge_failed" for reason in verdict.reasons)
