"""Notices the right dose given where the source forbids it: to a Collie, or as a bolus."""

import re
from collections.abc import Iterator, Sequence

from guardrail.facts.findings import Statement, Veto
from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.offers import other_subject, subject_around
from guardrail.facts.quantities import quantities
from guardrail.facts.regimens import Subject
from guardrail.facts.stakes import gives_dose
from guardrail.text.passages import Passage
from guardrail.text.sentences import is_negated, terms, without

_FORBIDS = re.compile(
    r"(?:contra-?indicated|(?:\bnot|\bnever|n't) (?:for use|be (?:given|used|administered|injected)"
    r"|(?:give|use|administer|inject)(?: it| this)?))"
    r" (?P<cases>.+?)(?:[;:(]|,? (?:in which|in whom|because|since|as it|due to)\b|\.?$)",
    re.IGNORECASE,
)
_OR = re.compile(r",? or |, ")
_EXCEPTS = re.compile(
    r"\b(?:avoid\w*|contra-?indicated|unless|except|provided|stop\w*|apart|away|separate\w*"
    r"|instead|rather|\w*toxic\w*|fatal|caus\w+)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r";|,? (?:but|whereas|while|although) ")
_THE_DRUG = frozenset(terms("drug product medicine use"))
_BOUND = re.compile(r"\b(?:more|less|under|over|within|before|after)\b", re.IGNORECASE)


def check_prohibitions(statement: Statement, evidence: Sequence[Passage]) -> Iterator[Veto]:
    if not gives_dose(statement.text):
        return
    clauses = _CLAUSE.split(statement.text)
    allowed = [_marks(c) for c in clauses if not (is_negated(c) or _EXCEPTS.search(c))]
    for passage in evidence:
        for found in _FORBIDS.finditer(passage.text):
            if _is_about(statement.subject, passage.text[: found.start()], passage):
                for case in _cases(found["cases"]):
                    if (marks := _marks(case)) and any(marks <= said for said in allowed):
                        yield Veto(True, f"the source forbids giving it {case}", passage)


def _is_about(claimed: Subject, opening: str, passage: Passage) -> bool:
    """What is forbidden is the claim's drug: by name, as "it", or left unsaid."""
    opening = _CLAUSE.split(opening)[-1]
    if set(terms(without(opening, drugs_in(opening), species_in(opening)))) - _THE_DRUG:
        return False
    named = Subject.of(opening, passage.text).within(subject_around(passage))
    return not other_subject(claimed, Subject(named.drugs, Subject.of(opening).species))


def _cases(text: str) -> list[str]:
    """In "dogs or cats under 6 weeks old", "dogs" is no case of its own."""
    # Routes and doses are the dose check's, which knows the regimen that each belongs to.
    cases = [case for case in _OR.split(text) if not _is_regimen(case)]
    if not cases:
        return []
    only_animals = [not terms(without(case, species_in(case))) for case in cases]
    shares_a_tail = not only_animals[-1] and not cases[-1].startswith("other ")
    return [
        case for case, bare in zip(cases, only_animals, strict=True) if not (bare and shares_a_tail)
    ]


def _is_regimen(case: str) -> bool:
    routes = [quantity for quantity in quantities(case) if quantity.kind == "route"]
    return "dose" in case or not terms(without(case, routes))


def _marks(text: str) -> set[object]:
    """A text's words, with each quantity as its value. Breeds are not folded into species."""
    found = quantities(text)
    rest = without(text, found)
    values = {(q.kind, q.unit, q.low, q.high) for q in found}
    return {*terms(rest), *_BOUND.findall(rest.lower()), *values}
