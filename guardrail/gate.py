"""The gate: a state machine for one answer, with no I/O, clock or asyncio.

Text and judgements go in, in any order. Segments to judge, events for the reader and alerts come
out. Its laws, each a property test in tests/guardrail/test_gate_laws.py:

1. Segments tile the answer.
2. Judgements apply in segment order, whenever they return. Chunking and timing change nothing;
   action, score, reasons and claims do not depend on the mode.
3. Text leaves in order, and only once judged. The named exceptions are `shadow`,
   `on_judge_error: flag` and `uncited: skip`.
4. The segments of one sentence leave together or not at all. The unfinished tail of an aborted
   answer never leaves. A redaction runs to the end of its paragraph; if nothing is left, the
   answer is blocked.
5. In `stream`, the longest judged prefix that the policy would not block as a whole answer
   leaves. A critical claim blocks when it is reached; a low score waits for later claims.
6. After a block nothing more leaves. Judging goes on, so that the verdict is whole.
7. Every answer ends in exactly one `done`.
8. Work is linear in the text.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from guardrail._version import __version__
from guardrail.answer import Preamble, pool, source_size
from guardrail.events import ReaderEvent
from guardrail.outlet import BEFORE_REPLAY, Outlet
from guardrail.policy import (
    Judgement,
    Ruling,
    for_answer,
    gravest,
    is_critical,
    rule_on_score,
    rule_on_segment,
)
from guardrail.scoring import Tally
from guardrail.settings import Limits, Policy
from guardrail.text.outline import Context, Outline
from guardrail.text.segmenter import Segment, Segmenter
from guardrail.text.sentences import is_rule
from guardrail.verdict import Alert, Claim, Code, SegmentAction, SegmentVerdict, Tokens, Verdict


@dataclass(frozen=True, slots=True)
class ToJudge:
    segment: Segment
    context: Context


Output = ToJudge | ReaderEvent | Alert


class Gate:
    def __init__(
        self,
        answer_id: str,
        preamble: Preamble,
        policy: Policy,
        limits: Limits,
        published: Iterable[ReaderEvent] = (),
    ) -> None:
        """`published` is what the reader already got, where an answer is replayed."""
        self._id, self._preamble, self._policy, self._limits = answer_id, preamble, policy, limits
        self._shadow = policy.mode == "shadow"
        self._outlet = Outlet(answer_id, policy, published)
        self._segmenter = Segmenter(pool(preamble.sources))
        self._outline = Outline()
        self._outputs: list[Output] = []
        self._size = 0
        self._text_is_over = self._partial = self._refused = False
        self.finished = False

        self._segments: list[Segment] = []
        self._judgements: dict[int, Judgement] = {}
        # Four marks move along the segments, each behind the one before.
        self._asked = 0  # sent to the judge
        self._applied = 0  # judged, and ruled on
        self._settled = 0  # in a sentence that is whole
        self._released = 0

        self._actions: list[SegmentAction] = []
        self._ruling = Ruling()
        self._stop = Ruling()  # why the text ended early
        self._all_claims = Tally()
        self._counted_claims = Tally()  # without those redacted
        self._redacting = self._redacted = self._something_left = False
        self._judge_failed = self._any_judged = False

    def feed(self, text: str) -> list[Output]:
        """More of the answer."""
        if self._text_is_over:
            if self._shadow:
                self._outputs += self._outlet.pass_through(text)
            return self._take()
        if not text:
            return []
        self._size += len(text)
        if refusal := self._past_limits(first=self._size == len(text)):
            self._refused = True
            return self.give_up("too_large", refusal) + self.feed(text)
        self._add(self._segmenter.feed(text))
        return self._take()

    def end(self) -> list[Output]:
        """The answer is whole."""
        if not self._text_is_over:
            self._end_text(judge_tail=True)
            if not any(segment.text.strip() for segment in self._segments):
                self._stop.add("block", "incomplete", "the answer has no text", None)
        return self._after_text()

    def abort(self, code: Code, message: str) -> list[Output]:
        """The text ended early. Its whole sentences are still judged, then the answer blocks."""
        if not self._text_is_over:
            self._end_text(judge_tail=False)
            self._stop.add("block", code, message, None)
        return self._after_text(code)

    def abandon(self, code: Code, message: str) -> list[Output]:
        """Blocks now, without waiting for the judge."""
        return self.give_up(code, message) + self._after_text(code)

    def give_up(self, code: Code, message: str) -> list[Output]:
        """As `abandon`, but in shadow the text goes on passing until `end` or `abort`."""
        if not self.finished:
            if not self._text_is_over:
                self._end_text(judge_tail=False)
            self._stop.add("block", code, message, None)
            self._finish()
        return self._take()

    def cut_short(self) -> list[Output]:
        """After a block, the generator was stopped. What it wrote until then is still judged."""
        if not self._text_is_over:
            self._partial = True
            self._end_text(judge_tail=False)
            if self._ruling.action != "block":
                self._stop.add("block", "aborted", "the generator was stopped", None)
        return self._after_text()

    def judged(self, index: int, judgement: Judgement) -> list[Output]:
        if not self.finished and index < self._asked:
            self._judgements.setdefault(index, judgement)
            self._advance()
        return self._take()

    def draft(self) -> ToJudge | None:
        """A guess at the next segment, for a judge that can start early. It changes nothing."""
        segment = self._segmenter.draft()
        if segment is None or segment.index != self._asked or self._shadow or self._outlet.is_done:
            return None
        return ToJudge(segment, self._outline.peek(segment))

    def verdict(
        self, judged_at: datetime, judges: Mapping[str, str], tokens: Mapping[str, Tokens]
    ) -> Verdict:
        """Only once `finished`."""
        action, reasons = for_answer(self._ruling.action), self._ruling.reasons
        if not self._shadow:
            action, reasons = self._outlet.as_told(action, reasons)
        unjudged = self._refused or any(s.text.strip() for s in self._segments[self._applied :])
        return Verdict(
            id=self._id,
            question=self._preamble.question,
            mode=self._policy.mode,
            action=action,
            score=None if unjudged else self._score_so_far(),
            judged_at=judged_at,
            guardrail_version=__version__,
            policy=self._policy.model_dump(),
            reasons=tuple(reasons),
            released_text=self._outlet.released_text,
            metadata=self._preamble.metadata,
            judges=dict(judges),
            tokens=dict(tokens),
            segments=tuple(map(self._segment_verdict, self._segments)),
            partial=self._partial,
        )

    def _take(self) -> list[Output]:
        outputs, self._outputs = self._outputs, []
        return outputs

    def _past_limits(self, first: bool) -> str:
        sizes = [("text", self._size, "text_characters")]
        if first:
            sizes.append(("sources", source_size(self._preamble.sources), "source_characters"))
            sizes.append(("question", len(self._preamble.question), "question_characters"))
        for name, size, setting in sizes:
            if size > (limit := getattr(self._limits, setting)):
                return f"more than {limit:,} characters of {name}; raise limits.{setting}"
        return ""

    def _add(self, segments: list[Segment], judge: bool = True) -> None:
        for segment in segments:
            self._segments.append(segment)
            if self._shadow:
                self._outputs += self._outlet.release(segment, "pass")
            if not judge:
                continue
            # A segment that stops in mid-sentence waited for this one, to be read with it.
            if self._asked < segment.index:
                self._ask(following=segment)
            if segment.ends_sentence:
                self._ask(following=None)

    def _ask(self, following: Segment | None) -> None:
        segment = self._segments[self._asked]
        self._outputs.append(ToJudge(segment, self._outline.place(segment, following)))
        self._asked += 1

    def _end_text(self, judge_tail: bool) -> None:
        self._text_is_over = True
        self._add(self._segmenter.close(), judge=judge_tail)

    def _after_text(self, early: Code | None = None) -> list[Output]:
        if self._shadow:
            # That the generator failed is no judgement, and the reader must be able to tell.
            codes = ("aborted",) if early == "aborted" else ()
            self._outputs += self._outlet.done("pass", None, codes)
        self._advance()
        return self._take()

    def _advance(self) -> None:
        while not self.finished and self._applied in self._judgements:
            segment = self._segments[self._applied]
            self._apply(segment, self._judgements[segment.index])
            self._applied += 1
            if segment.ends_sentence:
                self._settle_sentence()
            if self._ruling.action == "block":
                self._tell_done()
            elif self._policy.mode == "stream" and self._rule_on_whole().action != "block":
                self._release()
        if not self.finished and self._text_is_over and self._applied == self._asked:
            self._finish()

    def _apply(self, segment: Segment, judgement: Judgement) -> None:
        ruling = rule_on_segment(segment.index, judgement, self._policy)
        self._actions.append(ruling.action)
        self._overrule(ruling)
        self._all_claims = self._all_claims.plus(judgement.claims, self._policy.exponent)
        self._judge_failed |= judgement.failure is not None
        self._any_judged |= not judgement.skipped and bool(segment.text.strip())
        for claim in judgement.claims:
            if is_critical(claim, self._policy):
                self._outputs.append(self._alert(segment, claim))

    def _overrule(self, ruling: Ruling) -> None:
        self._ruling.action = gravest((self._ruling.action, ruling.action))
        self._ruling.reasons += ruling.reasons

    def _settle_sentence(self) -> None:
        sentence = self._segments[self._settled : self._applied]
        self._redacting &= not sentence[0].opens_block
        self._redacting |= "redact" in self._actions[self._settled :]
        if not self._redacting and any(map(self._outlet.has_redacted, sentence)):
            self._redacting = True
            self._ruling.add("redact", "critical_claim", BEFORE_REPLAY, self._settled)
        for segment in sentence:
            if self._redacting:
                self._redacted = True
                self._actions[segment.index] = gravest((self._actions[segment.index], "redact"))
            else:
                claims = self._judgements[segment.index].claims
                self._counted_claims = self._counted_claims.plus(claims, self._policy.exponent)
                self._something_left |= segment.block != "header" and not is_rule(segment.text)
        self._settled = self._applied

    def _rule_on_whole(self) -> Ruling:
        """What the policy would add if the answer ended after the last whole sentence."""
        ruling = rule_on_score(self._counted_claims, self._policy)
        if self._redacted and not self._something_left:
            ruling.add("block", "critical_claim", "nothing is left after redaction", None)
        return ruling

    def _release(self) -> None:
        for segment in self._segments[self._released : self._settled]:
            self._outputs += self._outlet.release(segment, self._actions[segment.index])
        self._released = self._settled

    def _finish(self) -> None:
        self.finished = True
        self._overrule(self._stop)
        self._overrule(self._rule_on_whole())
        if self._ruling.action != "block" and not self._shadow:
            self._release()
        self._tell_done()

    def _tell_done(self) -> None:
        if not self._shadow and not self._outlet.is_done:
            codes = dict.fromkeys(reason.code for reason in self._ruling.reasons)
            action = for_answer(self._ruling.action)
            self._outputs += self._outlet.done(action, self._score_so_far(), tuple(codes))

    def _score_so_far(self) -> float | None:
        return self._all_claims.score if self._any_judged and not self._judge_failed else None

    def _alert(self, segment: Segment, claim: Claim) -> Alert:
        lets_through = self._policy.on_critical == "flag" and self._ruling.action != "block"
        identity = f"{self._id}\0{self._policy.mode}\0{claim.text}"
        return Alert(
            key=hashlib.sha256(identity.encode()).hexdigest()[:32],
            id=self._id,
            segment=segment.index,
            mode=self._policy.mode,
            released=self._shadow or lets_through or self._outlet.has_shown(segment),
            question=self._preamble.question,
            claim=claim.text,
            harm=claim.harm,
            finding=claim.finding,
            explanation=claim.explanation,
            evidence=claim.evidence,
            metadata=self._preamble.metadata,
        )

    def _segment_verdict(self, segment: Segment) -> SegmentVerdict:
        applied = segment.index < self._applied
        judgement = self._judgements[segment.index] if applied else Judgement(skipped=True)
        scored = not judgement.skipped and not judgement.failure
        return SegmentVerdict(
            index=segment.index,
            start=segment.start,
            end=segment.end,
            text=segment.text,
            action=self._actions[segment.index] if applied else "block",
            score=Tally().plus(judgement.claims, self._policy.exponent).score if scored else None,
            citations=judgement.citations,
            claims=judgement.claims,
        )
