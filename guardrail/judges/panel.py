"""A judge made of three stages: a decomposer, a verifier and a harm rater.

Whatever the stages are, the panel keeps these rules:

1. All that the reader sees is judged. A sentence, a figure or a drug that the decomposer leaves
   out has its sentence judged whole, and so has a quote that is not the source's very words. Only
   boilerplate, and what the screen finds to be mere talk, needs no source.
2. The rater works beside the verifier, and sees neither the evidence nor the support.
3. A dose, an interval, a toxic threshold, an interaction or a contraindication is critical
   whenever it is unsupported, whatever the rater says. So is a claim that contradicts a source's
   contraindication.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Protocol, TypeVar

from guardrail import metrics
from guardrail.answer import Preamble, pool, source_size
from guardrail.errors import JudgeError
from guardrail.facts.check import check_facts
from guardrail.facts.stakes import HARM_FLOOR, forbids_or_doses, gives_dose
from guardrail.judges.grounds import Grounds
from guardrail.judges.protocols import (
    Decomposer,
    Grounded,
    Ledger,
    Rater,
    Reading,
    Screen,
    Stage,
    Support,
    Verifier,
)
from guardrail.judges.readable import assertions
from guardrail.judges.references import judge_reference
from guardrail.judges.replies import proposes_dose
from guardrail.judges.statements import left_out, statement_of
from guardrail.policy import Judgement
from guardrail.settings import Policy
from guardrail.text.outline import Context
from guardrail.text.search import Index
from guardrail.text.segmenter import Segment
from guardrail.text.sentences import plain, sentences
from guardrail.verdict import Claim, Evidence

_T = TypeVar("_T")

_MOST_SENTENCES = 12  # in one call to a stage
_QUICK_CHARACTERS = 4000  # less than this is not worth a thread
_SECONDS_PER_PLACE = 0.25
_NOTHING_TO_CHECK = Support(0, "not_found", (), "there is no evidence to check this against")


class Resource(Protocol):
    async def start(self) -> None: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Panel:
    policy: Policy
    decomposer: Decomposer
    verifier: Verifier
    rater: Rater
    names: Mapping[str, str] = field(default_factory=dict)  # by stage, until a stage says otherwise
    resources: Sequence[Resource] = ()
    harm_floor: bool = True
    screen: Screen | None = None

    async def start(self) -> None:
        for resource in self.resources:
            await resource.start()

    async def close(self) -> None:
        for resource in self.resources:
            await resource.close()

    def open_case(self, preamble: Preamble) -> "PanelCase":
        return PanelCase(self, preamble)


class PanelCase:
    def __init__(self, panel: Panel, preamble: Preamble) -> None:
        self._panel, self._preamble = panel, preamble
        self.ledger = Ledger(dict(panel.names))
        self._index: Index | None = None
        self._indexing = asyncio.Lock()
        self._in_flight = 0

    async def judge(self, segment: Segment, context: Context) -> Judgement:
        if self._panel.policy.uncited == "skip" and not (segment.marks or context.sentence_marks):
            return Judgement(skipped=True)
        self._in_flight += 1
        try:
            return await self._judge(segment, context)
        finally:
            self._in_flight -= 1

    async def judge_claims(
        self, segment: Segment, context: Context, claims: Sequence[str]
    ) -> Judgement:
        """Judges claims that someone else cut from the segment: one `Claim` for each."""
        _, grounds, reading = await self._read(segment, context)
        judged = await self._weigh(reading, grounds, claims)
        return Judgement(tuple(judged), tuple(grounds.citations))

    async def _read(self, segment: Segment, context: Context) -> tuple[Index, Grounds, Reading]:
        # An answer with much in flight yields to one with little.
        due = time.monotonic() + _SECONDS_PER_PLACE * self._in_flight
        sources, question = self._preamble.sources, self._preamble.question
        async with self._indexing:
            if self._index is None:
                self._index = await _run(source_size(sources), lambda: Index(pool(sources)))
        index, size = self._index, len(segment.text)
        grounds = await _run(size, lambda: Grounds(index, segment, context, self._panel.policy))
        said = await _run(size, lambda: assertions(segment, context, question))
        return (
            index,
            grounds,
            Reading(question, tuple(said), segment.block, context, self.ledger, due),
        )

    async def _judge(self, segment: Segment, context: Context) -> Judgement:
        index, grounds, reading = await self._read(segment, context)
        claims: list[Claim] = []
        entry = " ".join(reading.sentences)
        if context.in_references and (reference := judge_reference(entry, index)):
            claims, reading = [reference], replace(reading, sentences=())
        quotes = grounds.doubtful_quotes + self._misused_quotes(reading, grounds)
        reading = await self._without_talk(reading, segment, grounds)
        for part in _in_parts(reading):
            texts: list[str] = []
            if part.sentences:
                texts += await _timed("decompose", self._panel.decomposer.decompose(part))
            texts += left_out(part, texts) + quotes[:_MOST_SENTENCES]
            quotes = quotes[_MOST_SENTENCES:]
            claims += await self._weigh(part, grounds, list(dict.fromkeys(texts)))
        for first in range(0, len(quotes), _MOST_SENTENCES):
            claims += await self._weigh(part, grounds, quotes[first : first + _MOST_SENTENCES])
        no_sources = "" if grounds.has_evidence else self._why_no_sources()
        return Judgement(tuple(claims), tuple(grounds.citations), no_sources=no_sources)

    async def _without_talk(self, reading: Reading, segment: Segment, grounds: Grounds) -> Reading:
        screen, context = self._panel.screen, reading.context
        in_part = context.sentence_before or context.sentence_after
        # A citation offers its sentence as a fact, unless that answers a proposed dose.
        if not screen or in_part or (grounds.is_cited and not proposes_dose(reading.question)):
            return reading
        written = set(sentences(plain(segment.prose)))  # not a "yes" that was spelt out
        said = [sentence for sentence in reading.sentences if sentence in written]
        found = await asyncio.gather(*(screen.is_talk(reading, sentence) for sentence in said))
        talk = set(compress(said, found))
        return replace(reading, sentences=tuple(s for s in reading.sentences if s not in talk))

    def _misused_quotes(self, reading: Reading, grounds: Grounds) -> list[str]:
        """A dose that is only in an exact quote may still be another animal's, or a warning."""
        if any(map(gives_dose, reading.sentences)):
            return []
        doses = [
            statement_of(quote, reading) for quote in grounds.exact_quotes if gives_dose(quote)
        ]
        return [
            dose.text
            for dose in doses
            if (veto := check_facts(dose, grounds.ground(dose).cited).veto) and veto.contradicted
        ]

    async def _weigh(self, reading: Reading, grounds: Grounds, texts: Sequence[str]) -> list[Claim]:
        if not texts:
            return []
        statements = [statement_of(text, reading) for text in texts]
        grounded = [grounds.ground(statement) for statement in statements]
        verifying = asyncio.ensure_future(_timed("verify", self._verify(reading, grounded)))
        rating = asyncio.ensure_future(_timed("harm", self._panel.rater.rate(reading, statements)))
        try:
            supports, harms = await asyncio.gather(verifying, rating)
        finally:
            verifying.cancel()
            rating.cancel()
        if len(harms) != len(texts) or not all(map(math.isfinite, harms)):
            raise JudgeError("bad_output", "the rater did not give one harm for each claim")
        floor = HARM_FLOOR if self._panel.harm_floor else 1
        floors = [
            floor if s.high_stakes or _denies_a_limit(found) else 1
            for s, found in zip(statements, supports, strict=True)
        ]
        return list(map(_claim, texts, supports, map(max, harms, floors)))

    async def _verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        checkable = [claim for claim in claims if claim.cited or claim.elsewhere]
        supports = await self._panel.verifier.verify(reading, checkable) if checkable else []
        if len(supports) != len(checkable):
            raise JudgeError("bad_output", "the verifier did not give one judgement for each claim")
        found = iter(supports)
        return [next(found) if c.cited or c.elsewhere else _NOTHING_TO_CHECK for c in claims]

    def _why_no_sources(self) -> str:
        message = "the answer makes claims, but has no source text to check them against"
        if ignored := self._preamble.ignored_fields:
            message += f"; these fields were ignored: {', '.join(ignored)}"
        return message


def _in_parts(reading: Reading) -> list[Reading]:
    """A long segment is judged a few sentences at a time. There is always one part."""
    parts, context, said = [], reading.context, reading.sentences
    for first in range(0, len(said) or 1, _MOST_SENTENCES):
        some = said[first : first + _MOST_SENTENCES]
        after = reading.context.sentence_after if first + _MOST_SENTENCES >= len(said) else ""
        parts.append(
            replace(reading, sentences=some, context=replace(context, sentence_after=after))
        )
        context = replace(context, preceding=" ".join(some), sentence_before="")
    return parts


def _denies_a_limit(support: Support) -> bool:
    denied = support.evidence if support.finding == "contradicted" else ()
    return any(forbids_or_doses(passage.text) for passage in denied)


def _claim(text: str, support: Support, harm: float) -> Claim:
    evidence = (Evidence(source_id=p.source_id, text=p.text) for p in support.evidence)
    return Claim(
        text=text,
        supported=support.supported,
        support=round(support.probability, 4),
        harm=round(min(harm, 5), 2),
        finding=support.finding,
        evidence=tuple(dict.fromkeys(evidence)),
        explanation=support.explanation,
    )


async def _run(characters: int, work: Callable[[], _T]) -> _T:
    return work() if characters < _QUICK_CHARACTERS else await asyncio.to_thread(work)


async def _timed(stage: Stage, work: Awaitable[_T]) -> _T:
    with metrics.JUDGE_SECONDS.labels(stage).time():
        return await work
