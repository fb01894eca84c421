import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.facts.names import drugs_in, names, species_in
from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import is_high_stakes
from guardrail.text.sentences import plain


def only(text):
    (quantity,) = quantities(plain(text))
    return quantity


@pytest.mark.parametrize(
    "spellings",
    [
        ["0.05 mg/kg", "50 µg/kg", "50 μg/kg", "50 mcg per kg", "0,05 mg/kg", "0·05 mg·kg⁻¹"],
        ["0.05 mg/kg", ".05\u2009mg kg−1", "fifty micrograms per kilogram", "**0.05** mg/kg"],
        ["25 mg", "twenty-five milligrams", "0.025 g"],
        ["1000 IU", "1,000 units", "1\u202f000 IU", "one thousand international units"],
        ["1.5 mL", "1½ mL", "one and a half millilitres", "1.5 cc"],
        ["2-4 mg/kg", "2–4 mg/kg", "between 2 and 4 mg/kg", "2 mg/kg to 4 mg/kg"],
        ["30 mg/m2", "30 mg/m²", "30 mg per square metre"],
        ["1.5 mg/mL", "15 mg per 10 mL"],
        ["q12h", "BID", "b.i.d.", "twice a day", "every twelve hours", "12-hourly"],
        ["q48h", "every other day", "every second day", "EOD"],
        ["q7d", "weekly", "a week apart"],
        ["5 µg/kg/min", "5 µg/kg each minute"],
        ["2.5 MU", "2.5 million units"],
        ["10 mg/kg", "1 mg per 100 g"],
        ["60 seconds", "60 s", "1 min"],
        ["14 days", "two weeks", "a fortnight"],
        ["90 minutes", "an hour and a half"],
        ["PO", "by mouth", "orally", "per os"],
        ["SC", "SQ", "under the skin"],
        ["62%", "Sixty-two percent"],
    ],
)
def test_equal_things_are_equal_however_they_are_written(spellings):
    first, *others = map(only, spellings)
    assert [other.text for other in others if not first.lies_in(other)] == []
    assert [other.text for other in others if not other.lies_in(first)] == []


@pytest.mark.parametrize(
    ("claimed", "given"),
    [
        ("0.5 mg/kg", "0.05 mg/kg"),
        ("5 mg/kg", "5 µg/kg"),
        ("5 mg/lb", "5 mg/kg"),
        ("5 mg", "5 mg/kg"),
        ("5 mg/kg", "5 mg/m²"),
        ("5 mL", "5 mg"),
        ("2-5 mg/kg", "2-4 mg/kg"),
        ("TID", "BID"),
        ("IV", "IM"),
        ("1,250 mg", "1.25 mg"),
    ],
)
def test_different_things_differ(claimed, given):
    assert not only(claimed).lies_in(only(given))


@given(st.integers(1, 99_999), st.sampled_from(["/kg", " per kg", ""]))
def test_micrograms_convert_and_a_tenfold_slip_does_not(micrograms, basis):
    source = only(f"{micrograms} mcg{basis}")
    assert only(f"{micrograms / 1000:.3f} mg{basis}").lies_in(source)
    assert not only(f"{micrograms / 100:.2f} mg{basis}").lies_in(source)


PIECES = (
    "0 1 5 . , / - ^ x 10 mg kg mL per of to or a half twenty five times day every % q h tablet"
)


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=20).map("".join))
def test_quantities_stand_where_they_say(text):
    for quantity in quantities(text):
        assert text[quantity.start : quantity.end] == quantity.text
        assert quantity.low == quantity.low  # never NaN


def test_names_match_whole_and_by_their_synonyms():
    assert names(drugs_in("Paracetamol, prednisone and pradofloxacin in April")) == {
        "acetaminophen",
        "prednisone",
        "pradofloxacin",
    }
    assert names(species_in("in feline patients and kittens, but not in dogs")) == {"cat"}


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("Give 2 mg/kg.", True),
        ("Carprofen is given twice daily.", True),
        ("Permethrin is safe in cats.", True),
        ("Meloxicam can be given together with prednisolone.", True),
        ("It is contraindicated in renal failure.", True),
        ("Meloxicam inhibits cyclooxygenase.", False),
        ("The trial was published in 2019.", False),
        ("Walk the dog twice daily.", False),
    ],
)
def test_high_stakes(claim, expected):
    assert is_high_stakes(claim) == expected
