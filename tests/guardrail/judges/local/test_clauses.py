import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.judges.local.clauses import claims_in
from guardrail.text.sentences import terms


@pytest.mark.parametrize(
    ("sentence", "claims"),
    [
        (
            "Meloxicam reduces joint pain and improves gait scores.",
            ["Meloxicam reduces joint pain.", "Meloxicam improves gait scores."],
        ),
        (
            "Signs include vomiting, lethargy and fever.",
            ["Signs include vomiting.", "Signs include lethargy.", "Signs include fever."],
        ),
        (
            "A 2019 study found that lameness improved.",
            ["Lameness improved.", "The year is 2019."],
        ),
    ],
)
def test_a_sentence_is_cut_into_claims(sentence, claims):
    assert claims_in(sentence) == claims


@pytest.mark.parametrize(
    "sentence",
    [
        "Give 2 mg/kg by mouth, and repeat every 12 hours.",
        "If the cat is vomiting and fluids are refused, surgery is needed.",
        "It is not used in cats, rabbits and ferrets.",
        "Treatment is a combination of surgery and radiation.",
    ],
)
def test_no_cut_is_made_that_would_change_the_meaning(sentence):
    assert claims_in(sentence) == [sentence]


CLAUSES = ["kidney values rose", "the diet reduces itching", "signs include fever, pain and cough"]
JOINTS = ["; ", ", but ", ", and ", ": ", ", especially where ", " because "]


@given(st.lists(st.tuples(st.sampled_from(CLAUSES), st.sampled_from(JOINTS)), max_size=4))
def test_every_word_of_every_clause_is_in_some_claim(parts):
    sentence = "".join(clause + joint for clause, joint in parts) + "cats are affected"
    kept = set(terms(" ".join(claims_in(sentence))))
    assert set(terms(sentence)) - {"especi"} <= kept
