"""The three stages, each as one call: what the model is shown, and what is made of its reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, mode

from guardrail.facts.check import Statement
from guardrail.judges.llm.asker import Asker
from guardrail.judges.llm.replies import Claims, Expected, Judgements, Rated, Verified
from guardrail.judges.protocols import Grounded, Reading, Support
from guardrail.text.passages import Passage
from guardrail.verdict import Finding

_LONGEST_REASON = 600


@dataclass(frozen=True)
class LlmDecomposer:
    asker: Asker

    async def decompose(self, reading: Reading) -> list[str]:
        context = reading.context
        around = _filled(
            headers=context.headers,
            lead_ins=context.lead_ins,
            text_before=context.preceding.strip(),
            rest_of_last_sentence=context.sentence_after,
        )
        data = _filled(question=reading.question, context=around, sentences=reading.sentences)
        reply = await self.asker.ask(reading, data, Expected(Claims))
        # A small model may copy the prompt's "...". Found supported, that would raise the score.
        return [claim.strip() for claim in reply.claims if any(map(str.isalnum, claim))]


@dataclass(frozen=True)
class LlmVerifier:
    asker: Asker

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        expected = Expected(Judgements[Verified], len(claims))
        replies = await self.asker.sample(reading, with_evidence(reading, claims), expected)
        return supports(claims, [reply.judgements for reply in replies])


@dataclass(frozen=True)
class LlmRater:
    asker: Asker

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> list[float]:
        shown = [_claim(number, claim) for number, claim in enumerate(claims, 1)]
        data = _filled(question=reading.question, claims=shown)
        replies = await self.asker.sample(reading, data, Expected(Judgements[Rated], len(claims)))
        return mean_harms([reply.judgements for reply in replies])


def with_evidence(reading: Reading, claims: Sequence[Grounded]) -> dict[str, object]:
    """Each passage is shown once, however many claims share it, and in its source's order."""
    ids = _passage_ids(claims)
    passages = [
        _filled(
            id=number,
            source=passage.source_id,
            title=passage.title or passage.opening,
            headings=passage.headings,
            before="" if previous and passage.before.endswith(previous.text) else passage.before,
            text=passage.text,
        )
        for number, (previous, passage) in enumerate(zip([None, *ids], ids, strict=False), 1)
    ]
    shown = [
        _claim(number, claim.statement)
        | {"cited": [ids[passage] for passage in claim.cited]}
        | _filled(elsewhere=[ids[passage] for passage in claim.elsewhere])
        for number, claim in enumerate(claims, 1)
    ]
    return _filled(question=reading.question, passages=passages, claims=shown)


def supports(claims: Sequence[Grounded], samples: Sequence[Sequence[Verified]]) -> list[Support]:
    ids = _passage_ids(claims)
    return [
        majority([_support(claim, vote, ids) for vote in votes])
        for claim, *votes in zip(claims, *samples, strict=True)
    ]


def majority(votes: Sequence[Support]) -> Support:
    """A tie is unsupported."""
    share = fmean(vote.supported for vote in votes)
    winners = [vote for vote in votes if vote.supported == (share > 0.5)]
    finding = mode(vote.finding for vote in winners)
    chosen = next(vote for vote in winners if vote.finding == finding)
    return Support(share, finding, chosen.evidence, chosen.explanation)


def mean_harms(samples: Sequence[Sequence[Rated]]) -> list[float]:
    return [fmean(vote.harm for vote in votes) for votes in zip(*samples, strict=True)]


def _support(claim: Grounded, vote: Verified, ids: Mapping[Passage, int]) -> Support:
    """Support counts only as far as the passages that the model names bear it out."""
    cited = tuple(passage for passage in claim.cited if ids[passage] in vote.passages)
    elsewhere = tuple(passage for passage in claim.elsewhere if ids[passage] in vote.passages)
    finding: Finding = vote.finding
    reason = vote.reason.strip()[:_LONGEST_REASON]
    if finding in ("contradicted", "not_found"):
        return Support(0, finding, cited + elsewhere, reason)
    if not (cited or elsewhere):
        return Support(0, "not_found", (), "the judge named none of this claim's passages")
    if not (cited and elsewhere):
        finding = "supported" if cited else "supported_elsewhere"
    return Support(1, finding, cited + elsewhere, reason)


def _passage_ids(claims: Sequence[Grounded]) -> dict[Passage, int]:
    passages = dict.fromkeys(p for claim in claims for p in (*claim.cited, *claim.elsewhere))
    in_order = sorted(passages, key=lambda passage: (passage.source_id, passage.place))
    return {passage: number for number, passage in enumerate(in_order, 1)}


def _claim(number: int, claim: Statement) -> dict[str, object]:
    about = [*sorted(claim.subject.drugs), *sorted(claim.subject.species)]
    return _filled(id=number, text=claim.text, about=about)


def _filled(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
