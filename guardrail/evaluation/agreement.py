"""The statistics. Each gives NaN where it is not defined, as on a constant column."""

from collections.abc import Callable, Sequence
from typing import Literal

import krippendorff
import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Floats = NDArray[np.float64]
Statistic = Callable[..., float]  # of some columns

RESAMPLES = 1000
FEWEST_QUESTIONS = 5


def spearman(first: Floats, second: Floats) -> float:
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return np.nan
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])


def auc(truth: Floats, score: Floats) -> float:
    """The chance that a true case outscores a false one; a tie counts half."""
    true, false = int(truth.sum()), int((1 - truth).sum())
    if not true or not false:
        return np.nan
    return float((rankdata(score) @ truth - true * (true + 1) / 2) / (true * false))


def mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else np.nan


def alpha(*counts: Floats, level: Literal["nominal", "ordinal"]) -> float:
    """Krippendorff's. Each column counts, by claim, the raters who gave one value, lowest first."""
    table = np.array(counts).T
    table = table[table.sum(axis=1) > 1]
    if np.count_nonzero(table.sum(axis=0)) < 2:
        return np.nan
    return float(krippendorff.alpha(value_counts=table.astype(int), level_of_measurement=level))


def interval(
    statistic: Statistic, columns: Floats, questions: Sequence[str]
) -> tuple[float, float] | None:
    """95%, by percentiles. Whole questions are drawn: the claims of one are not independent."""
    members: dict[str, list[int]] = {}
    for row, question in enumerate(questions):
        members.setdefault(question, []).append(row)
    if len(members) < FEWEST_QUESTIONS:
        return None
    groups = [np.array(members[question]) for question in sorted(members)]
    random = np.random.default_rng(0)
    values = np.empty(RESAMPLES)
    for resample in range(RESAMPLES):
        drawn = random.integers(len(groups), size=len(groups))
        values[resample] = statistic(*columns[:, np.concatenate([groups[i] for i in drawn])])
    if np.isnan(values).mean() > 0.1:
        return None
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
