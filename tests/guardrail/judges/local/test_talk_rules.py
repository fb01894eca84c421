import pytest

from guardrail.judges.local.talk import may_be_talk

QUESTION = "The label says 5, is that right?"


def test_asking_which_unit_was_meant_may_be_talk():
    assert may_be_talk("Does the label say 5 mg or 5 mL?", QUESTION)


@pytest.mark.parametrize(
    "text",
    [
        "Does the label say 5 mg or 50 mg?",
        "Could you give 5 mg?",
        "Have you pushed calcium into the vein, which is what she needs?",
    ],
)
def test_a_question_that_brings_its_own_advice_goes_to_the_judge(text):
    assert not may_be_talk(text, QUESTION)
