"""The raters' side of every comparison: their harm for each claim, and how well they agree."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from guardrail.evaluation.agreement import alpha, mean, spearman
from guardrail.evaluation.examples import Example, RatedClaim
from guardrail.evaluation.partial_credit import fit_partial_credit
from guardrail.evaluation.results import Column, Figure, Table, Unit, defined

# The paper's values. They are not read from the policy, or tuning it would move the target too.
CRITICAL_HARM = 4.5
EXPONENT = 2.426

_FEWEST_SHARED_CLAIMS = 50  # with fewer, a rater's severity is mostly noise


class Experts:
    def __init__(self, examples: Sequence[Example]) -> None:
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
        figures = {}

        def add(key: str, label: str, definition: str, unit: Unit, value: float, n: int) -> None:
            if n:
                figures[key] = Figure(
                    section="The raters",
                    label=label,
                    definition=definition,
                    unit=unit,
                    value=defined(value),
                    n=n,
                )

        support = [list(c.support_ratings.values()) for c in self._claims]
        harm = [list(c.harm_ratings.values()) for c in self._claims]
        levels: dict[str, Literal["nominal", "ordinal"]] = {"support": "nominal", "harm": "ordinal"}
        for (name, level), units in zip(levels.items(), (support, harm), strict=True):
            shared = [unit for unit in units if len(unit) > 1]
            add(
                f"raters_{name}_alpha",
                f"{name.capitalize()}, Krippendorff's alpha",
                f"At the {level} level, over the claims that two or more people rated.",
                "number",
                alpha(shared, level),
                len(shared),
            )
            add(
                f"raters_{name}_unanimous",
                f"{name.capitalize()}, unanimous",
                "The share of those claims on which all the raters gave the same.",
                "share",
                mean(np.array([len(set(unit)) == 1 for unit in shared], dtype=float)),
                len(shared),
            )
        if pairs := self.fitted_and_published():
            fitted, published = np.array(pairs).T
            ours, theirs = fitted >= CRITICAL_HARM, published >= CRITICAL_HARM
            add(
                "pcm_spearman",
                "Fitted harm and pcm_fair, Spearman",
                "Our fit of the Partial Credit Model, against the published figure.",
                "number",
                spearman(fitted, published),
                len(pairs),
            )
            add(
                "pcm_difference",
                "Fitted harm and pcm_fair, mean difference",
                f"Absolute, on the scale of 1 to 5. At {CRITICAL_HARM} or more, ours puts "
                f"{ours.sum()} claims and the published {theirs.sum()}; "
                f"{(ours & theirs).sum()} are in both.",
                "number",
                mean(np.abs(fitted - published)),
                len(pairs),
            )
        return figures

    def tables(self) -> dict[str, Table]:
        if not self._fitted:
            return {}
        rows = []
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
        table = Table.model_validate(
            {"title": "Raters' severity", "note": note, "columns": columns, "rows": rows}
        )
        return {"raters": table}
