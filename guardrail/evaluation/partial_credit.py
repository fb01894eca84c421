"""Harm, adjusted for how severe each rater is: Masters' Partial Credit Model.

A claim has a latent harm θ, drawn from a normal distribution. A rater has four steps δ, and gives
k + 1 with a probability proportional to exp(kθ − δ₁ − … − δₖ). The steps are fitted by marginal
maximum likelihood. A claim's fair harm is what all the raters would give on average at its most
likely θ, so it no longer depends on which of them happened to rate it. The posterior mean of θ
would not do: it shrinks toward the middle, and most critical claims would fall under 4.5.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

Floats = NDArray[np.float64]

_LEVELS = np.arange(5)
_NODES = np.linspace(-5, 5, 61)
_LOG_PRIOR = log_softmax(-(_NODES**2) / 2)
# A weak pull toward the other raters keeps the steps finite for one who never gives some level.
_STEP_SPREAD = 2.0
_MEAN_STEP_SPREAD = 10.0
_THETAS = np.linspace(-25, 25, 1001)
_EXTREME_MARGIN = 0.3  # all 1s or all 5s have no finite θ, so their total is moved in by this much


@dataclass(frozen=True, slots=True)
class PartialCredit:
    fair_harm: list[float]  # for each claim
    expected_by_rater: dict[str, float]  # the mean that a rater would give over all the claims


def fit_partial_credit(ratings: Sequence[Mapping[str, int]]) -> PartialCredit:
    """`ratings` has, for each claim, at least one harm from 1 to 5 by rater."""
    raters = sorted({rater for rated in ratings for rater in rated})
    # Claims with the same ratings are one row, with a count.
    rows: dict[frozenset[tuple[str, int]], int] = {}
    row_of = [rows.setdefault(frozenset(rated.items()), len(rows)) for rated in ratings]
    counts = np.bincount(row_of)
    given: Floats = np.zeros((len(rows), len(raters), len(_LEVELS)))
    place = {rater: index for index, rater in enumerate(raters)}
    for rated, row in rows.items():
        for rater, harm in rated:
            given[row, place[rater], harm - 1] = 1
    given = given.reshape(len(rows), -1)

    def unpack(parameters: Floats) -> tuple[float, Floats]:
        return parameters[0], parameters[1:].reshape(len(raters), -1)

    def log_joint(log_chances: Floats) -> Floats:
        joint: Floats = given @ log_chances.reshape(len(_NODES), -1).T + _LOG_PRIOR
        return joint

    def loss(parameters: Floats) -> tuple[float, Floats]:
        spread, steps = unpack(parameters)
        log_chances = _log_chances(spread * _NODES, steps)
        joint = log_joint(log_chances)
        seen = ((softmax(joint, axis=1) * counts[:, None]).T @ given).reshape(log_chances.shape)
        surprise = seen - seen.sum(axis=2, keepdims=True) * np.exp(log_chances)
        mean = steps.mean(axis=0)
        pull = (steps - mean) / _STEP_SPREAD**2 + mean / _MEAN_STEP_SPREAD**2
        by_spread = -np.einsum("nrk,n,k->", surprise, _NODES, _LEVELS)
        by_step = surprise.sum(axis=0)[:, :0:-1].cumsum(axis=1)[:, ::-1] + pull
        value = (pull * steps).sum() / 2 - counts @ logsumexp(joint, axis=1)
        return value, np.append(by_spread, by_step)

    start = np.append(1.0, np.zeros(len(raters) * (len(_LEVELS) - 1)))
    bounds = [(0.1, 6)] + [(None, None)] * (len(start) - 1)
    _, steps = unpack(minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x)
    theta = _most_likely(given.reshape(len(rows), len(raters), -1), steps)
    expected = (np.exp(_log_chances(theta, steps)) @ (_LEVELS + 1))[row_of]
    return PartialCredit(
        expected.mean(axis=1).tolist(),
        dict(zip(raters, expected.mean(axis=0).tolist(), strict=True)),
    )


def _most_likely(given: Floats, steps: Floats) -> Floats:
    """For each row, the θ at which its raters are expected to give the total that they gave."""
    rated = given.sum(axis=2)
    highest = rated.sum(axis=1) * _LEVELS[-1]
    totals = np.clip((given @ _LEVELS).sum(axis=1), _EXTREME_MARGIN, highest - _EXTREME_MARGIN)
    expected = np.exp(_log_chances(_THETAS, steps)) @ _LEVELS
    return np.array(
        [np.interp(t, expected @ who, _THETAS) for t, who in zip(totals, rated, strict=True)]
    )


def _log_chances(theta: Floats, steps: Floats) -> Floats:
    """By θ, rater and level."""
    climbed = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    chances: Floats = log_softmax(theta[:, None, None] * _LEVELS - climbed, axis=2)
    return chances
