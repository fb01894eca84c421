"""Reads the VetScore paper's data set: one example for each of its segments.

The judge is shown what the paper's verifier was: the segment and the excerpts that it cites.
It gets no source and no title, so a drug that only the title names is not supported.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field

from guardrail.answer import Answer, Id, Value
from guardrail.errors import GuardrailError
from guardrail.evaluation.examples import Example, Excerpt, RatedClaim, RatedSegment
from guardrail.evaluation.lines import read_lines
from guardrail.text.citations import QUOTE_MARKS, source_id_of

SEGMENTS_FILE = "segments.jsonl"
PAPER_POLICY = {"evidence": "excerpt", "trust_quotes": True, "uncited": "check"}

_QUOTE = f"[{''.join(sorted(QUOTE_MARKS))}]"
_INSIDE_CITATION_BRACKET = re.compile(rf"(?<=\[)(?={_QUOTE})|(?<={_QUOTE})(?=\])|(?<=\[)$|^(?=\])")

_Score = TypeVar("_Score")


class _Excerpt(Value):
    source_id: str | None = None
    source_title: str | None = None
    license: str | None = None
    excerpt: str | None = None


class _Segment(Value):
    id: Id
    query_id: Id
    query: str
    topic: str | None = None
    model: str | None = None
    text: str = Field(pattern=r"\S")
    claims: tuple[str, ...]
    excerpts: tuple[_Excerpt, ...] = ()


class _Ratings(Value, Generic[_Score]):
    scores: tuple[_Score | None, ...]
    pcm_fair: float | None = Field(None, ge=1, le=5)


class _Annotation(Value, Generic[_Score]):
    id: Id
    raters: tuple[Id, ...]
    claims: tuple[_Ratings[_Score], ...]


_Support = _Annotation[Literal[0, 1]]
_Harm = _Annotation[Annotated[int, Field(ge=1, le=5)]]
_Rated = tuple[dict[str, int], float | None]


def read_paper(folder: Path) -> list[Example]:
    """Judge the answers under `PAPER_POLICY`, and their support only where `verifiable`."""
    segments: dict[str, _Segment] = {}
    for place, segment in read_lines(folder / SEGMENTS_FILE, _Segment):
        if segments.setdefault(segment.id, segment) is not segment:
            raise GuardrailError(f'{place}: the id "{segment.id}" is there twice; keep one')
    support = _read_ratings(folder / "annotations_verification.jsonl", _Support, segments)
    harm = _read_ratings(folder / "annotations_scoring.jsonl", _Harm, segments)
    return [_example(segment, support[id], harm[id]) for id, segment in segments.items()]


def _read_ratings(
    path: Path, model: type[_Annotation[Any]], segments: dict[str, _Segment]
) -> dict[str, list[_Rated]]:
    rated: dict[str, list[_Rated]] = {}
    for place, line in read_lines(path, model):
        if line.id not in segments:
            continue  # so that a sample is made by shortening segments.jsonl alone
        if line.id in rated:
            raise GuardrailError(f'{place}: the id "{line.id}" is there twice; keep one')
        if len(line.claims) != (count := len(segments[line.id].claims)):
            raise GuardrailError(
                f"{place}: rates {len(line.claims)} claims, but the segment has {count}; "
                "take all three files from one release of the data set"
            )
        if any(len(claim.scores) != len(line.raters) for claim in line.claims):
            raise GuardrailError(
                f'{place}: each claim needs one score or null for each of "raters"'
            )
        rated[line.id] = [
            (
                {r: s for r, s in zip(line.raters, claim.scores, strict=True) if s is not None},
                claim.pcm_fair,
            )
            for claim in line.claims
        ]
    if missing := next((id for id in segments if id not in rated), None):
        raise GuardrailError(f'{path}: has no line for the segment "{missing}"; is it cut short?')
    return rated


def _example(segment: _Segment, support: list[_Rated], harm: list[_Rated]) -> Example:
    excerpts = tuple(
        Excerpt(
            source_id=re.sub(r"[\s()\[\]]", "_", source_id_of(cited.source_id or "", ())) or "s1",
            text=(cited.excerpt or "").strip() or None,
            licence=cited.license or "",
            title=cited.source_title or "",
        )
        for cited in segment.excerpts
    )
    text = _with_citations(segment.text, excerpts)
    claims = tuple(
        RatedClaim(claim, votes, ratings, published)
        for claim, (votes, _), (ratings, published) in zip(
            segment.claims, support, harm, strict=True
        )
    )
    return Example(
        id=segment.id,
        answer=Answer(id=segment.id, question=segment.query, text=text),
        question_id=segment.query_id,
        generator=segment.model or "",
        topic=segment.topic or "",
        segments=(RatedSegment(0, len(text), claims),),
        excerpts=excerpts,
        verifiable=bool(excerpts) and all(excerpt.text for excerpt in excerpts),
    )


def _with_citations(text: str, excerpts: Sequence[Excerpt]) -> str:
    """Puts the quotes back before the closing stop. On one line, the text stays one segment."""
    text = " ".join(text.split())
    citations = "".join(
        f' ["{_INSIDE_CITATION_BRACKET.sub(" ", " ".join(excerpt.text.split()))}"]'
        f"({excerpt.source_id})"
        for excerpt in excerpts
        if excerpt.text
    )
    body = text.removesuffix(".")
    return body + citations + text[len(body) :]
