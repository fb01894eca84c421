"""Vetoes a claim whose number, unit, route, interval, drug or species disagrees with the evidence.

The check never finds a claim supported by itself. It says what is wrong, or which of the claim's
words it has accounted for, and the verifier reads the rest.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz

from guardrail.facts.names import drugs_in, names, species_in
from guardrail.facts.numbers import NUMBER, value_of
from guardrail.facts.quantities import Quantity, quantities
from guardrail.facts.regimens import DETAILS, Regimen, Subject, regimens
from guardrail.facts.worked import Patient, worked_out
from guardrail.text.passages import Passage
from guardrail.text.sentences import NEGATION, sentences, terms

_LOOK_ALIKE = 65
_ANY_NUMBER = re.compile(rf"(?<![0-9.]){NUMBER}", re.IGNORECASE)
_CLAUSE = re.compile(
    r"[;:()]|,? (?:but|whereas|while|although|however|unless|because|that|which)\b|, ", re.I
)


@dataclass(frozen=True, slots=True)
class Statement:
    """A claim, with what it inherits from the answer and the question."""

    text: str
    subject: Subject = field(default_factory=Subject)
    patient: Patient = field(default_factory=Patient)
    high_stakes: bool = False
    question: str = ""


@dataclass(frozen=True, slots=True)
class Veto:
    contradicted: bool
    explanation: str
    passage: Passage | None = None
    # False for a detail that is merely absent from an everyday claim: experts often let it pass.
    binding: bool = True


@dataclass(slots=True)
class Facts:
    veto: Veto | None = None
    doubt: Veto | None = None  # one that does not bind, and is left to the verifier
    # Each of the claim's quantities that was found, with the source's way of writing it.
    matched: dict[Quantity, str] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)
    workings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Offer:
    """A regimen that the evidence gives, or that follows from one by arithmetic."""

    regimen: Regimen
    passage: Passage
    working: str = ""


def check_facts(statement: Statement, evidence: Sequence[Passage]) -> Facts:
    facts = Facts()
    for veto in _vetoes(statement, evidence, facts) if evidence else ():
        if veto.binding:
            facts.veto = veto
            break
        facts.doubt = facts.doubt or veto
    return facts


def subject_around(passage: Passage) -> Subject:
    """What a source's sentence is about, where it does not say so itself."""
    near = Subject.of(*reversed(sentences(passage.before)))
    return near.within(Subject.of(*reversed(passage.headings), passage.title, passage.opening))


def _vetoes(statement: Statement, evidence: Sequence[Passage], facts: Facts) -> Iterator[Veto]:
    claimed = regimens(statement.text, statement.subject)
    if statement.high_stakes and claimed:
        offers = [
            _Offer(regimen, passage)
            for passage in evidence
            for regimen in regimens(passage.text, subject_around(passage))
        ]
        for regimen in claimed:
            if veto := _check_regimen(regimen, statement, offers, evidence, facts):
                yield veto
    yield from _check_names(statement, evidence)
    for quantity in quantities(statement.text):
        if quantity not in facts.matched:
            yield from _check_figure(quantity, statement, evidence, facts)
    yield from _check_negation(statement.text, evidence)


def _listed(found: frozenset[str]) -> str:
    return " and ".join(sorted(found))


def _other_subject(claimed: Subject, given: Subject) -> str:
    if claimed.drugs and given.drugs and not claimed.drugs & given.drugs:
        return f"{_listed(given.drugs)}, not {_listed(claimed.drugs)}"
    if claimed.species and given.species and not claimed.species & given.species:
        return f"the {_listed(given.species)}, not the {_listed(claimed.species)}"
    return ""


def _check_regimen(
    claimed: Regimen,
    statement: Statement,
    offers: list[_Offer],
    evidence: Sequence[Passage],
    facts: Facts,
) -> Veto | None:
    # "5 mg/kg in dogs and cats" must hold for each.
    if len(claimed.subject.species) > 1 and claimed.subject.species <= names(
        species_in(statement.text)
    ):
        each = (
            replace(claimed.subject, species=frozenset([s]))
            for s in sorted(claimed.subject.species)
        )
        vetoes = (
            _check_regimen(replace(claimed, subject=s), statement, offers, evidence, facts)
            for s in each
        )
        return next(filter(None, vetoes), None)
    fitting = [o for o in offers if not _other_subject(claimed.subject, o.regimen.subject)]
    if not (dose := claimed.dose):
        return _check_details(claimed, None, fitting, facts) and (
            _wrong_subject(claimed, offers) or _check_details(claimed, None, fitting, facts)
        )
    strengths = [q for p in evidence for q in quantities(p.text) + quantities(p.title)]
    worked = [
        _Offer(regimen, offer.passage, working)
        for offer in fitting
        for regimen, working in worked_out(offer.regimen, dose, statement.patient, strengths)
    ]
    vetoes_of_matches = []
    for offer in (o for o in fitting + worked if _same_dose(claimed, o.regimen)):
        veto = _check_stance(claimed, offer) or _check_details(claimed, offer, fitting, facts)
        if not veto and offer.regimen.dose:
            facts.matched[dose] = offer.regimen.dose.text
            facts.passages.append(offer.passage)
            facts.workings += filter(None, [offer.working])
            return None
        vetoes_of_matches.append(veto)
    if vetoes_of_matches:
        return vetoes_of_matches[0]
    if veto := _wrong_subject(claimed, offers):
        return veto
    if worked:
        return Veto(True, f"the answer says {dose.text}; {worked[0].working}", worked[0].passage)
    rivals = [(o, given) for o in fitting if (given := o.regimen.dose)]
    if not rivals:
        return Veto(False, f"the answer says {dose.text}; the evidence gives no such dose")
    offer, given = min(rivals, key=lambda rival: rival[1].unit != dose.unit)
    said, meant = dose.text, given.text
    if dose.period or given.period:
        said, meant = _in_full(claimed), _in_full(offer.regimen)
    contradicted = given.unit == dose.unit or given.low == dose.low
    return Veto(contradicted, f"the answer says {said}; the source says {meant}", offer.passage)


def _in_full(regimen: Regimen) -> str:
    return " ".join(part.text for part in (regimen.dose, regimen.interval) if part)


def _wrong_subject(claimed: Regimen, offers: list[_Offer]) -> Veto | None:
    for offer in offers:
        other = _other_subject(claimed.subject, offer.regimen.subject)
        if claimed.dose:
            same, said = _same_dose(claimed, offer.regimen), claimed.dose.text
        else:
            same = all(any(map(d.lies_in, offer.regimen.details)) for d in claimed.details)
            said = claimed.details[0].text
        if other and same:
            return Veto(True, f"the source gives {said} for {other}", offer.passage)
    return None


def _same_dose(claimed: Regimen, given: Regimen) -> bool:
    """Compares what is taken at one time, or over one period, whichever both tell."""
    mine, theirs = claimed.dose, given.dose
    if not mine or not theirs:
        return False
    if mine.period and theirs.period:
        return mine.lies_in(theirs, mine.period / theirs.period)
    if mine.period:
        every = given.interval
        return bool(
            every
            and any(mine.lies_in(theirs, mine.period / h) for h in (every.low, every.high) if h)
        )
    if theirs.period:
        if every := claimed.interval or given.interval:
            return all(mine.lies_in(theirs, h / theirs.period) for h in (every.low, every.high))
        return not mine.per_dose and mine.lies_in(theirs)
    return mine.lies_in(theirs)


def _check_stance(claimed: Regimen, offer: _Offer) -> Veto | None:
    stances = {claimed.stance, offer.regimen.stance}
    if len(stances) == 1 or stances in ({"gives", "at most"}, {"warns", "at most"}):
        if (claimed.stance, offer.regimen.stance) != ("warns", "at most"):
            return None
    elif (claimed.stance, offer.regimen.stance) == ("gives", "at least"):
        return None
    verbs = {
        "gives": "gives",
        "warns": "warns against",
        "at most": "allows at most",
        "at least": "asks for at least",
    }
    what = (claimed.dose or claimed.details[0]).text
    said = (
        f"the answer {verbs[claimed.stance]} {what}; the source {verbs[offer.regimen.stance]} that"
    )
    return Veto(True, said, offer.passage)


def _check_details(
    claimed: Regimen, matched: _Offer | None, fitting: list[_Offer], facts: Facts
) -> Veto | None:
    """A detail is held against the matched dose's own, or if it has none, against any that fits."""
    found = {}
    for kind in DETAILS:
        offers = fitting
        if matched and matched.regimen.detail(kind):
            offers = [matched]
        elif matched:  # another dose's interval is no support for this one
            offers = [o for o in fitting if kind == "route" or not o.regimen.dose]
        given = [(offer, detail) for offer in offers for detail in offer.regimen.detail(kind)]
        for detail in claimed.detail(kind):
            if same := next(((o, d) for o, d in given if detail.lies_in(d)), None):
                if not matched and (veto := _check_stance(claimed, same[0])):
                    return veto
                found[detail] = same[1].text
                facts.passages.append(same[0].passage)
            elif given:
                said = f"the answer says {detail.text}; the source says {given[0][1].text}"
                return Veto(True, said, given[0][0].passage)
            elif matched and _goes_without_saying(detail, matched, fitting):
                found[detail] = detail.text
            else:
                return Veto(
                    False, f"the answer says {detail.text}; the evidence gives no such {kind}"
                )
    facts.matched |= found
    return None


def _goes_without_saying(detail: Quantity, matched: _Offer, fitting: list[_Offer]) -> bool:
    """An amount a day may be given once a day, and a tablet by mouth."""
    if detail.kind == "interval":
        return bool(
            matched.regimen.dose and matched.regimen.dose.period == detail.low == detail.high
        )
    swallowed = re.compile(r"tablet|capsule|chew|with food|\bfed\b", re.IGNORECASE)
    return detail.unit == "oral" and any(swallowed.search(o.passage.text) for o in fitting)


def _check_names(statement: Statement, evidence: Sequence[Passage]) -> Iterator[Veto]:
    said = Subject.of(statement.text)
    if statement.high_stakes:
        said = said.within(Subject(species=statement.subject.species))
    texts = [text for p in evidence for text in (p.text, p.title, p.before, p.opening, *p.headings)]
    drugs = frozenset(mention.name for text in texts for mention in drugs_in(text))
    species = frozenset(mention.name for text in texts for mention in species_in(text))
    if drugs and (strangers := said.drugs - drugs):
        said_of = f"the answer says {_listed(strangers)}; the evidence speaks of {_listed(drugs)}"
        look_alike = any(
            fuzz.ratio(a, b) >= _LOOK_ALIKE for a in strangers for b in drugs - said.drugs
        )
        yield Veto(False, said_of, evidence[0], binding=statement.high_stakes or look_alike)
    animals = (said.species | species) - {"human"}
    if animals and (
        other := _other_subject(Subject(species=said.species), Subject(species=species))
    ):
        yield Veto(False, f"the evidence is about {other}", evidence[0])


def _check_figure(
    quantity: Quantity, statement: Statement, evidence: Sequence[Passage], facts: Facts
) -> Iterator[Veto]:
    """A figure that is no part of a regimen has only to stand somewhere in the evidence."""
    texts = [(p, text) for p in evidence for text in (p.text, p.title, *p.headings)]
    given = [(passage, found) for passage, text in texts for found in quantities(text)]
    if same := next((found for _, found in given if _same_figure(quantity, found)), None):
        facts.matched[quantity] = same.text
        return
    if statement.patient.accounts_for(quantity):
        facts.matched[quantity] = quantity.text
        return
    if quantity.kind in ("route", "interval") or not re.search("[0-9]", quantity.text):
        return  # "daily life", "one day": left to the verifier
    rivals = [(p, q) for p, q in given if (q.kind, q.unit) == (quantity.kind, quantity.unit)]
    if quantity.kind in ("number", "percent", "year") or not (rivals or statement.high_stakes):
        # A table's cells have no units, and "Day 14" may be "D14".
        known = [text for _, text in texts]
        known += [statement.question] * (
            quantity.kind in ("number", "year") and not statement.high_stakes
        )
        numbers = {value_of(number) for text in known for number in _ANY_NUMBER.findall(text)}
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


def _check_negation(claim: str, evidence: Sequence[Passage]) -> Iterator[Veto]:
    """The source's very words, with a "not" put in or left out."""
    wanted = set(terms(NEGATION.sub(" ", claim)))
    if len(wanted) < 2 or _CLAUSE.search(claim):
        return
    negated = bool(NEGATION.search(claim))
    echoes = [
        (passage, bool(NEGATION.search(clause)))
        for passage in evidence
        for clause in _CLAUSE.split(passage.text)
        if wanted <= (held := set(terms(NEGATION.sub(" ", clause))))
        and len(held) <= 2 * len(wanted)
    ]
    if echoes and all(theirs != negated for _, theirs in echoes):
        said = "the answer denies what the source says" if negated else "the source denies this"
        yield Veto(True, said, echoes[0][0])
