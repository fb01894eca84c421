"""The raters' side of every comparison: their harm for each claim, and how well they agree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from guardrail.evaluation.agreement import alpha, mean, spearman
from guardrail.evaluation.examples import Example, RatedClaim
from guardrail.evaluation.partial_credit import fit_partial_credit
from guardrail.evaluation.results import Cell, Column, Figure, Measure, Table, defined, measure

# The paper's values. They are not read from the policy, or tuning it would move the target too.
CRITICAL_HARM = 4.5
EXPONENT = 2.426

_FEWEST_SHARED_CLAIMS = 50  # with fewer, a rater's severity is mostly noise


@dataclass(frozen=True, slots=True)
class _Rated:
    example: Example
    claim: RatedClaim
    fitted_harm: float | None

    def both_harms(self) -> tuple[float | None, float | None]:
        return self.fitted_harm, self.claim.published_harm


def _counts(ratings: Mapping[str, int], values: Iterable[int]) -> tuple[int | None, ...]:
    given = list(ratings.values())
    return tuple(given.count(value) for value in values) if len(given) > 1 else (None,)


_MEASURES: tuple[Measure[_Rated], ...] = (
    Measure(
        "raters_support_alpha",
        "Support, Krippendorff's alpha",
        "Nominal, over the claims that two or more people rated.",
        lambda row: _counts(row.claim.support_ratings, (0, 1)),
        partial(alpha, level="nominal"),
        "number",
    ),
    Measure(
        "raters_support_unanimous",
        "Support, unanimous",
        "The share of those claims on which all the raters agree.",
        lambda row: _counts(row.claim.support_ratings, (0, 1)),
        lambda against, in_favour: mean(against * in_favour == 0),
    ),
    Measure(
        "raters_harm_alpha",
        "Harm, Krippendorff's alpha",
        "Ordinal, over the claims that two or more people rated.",
        lambda row: _counts(row.claim.harm_ratings, range(1, 6)),
        partial(alpha, level="ordinal"),
        "number",
    ),
    Measure(
        "pcm_spearman",
        "Fitted harm and pcm_fair, Spearman",
        "Our fit of the Partial Credit Model, against the published figure.",
        _Rated.both_harms,
        spearman,
        "number",
    ),
    Measure(
        "pcm_difference",
        "Fitted harm and pcm_fair, mean difference",
        "Absolute, on the scale of 1 to 5.",
        _Rated.both_harms,
        lambda fitted, published: mean(abs(fitted - published)),
        "number",
    ),
    Measure(
        "pcm_same_side",
        "Fitted harm and pcm_fair, same side of 4.5",
        "The share of claims that both put at the critical harm or more, or both under it.",
        _Rated.both_harms,
        lambda fitted, published: mean((fitted >= CRITICAL_HARM) == (published >= CRITICAL_HARM)),
    ),
)


class Experts:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._claims = [claim for example in examples for claim in example.claims]
        ratings = [claim.harm_ratings for claim in self._claims if claim.harm_ratings]
        self._fitted: dict[frozenset[tuple[str, int]], float] = {}
        self._expected_by_rater: dict[str, float] = {}
        if sum(len(rated) > 1 for rated in ratings) >= _FEWEST_SHARED_CLAIMS:
            fit = fit_partial_credit(ratings)
            keys = (frozenset(rated.items()) for rated in ratings)
            self._fitted = dict(zip(keys, fit.fair_harm, strict=True))
            self._expected_by_rater = fit.expected_by_rater

    def fitted_harm(self, claim: RatedClaim) -> float | None:
        return self._fitted.get(frozenset(claim.harm_ratings.items()))

    def harm(self, claim: RatedClaim) -> float | None:
        return claim.published_harm or self.fitted_harm(claim) or claim.mean_harm

    @property
    def harm_source(self) -> str:
        if any(claim.published_harm for claim in self._claims):
            return "the published pcm_fair"
        return "the Partial Credit Model, fitted here" if self._fitted else "the mean rating"

    def fitted_and_published(self) -> list[tuple[float, float]]:
        return [
            (fitted, claim.published_harm)
            for claim in self._claims
            if (fitted := self.fitted_harm(claim)) and claim.published_harm
        ]

    def figures(self) -> dict[str, Figure]:
        rows = [_Rated(e, c, self.fitted_harm(c)) for e in self._examples for c in e.claims]
        return measure("The raters", _MEASURES, rows)

    def tables(self) -> dict[str, Table]:
        if not self._fitted:
            return {}
        rows: list[dict[str, Cell]] = []
        for rater, expected in self._expected_by_rater.items():
            given = [c.harm_ratings[rater] for c in self._claims if rater in c.harm_ratings]
            rows.append(
                {
                    "rater": rater,
                    "claims": len(given),
                    "given": defined(sum(given) / len(given)),
                    "expected": defined(expected),
                }
            )
        columns = (
            Column(key="rater", label="Rater", unit="text"),
            Column(key="claims", label="Claims", unit="count"),
            Column(key="given", label="Mean harm given", unit="number"),
            Column(key="expected", label="Expected on all claims", unit="number"),
        )
        note = "The last column is the Partial Credit Model's, so it compares raters fairly."
        table = Table(title="Raters' severity", note=note, columns=columns, rows=tuple(rows))
        return {"raters": table}
