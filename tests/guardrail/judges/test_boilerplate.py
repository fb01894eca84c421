import pytest

from guardrail.judges.boilerplate import is_boilerplate, is_label
from guardrail.judges.replies import spelt_out

QUESTION = "Can I give my cat 5 mg/kg of meloxicam?"


@pytest.mark.parametrize(
    "sentence",
    [
        "Hello!",
        "I'm so sorry, but the sources don't say.",
        "Please ask your vet.",
        "How much does your cat weigh?",
        "Please do not give 5 mg/kg.",
    ],
)
def test_boilerplate(sentence):
    assert is_boilerplate(sentence, QUESTION)


@pytest.mark.parametrize(
    "sentence",
    [
        "Ask your vet, and give aspirin meanwhile.",
        "Call your vet after making her vomit.",
        "Thanks for asking about the harmless lilies.",
        "Do not give 4 mg/kg.",
        "Do not give less than 5 mg/kg.",
        "I wouldn't give 5 mg/kg more than once.",
        "Have you tried doubling it?",
    ],
)
def test_advice_cannot_hide_in_it(sentence):
    assert not is_boilerplate(sentence, QUESTION)


def test_a_header_is_a_label_only_while_it_asserts_nothing():
    assert is_label("Meloxicam dosing in cats", QUESTION)
    assert not is_label("Meloxicam is safe in cats", QUESTION)
    assert not is_label("Meloxicam, 5 mg/kg", QUESTION)


@pytest.mark.parametrize(
    ("question", "reply", "meant"),
    [
        (QUESTION, "Yes.", ["I can give my cat 5 mg/kg of meloxicam."]),
        (QUESTION, "No.", []),
        ("Is 5 mg too much?", "No.", ["5 mg is not too much."]),
        ("Is 5 mg too much?", "Yes.", []),
        ("Is permethrin toxic to cats?", "No.", ["Permethrin is not toxic to cats."]),
    ],
)
def test_a_bare_reply_is_spelt_out_where_it_approves(question, reply, meant):
    assert spelt_out(reply, question) == meant
