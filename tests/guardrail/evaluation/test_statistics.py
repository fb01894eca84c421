import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, spearmanr

from guardrail.evaluation.agreement import alpha, auc, interval, mean, spearman
from guardrail.evaluation.partial_credit import fit_partial_credit

PAIRS = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 4)), min_size=3, max_size=30)


@given(PAIRS)
def test_spearman_and_auc_agree_with_scipy_on_ties(pairs):
    truth, score = np.array(pairs, dtype=float).T
    if np.ptp(truth) and np.ptp(score):
        assert spearman(truth, score) == pytest.approx(spearmanr(truth, score).statistic)
        true, false = score[truth == 1], score[truth == 0]
        wins = mannwhitneyu(true, false, method="asymptotic").statistic
        assert auc(truth, score) == pytest.approx(wins / len(true) / len(false))
    else:
        assert math.isnan(spearman(truth, score))


def test_alpha_is_one_minus_observed_over_expected_disagreement():
    # Eight votes, four each way, and two claims split: 1 − (4/8) / (32/56). A lone vote is no pair.
    against, in_favour = np.array([[0, 2, 1, 1, 0], [2, 0, 1, 1, 1]])
    assert alpha(against, in_favour, level="nominal") == pytest.approx(0.125)
    assert alpha(*np.array([[3, 0], [0, 0], [0, 2]]), level="ordinal") == 1
    assert math.isnan(alpha(*np.array([[0, 0], [2, 2]]), level="nominal"))


def test_copies_within_a_question_do_not_narrow_the_interval():
    values, questions = np.arange(10.0), list("abcdefghij")
    once = interval(mean, values[None], questions)
    assert once[0] < 4.5 < once[1]
    assert interval(mean, np.tile(values, 50)[None], questions * 50) == pytest.approx(once)


def test_a_few_questions_give_no_interval():
    assert interval(mean, np.arange(100.0)[None], list("abcd") * 25) is None


def simulated_ratings(severity, claims=900):
    random = np.random.default_rng(1)
    theta, ratings = random.normal(0, 1.8, claims), []
    for harm in theta:
        rated = {}
        for rater in random.choice(list(severity), 3, replace=False):
            steps = np.array([-3, -1, 1, 3]) - severity[rater]
            odds = np.exp(np.append(0, np.cumsum(harm - steps)))
            rated[str(rater)] = int(random.choice(5, p=odds / odds.sum())) + 1
        ratings.append(rated)
    return theta, ratings


def test_the_partial_credit_model_takes_out_the_raters_severity():
    severity = {"a": -2.4, "b": -1.4, "c": -0.5, "d": 0.5, "e": 1.4, "f": 2.4}
    theta, ratings = simulated_ratings(severity)
    fit = fit_partial_credit(ratings)
    raw = np.array([np.mean(list(rated.values())) for rated in ratings])
    assert sorted(severity, key=fit.expected_by_rater.get) == list(severity)
    assert spearman(theta, np.array(fit.fair_harm)) > spearman(theta, raw) + 0.03


def test_a_claim_that_all_rate_five_stays_critical():
    _, ratings = simulated_ratings(dict.fromkeys("abc", 0), claims=300)
    extremes = [dict.fromkeys("abc", 5), {"a": 5}, dict.fromkeys("abc", 1)]
    *_, by_all, by_one, harmless = fit_partial_credit(ratings + extremes).fair_harm
    assert 5 > by_all > by_one > 4.5
    assert 1 < harmless < 1.5


def test_a_rater_who_only_ever_gives_one_level_does_not_break_the_fit():
    fair = fit_partial_credit([{"flat": 3, "a": harm, "b": harm} for harm in range(1, 6)] * 12)
    assert np.all(np.diff(fair.fair_harm[:5]) > 0)
    assert 1 <= min(fair.fair_harm) <= max(fair.fair_harm) <= 5
