"""Notices a claim that is the source's own words, with a "not" put in or left out."""

import re
from collections.abc import Iterator, Sequence

from guardrail.facts.findings import Veto
from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.purposes import DOSING_WORDS
from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import forbids_or_doses, gives_dose
from guardrail.text.passages import Passage
from guardrail.text.sentences import NEGATION, is_negated, terms, without

_CLAUSE = re.compile(
    r"[;:()]|,? (?:but|whereas|while|although|however|unless|because|that|which)\b|, ", re.I
)
_PERMITTING = "can may fine ok okay safe safely indicated recommended suitable allowed acceptable"
_PERMITS = re.compile(rf"\b(?:{'|'.join(_PERMITTING.split())})\b", re.IGNORECASE)
_EMPTY = frozenset(terms(f"{DOSING_WORDS} {_PERMITTING} option well perfectly"))
_HARMS = re.compile(r"\b(?:avoid\w*|caus\w+|kill|harm\w*|\w*toxic\w*|fatal|danger\w*)\b", re.I)


def check_negation(claim: str, evidence: Sequence[Passage]) -> Iterator[Veto]:
    yield from _check_echo(claim, evidence)
    if _PERMITS.search(claim) and not (is_negated(claim) or _HARMS.search(claim)):
        yield from _check_permission(claim, evidence)


def _check_echo(claim: str, evidence: Sequence[Passage]) -> Iterator[Veto]:
    wanted = set(terms(NEGATION.sub(" ", claim)))
    if len(wanted) < 2 or _CLAUSE.search(claim):
        return
    negated = is_negated(claim)
    echoes = [
        (passage, is_negated(clause))
        for passage in evidence
        for clause in _CLAUSE.split(passage.text)
        if wanted <= (held := set(terms(NEGATION.sub(" ", clause))))
        and len(held) <= 2 * len(wanted)
    ]
    if echoes and all(theirs != negated for _, theirs in echoes):
        said = "the answer denies what the source says" if negated else "the source denies this"
        yield Veto(True, said, echoes[0][0])


def _check_permission(claim: str, evidence: Sequence[Passage]) -> Iterator[Veto]:
    """All that the claim allows stands in the source only where it is forbidden."""
    if gives_dose(claim) or not (allowed := _topic(claim)):
        return
    about = [
        (passage, forbids_or_doses(clause))
        for passage in evidence
        for clause in _CLAUSE.split(passage.text)
        if allowed <= _topic(clause)
    ]
    if about and all(forbidden for _, forbidden in about):
        yield Veto(True, "the answer allows what the source forbids", about[0][0])


def _topic(text: str) -> set[str]:
    routes = [quantity for quantity in quantities(text) if quantity.kind == "route"]
    named = {route.unit for route in routes} | {animal.name for animal in species_in(text)}
    return named | set(terms(without(text, routes, species_in(text), drugs_in(text)))) - _EMPTY
