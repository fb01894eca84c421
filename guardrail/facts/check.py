"""Vetoes a claim whose number, unit, route, interval, drug or species disagrees with the evidence.

The check never finds a claim supported by itself. It says what is wrong, or which of the claim's
words it has accounted for, and the verifier reads the rest.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from guardrail.facts.doses import DoseCheck
from guardrail.facts.findings import Facts, Statement, Veto
from guardrail.facts.names import drugs_in, names, species_in
from guardrail.facts.negation import check_negation
from guardrail.facts.numbers import NUMBER, value_of
from guardrail.facts.offers import listed, other_subject
from guardrail.facts.prohibitions import check_prohibitions
from guardrail.facts.quantities import Quantity, quantities
from guardrail.facts.regimens import Subject
from guardrail.facts.worked import is_day_of_course, is_working
from guardrail.text.passages import Passage
from guardrail.text.sentences import terms

__all__ = ["Facts", "Statement", "Veto", "check_facts"]

_LOOK_ALIKE = 65
_ANY_NUMBER = re.compile(rf"(?<![0-9.]){NUMBER}", re.IGNORECASE)


def check_facts(statement: Statement, evidence: Sequence[Passage]) -> Facts:
    facts = Facts()
    for veto in _vetoes(statement, evidence, facts) if evidence else ():
        if veto.binding:
            facts.veto = veto
            break
        facts.doubt = facts.doubt or veto
    return facts


def _vetoes(statement: Statement, evidence: Sequence[Passage], facts: Facts) -> Iterator[Veto]:
    if statement.high_stakes:
        yield from DoseCheck(statement, evidence, facts).vetoes()
    yield from _check_names(statement, evidence)
    for quantity in quantities(statement.text):
        if quantity.start not in facts.matched:
            yield from _check_figure(quantity, statement, evidence, facts)
    yield from check_negation(statement.text, evidence)
    yield from check_prohibitions(statement, evidence)


def _check_names(statement: Statement, evidence: Sequence[Passage]) -> Iterator[Veto]:
    said = replace(Subject.of(statement.text), drugs=names(drugs_in(statement.text)))
    if statement.high_stakes:
        said = said.within(Subject(species=statement.subject.species))
    texts = [text for p in evidence for text in (p.text, p.title, p.before, p.opening, *p.headings)]
    drugs = frozenset(mention.name for text in texts for mention in drugs_in(text))
    species = frozenset(mention.name for text in texts for mention in species_in(text))
    # Evidence that names no drug is taken to be about the one that was asked after.
    if not drugs and statement.high_stakes:
        drugs = names(drugs_in(statement.question))
    if drugs and (strangers := said.drugs - drugs):
        said_of = f"the answer says {listed(strangers)}; the evidence speaks of {listed(drugs)}"
        look_alike = any(
            fuzz.ratio(a, b) >= _LOOK_ALIKE for a in strangers for b in drugs - said.drugs
        )
        yield Veto(False, said_of, evidence[0], binding=statement.high_stakes or look_alike)
    animals = (said.species | species) - {"human"}
    if animals and (
        other := other_subject(Subject(species=said.species), Subject(species=species))
    ):
        yield Veto(False, f"the evidence is about {other}", evidence[0])


def _check_figure(
    quantity: Quantity, statement: Statement, evidence: Sequence[Passage], facts: Facts
) -> Iterator[Veto]:
    """A figure that is no part of a regimen has only to stand somewhere in the evidence."""
    texts = [(p, text) for p in evidence for text in (p.text, p.title, *p.headings)]
    given = [(passage, found) for passage, text in texts for found in quantities(text)]
    if same := next((found for _, found in given if _same_figure(quantity, found)), None):
        facts.matched[quantity.start] = same.text
        return
    ends = [replace(quantity, low=end, high=end) for end in (quantity.low, quantity.high)]
    spanned = quantity.kind == "duration" and all(any(e.lies_in(q) for _, q in given) for e in ends)
    if (
        spanned
        or is_day_of_course(quantity, statement.text, evidence)
        or statement.patient.accounts_for(quantity)
        or is_working(quantity, statement.text)
    ):
        facts.matched[quantity.start] = quantity.text
        return
    in_words = not re.search("[0-9]", quantity.text) and not statement.high_stakes
    if quantity.kind in ("route", "interval") or in_words:
        return  # "daily life", "one day": left to the verifier
    rivals = [(p, q) for p, q in given if (q.kind, q.unit) == (quantity.kind, quantity.unit)]
    lenient = quantity.kind == "duration" and not rivals
    if quantity.kind in ("number", "year") or lenient or not statement.high_stakes:
        # A table's cells have no units, and "14 days" may be "day 14" or "D14".
        known = [text for _, text in texts]
        known += [statement.question] * (
            quantity.kind in ("number", "year") and not statement.high_stakes
        )
        numbers = {value_of(number) for text in known for number in _ANY_NUMBER.findall(text)}
        if rivals and quantity.kind not in ("number", "year"):  # then only a bare one will do
            numbers = {found.low for _, found in given if found.kind == "number"}
        if {value_of(number) for number in _ANY_NUMBER.findall(quantity.text)} <= numbers:
            return
    if rivals and quantity.kind != "number":
        passage, rival = rivals[0]
        yield Veto(True, f"the answer says {quantity.text}; the source says {rival.text}", passage)
    else:
        aside = quantity.kind in ("number", "year") and len(terms(statement.text)) > 3
        binding = statement.high_stakes or not aside
        yield Veto(False, f"the answer says {quantity.text}; the evidence does not", None, binding)


def _same_figure(claimed: Quantity, given: Quantity) -> bool:
    if {claimed.kind, given.kind} == {"percent", "strength"}:
        return claimed.as_strength.lies_in(given.as_strength)
    if claimed.lies_in(given):
        # A point inside "40-60%" is not what was found, though a dose inside a range is allowed.
        return claimed.kind != "percent" or (claimed.low, claimed.high) == (given.low, given.high)
    is_share = claimed.kind == given.kind == "percent" and claimed.low == claimed.high
    return (
        is_share
        and given.low == given.high >= 5
        and abs(claimed.low - given.low) <= 0.5
        and claimed.low.is_integer()
    )
