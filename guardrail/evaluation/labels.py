"""Reads a user's own labels, and answers with a label for each sentence, as ExpertQA has them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from guardrail.answer import Answer, Id, Value, pool
from guardrail.errors import GuardrailError
from guardrail.evaluation.examples import Example, RatedClaim, RatedSegment
from guardrail.evaluation.lines import read_lines
from guardrail.text.segmenter import Segment, Segmenter


class _Exact(Value):
    # A misspelt "supported" would otherwise be a label that silently counts for nothing.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Rating(_Exact):
    rater: Id = "rater"
    supported: bool | None = None
    harm: int | None = Field(None, ge=1, le=5)


class LabelledClaim(_Exact):
    text: str = Field(min_length=1)
    segment: int | None = Field(None, ge=0)
    start: int | None = Field(None, ge=0)
    end: int | None = Field(None, ge=0)
    ratings: tuple[Rating, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _read_one_rating(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("ratings"):
            return given
        rating = {name: value for name, value in given.items() if name in Rating.model_fields}
        rest = {name: value for name, value in given.items() if name not in rating}
        return rest | {"ratings": [rating] if rating else []}


class LabelledAnswer(Value):
    version: Literal[1] = 1
    answer: Answer
    evidence_only: bool = False
    claims: tuple[LabelledClaim, ...]


class _SentenceLabel(Value):
    sentence: str
    support: Literal["Complete", "Partial", "Incomplete", "Missing", "N/A"] | None = None


class _AnswerWithSentenceLabels(Answer):
    id: Id
    labels: tuple[_SentenceLabel, ...]
    system: str = ""
    field: str = ""


_Votes = dict[tuple[int, int], dict[str, tuple[dict[str, int], dict[str, int]]]]


def read_labels(path: Path) -> list[Example]:
    """Lines that share an answer's id are merged, and a rater's later rating stands."""
    answers: dict[str, LabelledAnswer] = {}
    votes: dict[str, _Votes] = {}
    for place, line in read_lines(path, LabelledAnswer):
        if (id := line.answer.id) is None:
            raise GuardrailError(f'{place}: "answer.id" is missing; give each answer an id')
        if answers.setdefault(id, line).answer.text != line.answer.text:
            raise GuardrailError(f'{place}: another text has the id "{id}"; give each its own')
        if answers[id].evidence_only and not line.evidence_only:
            answers[id] = line
        segments = segments_of(line.answer)
        spans = votes.setdefault(id, {})
        for claim in line.claims:
            in_span = spans.setdefault(_span(claim, segments, place), {})
            support, harm = in_span.setdefault(claim.text, ({}, {}))
            for rating in claim.ratings:
                if rating.supported is not None:
                    support[rating.rater] = int(rating.supported)
                if rating.harm is not None:
                    harm[rating.rater] = rating.harm
    return [_example(id, line, votes[id]) for id, line in answers.items()]


def read_sentence_labels(path: Path) -> list[Example]:
    examples: dict[str, Example] = {}
    for place, line in read_lines(path, _AnswerWithSentenceLabels):
        if line.id in examples:
            raise GuardrailError(f'{place}: the id "{line.id}" is there twice; keep one')
        examples[line.id] = Example(
            id=line.id,
            answer=Answer.model_validate(line.model_dump(include=set(Answer.model_fields))),
            question_id=line.question or line.id,
            generator=line.system,
            topic=line.field,
            sentence_labels=tuple(
                (label.sentence, label.support or "N/A") for label in line.labels
            ),
        )
    return list(examples.values())


def segments_of(answer: Answer) -> list[Segment]:
    segmenter = Segmenter(pool(answer.sources))
    return segmenter.feed(answer.text) + segmenter.close()


def _span(claim: LabelledClaim, segments: list[Segment], place: str) -> tuple[int, int]:
    if claim.start is not None and claim.end is not None:
        if not claim.start < claim.end <= segments[-1].end:
            raise GuardrailError(
                f"{place}: a claim spans {claim.start} to {claim.end}, but the text has "
                f"{segments[-1].end} characters; offsets count Unicode code points"
            )
        return claim.start, claim.end
    index = 0 if claim.segment is None and len(segments) == 1 else claim.segment
    if index is None or index >= len(segments):
        raise GuardrailError(
            f'{place}: each claim needs a "segment" from 0 to {len(segments) - 1}; '
            "`guardrail check --json` shows how the answer is cut"
        )
    return segments[index].start, segments[index].end


def _example(id: str, line: LabelledAnswer, votes: _Votes) -> Example:
    metadata = line.answer.metadata
    return Example(
        id=id,
        answer=line.answer,
        question_id=str(metadata.get("question_id") or line.answer.question or id),
        generator=str(metadata.get("model") or ""),
        topic=str(metadata.get("topic") or ""),
        segments=tuple(
            RatedSegment(*span, tuple(RatedClaim(text, *rated) for text, rated in claims.items()))
            for span, claims in sorted(votes.items())
        ),
        evidence_only=line.evidence_only,
    )
