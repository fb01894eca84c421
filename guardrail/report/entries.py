"""A verdict, with what a reviewer needs beside it: who saw what, and where the score went."""

from collections.abc import Iterable, Iterator
from typing import Any

from rapidfuzz import fuzz, utils

from guardrail.report.differences import Marks, differences
from guardrail.settings import Policy
from guardrail.verdict import Claim, Verdict

Entry = dict[str, Any]

_GRAVITY = {"pass": 0, "flag": 1, "block": 2}


def by_risk(verdicts: Iterable[Verdict]) -> list[Entry]:
    """Critical claims that a reader saw, then blocks, flags and passes, the worst harm first."""
    return sorted(map(entry, verdicts), key=lambda made: made["risk"], reverse=True)


def entry(verdict: Verdict) -> Entry:
    made = verdict.model_dump(mode="json", exclude={"released_text"})
    exponent = _applied(verdict, "exponent", 0, 20)
    claims = [claim for segment in verdict.segments for claim in segment.claims]
    unsupported = [claim for claim in claims if not claim.supported]
    lost = sum(claim.harm**exponent for claim in unsupported)
    worst_shown = 0.0
    for segment, shown, dumped in zip(
        verdict.segments, _shown(verdict), made["segments"], strict=True
    ):
        dumped["shown"] = shown
        for claim, fields in zip(segment.claims, dumped["claims"], strict=True):
            fields["loss"] = 0 if claim.supported else claim.harm**exponent / lost
            fields["marks"] = marks = differences(claim)
            fields["closest"] = _closest(claim, marks)
            if shown and not claim.supported:
                worst_shown = max(worst_shown, claim.harm)
    made["worst_harm"] = max((claim.harm for claim in unsupported), default=0)
    made["escaped"] = worst_shown >= _applied(verdict, "critical_harm", 1, 5)
    shortfall = 1 if verdict.score is None else 1 - verdict.score
    made["risk"] = [int(made["escaped"]), _GRAVITY[verdict.action], made["worst_harm"], shortfall]
    return made


def _closest(claim: Claim, marks: Marks) -> int:
    """The place of the passage to show first: one with a highlight, or the most like the claim."""

    def likeness(place: int) -> tuple[bool, float]:
        passage = claim.evidence[place].text
        shared = fuzz.token_set_ratio(claim.text, passage, processor=utils.default_process)
        return bool(marks[place + 1]), shared

    return max(range(len(claim.evidence)), key=likeness, default=0)


def _applied(verdict: Verdict, name: str, least: float, most: float) -> float:
    """The setting that this verdict was made under, which need not be today's."""
    value = verdict.policy.get(name)
    if isinstance(value, int | float) and least <= value <= most:
        return value
    return float(Policy.model_fields[name].default)


def _shown(verdict: Verdict) -> Iterator[bool]:
    """For each segment, whether the reader got it. A sound one is withheld too, after a block."""
    if verdict.mode == "shadow" or verdict.action != "block":
        yield from (verdict.mode == "shadow" or s.action != "redact" for s in verdict.segments)
        return
    released, position, after_notice, stopped = verdict.released_text, 0, False, False
    notice = str(verdict.policy.get("redaction_notice", Policy().redaction_notice))
    for segment in verdict.segments:
        if segment.action == "redact" and not stopped:
            after_notice = True
            yield False
            continue
        while after_notice and not released.startswith(segment.text, position):
            if notice and released.startswith(notice, position):
                position += len(notice)
            elif released[position : position + 1].isspace():
                position += 1
            else:
                break
        after_notice = False
        stopped = stopped or not (segment.text and released.startswith(segment.text, position))
        position += len(segment.text)
        yield not stopped
