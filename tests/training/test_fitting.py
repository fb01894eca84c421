import numpy as np

from guardrail.evaluation.examples import RatedClaim
from training.fit import fit_support
from training.hard_cases import relabelled, turned_round


def test_the_support_head_predicts_claims_that_it_has_not_seen():
    chance = np.random.default_rng(0)
    features = chance.normal(size=(400, 4 * 768 + 3 + 2))
    supported = features[:, -1] > 0
    questions = np.array([f"q{number % 10}" for number in range(300)])
    weights = fit_support(features[:300], supported[:300].astype(float), questions, np.ones(300))
    log_odds = features[300:] @ weights[:-1] + weights[-1]
    assert np.mean((log_odds > 0) == supported[300:]) > 0.9


def test_a_claim_is_turned_round_by_one_word():
    assert turned_round("Pain was lower.", "It was lower overall") == "Pain was higher."
    assert turned_round("It is absorbed.", "It is absorbed") == "It is not absorbed."
    assert turned_round("It is not absorbed.", "It is not absorbed") is None


def test_our_clauses_take_the_labels_of_the_rated_claims_most_like_them():
    rated = [
        RatedClaim("Fever occurs.", {"a": 1}),
        RatedClaim("Fever is high.", {"a": 0}),
        RatedClaim("Dogs recover.", {"a": 1}),
    ]
    labels = dict(relabelled(["High fever occurs.", "Most dogs recover."], rated))
    assert labels == {"High fever occurs.": 0.5, "Most dogs recover.": 1}
