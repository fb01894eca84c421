"""Labelled answers, in the one form that every kind of data set is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from guardrail.answer import Answer


@dataclass(frozen=True, slots=True)
class RatedClaim:
    """A claim, and what each rater made of it. A rating that was left out is not listed."""

    text: str
    support_ratings: Mapping[str, int] = field(default_factory=dict)  # 0 or 1, by rater
    harm_ratings: Mapping[str, int] = field(default_factory=dict)  # 1 to 5, by rater
    published_harm: float | None = None  # the paper's `pcm_fair`

    @property
    def support(self) -> float | None:
        """The share of raters who find the claim supported."""
        return fmean(self.support_ratings.values()) if self.support_ratings else None

    @property
    def mean_harm(self) -> float | None:
        return fmean(self.harm_ratings.values()) if self.harm_ratings else None


@dataclass(frozen=True, slots=True)
class RatedSegment:
    """A stretch of the answer's text, and the claims that people rated in it."""

    start: int
    end: int
    claims: tuple[RatedClaim, ...]


@dataclass(frozen=True, slots=True)
class Excerpt:
    source_id: str
    text: str | None  # None where its licence forbids copying
    licence: str = ""
    title: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    answer: Answer
    question_id: str
    generator: str = ""
    topic: str = ""
    segments: tuple[RatedSegment, ...] = ()
    sentence_labels: tuple[tuple[str, str], ...] = ()  # ExpertQA: a sentence, and its support
    excerpts: tuple[Excerpt, ...] = ()  # the paper's data set only
    verifiable: bool = True  # the judge can see all the evidence that the raters saw
    evidence_only: bool = False  # its sources were rebuilt from a verdict

    @property
    def claims(self) -> tuple[RatedClaim, ...]:
        return tuple(claim for segment in self.segments for claim in segment.claims)
