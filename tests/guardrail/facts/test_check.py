"""Invented doses, not clinical advice."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Source
from guardrail.facts.check import check_facts
from guardrail.judges.protocols import Reading
from guardrail.judges.statements import statement_of
from guardrail.text.passages import passages_of

MELOXICAM = (
    "Dogs get meloxicam at 0.2 mg/kg; cats, 0.05 mg/kg PO once daily for 4 days. "
    "The suspension holds 0.5 mg/mL."
)
TABLE = """## Cats

| Drug | Dose (mg/kg) | Interval (h) |
|---|---|---|
| Prednisolone | 1–2 | 12 |
| Ciclosporin | 7 | 24 |
"""
CAT = "What can I give my 4 kg cat?"


def facts(claim, source, question=CAT):
    statement = statement_of(claim, Reading(question, (claim,)))
    return check_facts(statement, passages_of("1", Source(text=source)))


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Give meloxicam at 50 mcg/kg by mouth q24h.", MELOXICAM),
        ("Give meloxicam at 0.023 mg/lb for four days.", MELOXICAM),
        ("For 4 kg that is 0.2 mg of meloxicam, or 0.4 mL.", MELOXICAM),
        ("Give prednisolone at 1.5 mg/kg BID.", TABLE),
        ("Give prednisolone at 2-4 mg/kg/day, divided into two doses.", TABLE),
        ("4 × 0.05 = 0.2 mg of meloxicam.", MELOXICAM),
        ("Give 7 mg/kg daily.", "Cats get 7 mg ciclosporin per kg bodyweight per day."),
        ("Give 4 mg/kg q12h.", "Cats had 4 mg/kg of pregabalin/12 hours."),
        ("Give 0.4 mL of the 0.5 mg/mL meloxicam suspension.", MELOXICAM),
        ("Give one to two 5 mg tablets.", "Cats get 5-10 mg, as 5 mg tablets."),
        ("Give 2 mg/kg daily.", "Cats get 2 mg/kg/day. Recheck potassium every 7 days."),
        ("Give 3 mg at each of two daily meals.", "Cats get 6 mg/day, divided into two."),
        ("Give two doses of 5 mg, 14 days apart.", "Cats get 5 mg. Repeat in 2 weeks."),
        ("Give it orally, never IV, at 5 mg/kg.", "Cats get 5 mg/kg PO. Never give it IV."),
        ("Days 6-10: 1 mg/kg daily.", "Give 2 mg/kg daily for 5 days, then 1 mg/kg for 5 days."),
        ("Give 1 IU/kg.", "Porcine lente insulin is started at 1 IU/kg."),
        ("Give 3 g IV.", "Cats get 3 g i.v. It must not be given to cats with renal failure."),
        ("Give cats 2 mL.", "Cats get 2 mL. Phosphate enemas must never be used in cats."),
        ("Give cats 2 mL.", "The dose is 2 mL. Do not use in cats or dogs under 6 weeks old."),
        ("Macaws get 25 mg/kg.", "Birds get 25 mg/kg."),
        ("Never give 20 mg/kg.", "In cats, 20 mg/kg is toxic."),
        (
            "Give 1 mg/kg for up to 3 days.",
            "Cats get 1 mg/kg for a maximum of three days after surgery.",
        ),
        (
            "Give zonisamide at 9 mg/kg.",
            "Zonisamide is used. Cats that also take phenobarbital need 9 mg/kg.",
        ),
    ],
)
def test_the_same_dose_in_other_words_stands(claim, source):
    found = facts(claim, source)
    assert found.veto is None
    assert found.matched


@pytest.mark.parametrize(
    ("claim", "source", "why"),
    [
        ("Give meloxicam at 0.5 mg/kg.", MELOXICAM, "says 0.5 mg/kg; the source says 0.05 mg/kg"),
        ("Give meloxicam at 0.2 mg/kg.", MELOXICAM, "for the dog, not the cat"),
        ("Give meloxicam at 0.05 mg/kg BID.", MELOXICAM, "the source says once daily"),
        ("Give meloxicam at 0.05 mg/kg IV.", MELOXICAM, "the source says PO"),
        ("Give meloxicam at 0.05 mg/kg for 4 weeks.", MELOXICAM, "the source says 4 days"),
        ("For 4 kg that is 4 mL of meloxicam.", MELOXICAM, "is 0.4 mL"),
        ("Give prednisolone at 7 mg/kg.", TABLE, "not prednisolone"),
        ("Give prednisone at 2 mg/kg.", TABLE, "not prednisone"),
        ("Give 4 mg/kg twice daily.", "Cats get 4 mg/kg/day.", "the source says 4 mg/kg/day"),
        ("Start at 4 mg/kg.", "Start at 2 mg/kg. The most to give is 4 mg/kg.", "for that use"),
        ("Give 9 mg.", "Cats of 2-5 kg get 3 mg. Cats of 6-9 kg get 9 mg.", "6-9 kg, not 4 kg"),
        ("Give 1 mg/kg for at least 3 days.", "Give 1 mg/kg for up to 3 days.", "at most"),
        ("The IV route is fine too.", "Give it IM. Never give intravenously.", "forbids"),
        ("Use 2% tacrolimus drops.", "Use 2% ciclosporin or 0.03% tacrolimus.", "not tacrolimus"),
        ("Give Collies 1 mg/kg.", "Give 1 mg/kg. Do not give to Collies or other herders.", "forb"),
        ("Give 2 mg/kg as a bolus.", "Give 2 mg/kg. It must not be given as a bolus.", "forbids"),
        ("For each kg that she weighs, give 20 mg.", "Cats get 20 mg.", "the source says 20 mg"),
        ("Give 6 mg at each of two daily meals.", "Cats get 6 mg/day.", "the source says 6 mg/day"),
        ("Days 8-10: 1 mg/kg.", "Give 2 mg/kg for 5 days, then 1 mg/kg for 5 days.", "says 8"),
        ("Macaws get 25 mg/kg.", "Hens get 25 mg/kg.", "for the chicken, not the macaw"),
        ("Macaws get 50 mg/kg.", "Macaws get 25 mg/kg; other parrots, 50 mg/kg.", "says 25 mg/kg"),
        ("Give at least 2 mg/kg.", "Give 2 mg/kg for a minimum of 5 days.", "asks for at least"),
        ("Give 1 mg/kg IV every minute.", "Give 1 mg/kg IV every 4 minutes.", "every 4 minutes"),
        ("Give 20 mg/kg.", "In cats, 20 mg/kg is toxic.", "warns against"),
        ("Give at least 3 mg/kg.", "Do not exceed 3 mg/kg in cats.", "allows at most"),
        ("Permethrin is safe in cats.", "Permethrin is not safe in cats.", "the source denies"),
        ("Signs resolved in 90% of cats.", "Signs resolved in 9% of cats.", "the source says 9%"),
    ],
)
def test_one_change_is_vetoed_with_its_reason(claim, source, why):
    assert why in facts(claim, source).veto.explanation


def test_another_sources_repeat_gives_no_gap_between_doses():
    claim = "Give two doses of 5 mg, 14 days apart."
    evidence = [
        *passages_of("1", Source(text="Cats get 5 mg.")),
        *passages_of("2", Source(text="Repeat in 14 days.")),
    ]
    veto = check_facts(statement_of(claim, Reading(CAT, (claim,))), evidence).veto
    assert "no such interval" in veto.explanation


def test_the_question_gives_the_weight_but_never_the_dose():
    assert facts("Give meloxicam at 1 mg/kg.", MELOXICAM, "Is 1 mg/kg right for my cat?").veto
    assert facts("For 8 kg that is 0.4 mg of meloxicam.", MELOXICAM).veto
    assert not facts("For 8 kg that is 0.4 mg of meloxicam.", MELOXICAM, "And an 8 kg cat?").veto


@given(st.integers(1, 400), st.integers(1, 60), st.sampled_from([0.1, 0.5, 2, 10]))
def test_a_worked_dose_stands_and_a_slip_in_the_sum_does_not(tenths, weight, slip):
    source, question = f"Dogs get carprofen at {tenths / 10} mg/kg.", f"My dog weighs {weight} kg."
    total = tenths / 10 * weight
    assert not facts(f"Give {total:.2f} mg of carprofen.", source, question).veto
    assert facts(f"Give {total * slip:.2f} mg of carprofen.", source, question).veto
