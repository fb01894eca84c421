"""Notices the right number for the wrong purpose: a maintenance dose given out as the first one."""

import re

from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.quantities import quantities
from guardrail.facts.regimens import Regimen
from guardrail.text.passages import Passage
from guardrail.text.sentences import is_negated, stem, terms, without

# They are said of any dose, so they tell no two apart.
DOSING_WORDS = """give given giving administer administered administration dose dosed dosage dosing
    use used take get receive treat treated recommended recommend usual usually typical typically
    standard route frequency interval duration drug species amount rate total body weight equal
    equivalent equates corresponds work come means approximately approx roughly around every day
    daily time weighing weigh need require patient source label formulary list listed state
    according year divide divided split portion part two three four half apart solution suspension
    liquid volume strength concentration injection inject injected injectable draw tablet capsule
    apply applied course regimen schedule range out calculate calculated calculation x medication
    animal pet size anywhere continue continued lasting delivered supplies provides makes way spaced
    morning evening purpose effect indication low high step convert not titrate infuse
    infusion bolus run minimum maximum"""
_COMMON = frozenset(terms(DOSING_WORDS))
_START = stem("start")
_SAME = dict.fromkeys(terms("begin began initial initiate loading first induction"), _START)
_SAME |= {stem("prevent"): stem("prophylaxis"), stem("prophylactic"): stem("prophylaxis")}
_TAIL = re.compile(r"\b(?:for|in|if|when|on each|as) [^,;()]*")


def _purpose(text: str) -> set[str]:
    rest = without(text, quantities(text), drugs_in(text), species_in(text))
    return {_SAME.get(term, term) for term in terms(rest)} - _COMMON


def belongs_to_rival(
    claimed: Regimen, matched: tuple[Regimen, Passage], rival: tuple[Regimen, Passage]
) -> bool:
    """The claim has words that introduce the rival dose, and none that mark the matched one."""
    (own, passage), (other, other_passage) = matched, rival
    if not (own.dose and other.dose) or own.dose.lies_in(other.dose):
        return False
    if is_negated(claimed.words) or is_negated(other.words):
        return False
    together = passage == other_passage
    if together and own.dose.unit != other.dose.unit:
        return False  # one dose, told in two ways
    start, end = other.stretch
    before = other_passage.text[start if together else 0 : other.dose.start]
    tail = _TAIL.search(other_passage.text, other.dose.end, end)
    theirs = _purpose(" ".join([*other_passage.headings, before, tail[0] if tail else ""]))
    own_text = passage.text[slice(*own.stretch)] if together else passage.text
    ours = _purpose(" ".join([*passage.headings, own_text]))
    if together and own.dose.start > other.dose.start:
        theirs -= {_START}  # "start at 1 mg/kg, or 2 mg/kg if…"
    said = _purpose(claimed.words)
    shared = _purpose(passage.title) if passage.title == other_passage.title else set()
    return bool(said & theirs - ours - shared) and not said & ours - _purpose(other.words) - theirs
