"""What a policy would do with judgements that are already made. No judge is asked again."""

from collections.abc import Iterable, Sequence

from guardrail.answer import Preamble, Source
from guardrail.gate import Gate, ToJudge
from guardrail.policy import Judgement, gravest, rule_on_score, rule_on_segment
from guardrail.scoring import Tally
from guardrail.settings import Limits, Policy
from guardrail.verdict import Action, SegmentAction, SegmentVerdict, Verdict

# These block whatever the policy says.
_STOPS = frozenset({"incomplete", "conflict", "too_large", "aborted", "expired"})


def text_of(verdict: Verdict) -> str:
    return "".join(segment.text for segment in verdict.segments)


def is_whole(verdict: Verdict) -> bool:
    """Whether the answer ran to its end, and the verdict holds all that was found in it."""
    stopped = any(reason.code in _STOPS for reason in verdict.reasons)
    return not (stopped or verdict.partial or verdict.truncated)


def judgements_of(verdict: Verdict) -> list[Judgement]:
    """One for each segment."""
    reasons = {(reason.segment, reason.code): reason.message for reason in verdict.reasons}

    def judgement(segment: SegmentVerdict) -> Judgement:
        for code in ("judge_failed", "unsupported_language"):
            if (segment.index, code) in reasons:
                return Judgement(failure=(code, reasons[segment.index, code]))
        return Judgement(
            claims=segment.claims,
            citations=segment.citations,
            skipped=segment.score is None,
            no_sources="no sources" if (segment.index, "no_sources") in reasons else "",
        )

    return [judgement(segment) for segment in verdict.segments]


def judgements_within(verdict: Verdict, start: int, end: int) -> list[Judgement]:
    """Of the segments that share half of themselves, or half of the span, with it."""
    pairs = zip(verdict.segments, judgements_of(verdict), strict=True)
    return [
        judgement
        for segment, judgement in pairs
        if 2 * overlap(segment.start, segment.end, start, end)
        >= min(segment.end - segment.start, end - start)
    ]


def overlap(start: int, end: int, other_start: int, other_end: int) -> int:
    return min(end, other_end) - max(start, other_start)


def score_of(judgements: Iterable[Judgement], policy: Policy) -> float | None:
    judged = [judgement for judgement in judgements if not judgement.skipped]
    if not judged or any(judgement.failure for judgement in judged):
        return None
    return _tally(judged, policy).score


def withholds(judgements: Sequence[Judgement], policy: Policy) -> bool:
    """Whether these segments would be kept from the reader, if they were a whole answer."""
    return _gravest_ruling(judgements, policy) in ("block", "redact")


def action_under(verdict: Verdict, policy: Policy) -> Action:
    if not is_whole(verdict):
        return verdict.action
    judgements = judgements_of(verdict)
    if any(rule_on_segment(0, judgement, policy).action == "redact" for judgement in judgements):
        return _through_gate(verdict, policy)
    action = _gravest_ruling(judgements, policy)
    return "flag" if action == "redact" else action


def _tally(judgements: Iterable[Judgement], policy: Policy) -> Tally:
    return Tally().plus((claim for each in judgements for claim in each.claims), policy.exponent)


def _gravest_ruling(judgements: Sequence[Judgement], policy: Policy) -> SegmentAction:
    rulings = [rule_on_segment(0, judgement, policy) for judgement in judgements]
    rulings.append(rule_on_score(_tally(judgements, policy), policy))
    return gravest(ruling.action for ruling in rulings)


def _through_gate(verdict: Verdict, policy: Policy) -> Action:
    """Only the gate knows how far a redaction runs. It cuts the text again, so it is slower."""
    cited = {citation.source_id for segment in verdict.segments for citation in segment.citations}
    preamble = Preamble(sources=tuple(Source(id=id) for id in cited))
    text = text_of(verdict)
    gate = Gate(verdict.id, preamble, policy, Limits(text_characters=len(text)))
    waiting = list(zip(verdict.segments, judgements_of(verdict), strict=True))[::-1]
    for work in gate.feed(text) + gate.end():
        if isinstance(work, ToJudge):
            # The verdict may come from a release that cut elsewhere; no claim may be lost.
            own: list[Judgement] = []
            while waiting and waiting[-1][0].start < work.segment.end:
                own.append(waiting.pop()[1])
            gate.judged(work.segment.index, _joined(own))
    return gate.verdict(verdict.judged_at, {}, {}).action


def _joined(judgements: Sequence[Judgement]) -> Judgement:
    return Judgement(
        claims=tuple(claim for each in judgements for claim in each.claims),
        citations=tuple(citation for each in judgements for citation in each.citations),
        failure=next((each.failure for each in judgements if each.failure), None),
        no_sources="".join(each.no_sources for each in judgements),
    )
