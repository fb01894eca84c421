"""Holds each regimen in a claim against those that the evidence gives, or that follow from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guardrail.facts.findings import Facts, Statement, Veto
from guardrail.facts.names import names, species_in
from guardrail.facts.offers import (
    Offer,
    goes_without_saying,
    is_daily_amount,
    most_specific,
    offers_in,
    other_subject,
    same_detail,
    same_dose,
    subject_around,
)
from guardrail.facts.purposes import belongs_to_rival
from guardrail.facts.quantities import Quantity, quantities
from guardrail.facts.regimens import DETAILS, EACH_DAY, Regimen, Subject, regimens
from guardrail.facts.stance import VERBS, agree, stance_of
from guardrail.facts.worked import worked_out
from guardrail.text.passages import Passage

_SHARE = re.compile(r"\b(?:by|in) $|(?<=[%t]) of \w+s\b")
_LEAST = re.compile(r"\bminimum (?:\w+ )?dos[ea]", re.IGNORECASE)
_REPEATS = re.compile(r"\b(?:same|this|that) dos[ea]", re.IGNORECASE)
_INSTRUCTS = re.compile(r"\b(?:give|use|administer|start|safe|take|have|recommended|dose is)", re.I)


class DoseCheck:
    def __init__(self, statement: Statement, evidence: Sequence[Passage], facts: Facts) -> None:
        self._statement, self._evidence, self._facts = statement, evidence, facts
        self._offers = [offer for passage in evidence for offer in offers_in(passage)]

    def vetoes(self) -> Iterator[Veto]:
        statement = self._statement
        told = regimens(statement.text, statement.subject)
        for claimed in told:
            if claimed.dose and statement.patient.accounts_for(claimed.dose):
                continue  # a weight in grams
            subjects = [claimed.subject]
            # "5 mg/kg in dogs and cats" must hold for each.
            species, named = claimed.subject.species, names(species_in(statement.text))
            if frozenset() < species <= named and (claimed.dose or not told[0].dose):
                subjects = [
                    replace(claimed.subject, species=frozenset([s])) for s in sorted(species)
                ]
            yield from filter(None, (self._check(replace(claimed, subject=s)) for s in subjects))

        yield from self._check_percentages()

    def _check_percentages(self) -> Iterator[Veto]:
        """A solution's strength, like a dose, may be another drug's or another animal's."""
        statement = self._statement
        for claimed in regimens(statement.text, statement.subject, dosed_in="percent"):
            if not claimed.dose or _is_share(claimed.dose, statement.text):
                continue
            offered = [
                (given, passage)
                for passage in self._evidence
                for given in regimens(passage.text, subject_around(passage), dosed_in="percent")
                if given.dose
            ]
            same = [(given, passage) for given, passage in offered if same_dose(claimed, given)]
            # Where there is only one strength, it is for every animal in the source.
            about = claimed.subject if len(same) < len(offered) else Subject(claimed.subject.drugs)
            others = [(other_subject(about, given.subject), passage) for given, passage in same]
            if others and all(other for other, _ in others):
                said = f"the source gives {claimed.dose.text} for {others[0][0]}"
                yield Veto(True, said, others[0][1])

    def _check_weight_band(self, offer: Offer) -> Veto | None:
        weights = self._statement.patient.weights
        bands = [q for q in quantities(offer.passage.text) if q.kind == "weight" and q.low < q.high]
        if len(bands) != 1 or not weights or any(w.lies_in(bands[0]) for w in weights):
            return None
        if not offer.regimen.dose or "/" in offer.regimen.dose.unit or offer.working:
            return None  # a rate holds at any weight
        said = f"the source gives that for {bands[0].text}, not {weights[0].text}"
        return Veto(True, said, offer.passage)

    def _check(self, claimed: Regimen) -> Veto | None:
        fitting = [o for o in self._offers if not other_subject(claimed.subject, o.regimen.subject)]
        fitting = most_specific(claimed.subject, fitting)
        if not (dose := claimed.dose):
            veto = self._check_details(claimed, None, fitting)
            return veto and (self._wrong_subject(claimed) or veto)
        worked = self._worked_out(claimed, dose, fitting)
        vetoes = []
        for offer in (o for o in fitting + worked if same_dose(claimed, o.regimen)):
            veto = self._check_stance(claimed, offer) or _check_purpose(claimed, offer, fitting)
            veto = veto or self._check_weight_band(offer)
            if veto := veto or self._check_details(claimed, offer, fitting):
                vetoes.append(veto)
            elif offer.regimen.dose:
                self._facts.matched[dose.start] = offer.regimen.dose.text
                if dose.period:  # "daily" in "a daily total" was no interval
                    said = quantities(self._statement.text)
                    daily = (q for q in said if EACH_DAY.fullmatch(q.text))
                    self._facts.matched |= {word.start: word.text for word in daily}
                self._facts.passages.append(offer.passage)
                self._facts.workings += filter(None, [offer.working])
                return None
        if veto := vetoes[0] if vetoes else self._wrong_subject(claimed):
            return veto
        if worked:
            return Veto(
                True, f"the answer says {dose.text}; {worked[0].working}", worked[0].passage
            )
        return _nearest_rival(claimed, dose, fitting)

    def _worked_out(self, claimed: Regimen, dose: Quantity, fitting: list[Offer]) -> list[Offer]:
        strengths = [
            quantity
            for passage in self._evidence
            for text in (passage.text, passage.title, *passage.headings)
            if not other_subject(Subject(claimed.subject.drugs), Subject.of(text))
            for quantity in quantities(text)
        ]
        return [
            Offer(regimen, offer.passage, working)
            for offer in fitting
            for regimen, working in worked_out(
                offer.regimen, dose, self._statement.patient, strengths
            )
        ]

    def _wrong_subject(self, claimed: Regimen) -> Veto | None:
        for offer in self._offers:
            if claimed.dose:
                same, said = same_dose(claimed, offer.regimen), claimed.dose.text
            else:
                same = all(any(map(d.lies_in, offer.regimen.details)) for d in claimed.details)
                said = claimed.details[0].text
            if same and (other := other_subject(claimed.subject, offer.regimen.subject)):
                return Veto(True, f"the source gives {said} for {other}", offer.passage)
        return None

    def _check_stance(self, claimed: Regimen, offer: Offer) -> Veto | None:
        mine, theirs = claimed.stance, offer.regimen.stance
        only_reports = (mine, theirs) == ("gives", "threshold") and not _INSTRUCTS.search(
            self._statement.text
        )
        bounds_a_detail = not claimed.dose and "warns" not in (mine, theirs)
        both_least = (mine, theirs) == ("at least", "gives") and _LEAST.search(offer.passage.text)
        if agree(mine, theirs) or only_reports or bounds_a_detail or both_least:
            return None
        what = (claimed.dose or claimed.details[0]).text
        return Veto(
            True, f"the answer {VERBS[mine]} {what}; the source {VERBS[theirs]} that", offer.passage
        )

    def _check_details(
        self, claimed: Regimen, matched: Offer | None, fitting: list[Offer]
    ) -> Veto | None:
        """A detail is held against the matched dose's own or, failing that, any that fits."""
        found: list[tuple[Quantity, Quantity, Passage]] = []
        for kind in DETAILS:
            offers = fitting
            if matched and matched.regimen.detail(kind):
                offers = [matched, *(o for o in fitting if _repeats_it(o, matched))]
            elif matched:  # another dose's interval or duration is no support for this one
                offers = [o for o in fitting if kind == "route" or not o.regimen.dose]
                offers = [
                    o
                    for o in offers
                    if (o.regimen.stance == "warns") == (claimed.stance == "warns")
                ]
            given = [(offer, detail) for offer in offers for detail in offer.regimen.detail(kind)]
            for detail in claimed.detail(kind):
                same = [(o, d) for o, d in given if same_detail(detail, d)]
                vetoes = [
                    _check_bound(self._statement.text, detail, o.passage, d)
                    or (None if matched else self._check_stance(claimed, o))
                    for o, d in same
                ]
                if None in vetoes:
                    offer, theirs = same[vetoes.index(None)]
                    found.append((detail, theirs, offer.passage))
                elif vetoes:
                    return vetoes[0]
                elif matched and is_daily_amount(detail, matched, [d for _, d in given]):
                    found.append((detail, detail, matched.passage))
                elif given:
                    said = f"the answer says {detail.text}; the source says {given[0][1].text}"
                    return Veto(True, said, given[0][0].passage)
                elif matched and goes_without_saying(detail, matched, fitting, self._evidence):
                    found.append((detail, detail, matched.passage))
                else:
                    return Veto(
                        False, f"the answer says {detail.text}; the evidence gives no such {kind}"
                    )
        for detail, theirs, passage in found:
            self._facts.matched[detail.start] = theirs.text
            self._facts.passages.append(passage)
        return None


def _is_share(percent: Quantity, claim: str) -> bool:
    """ "In 70% of dogs" and "cut by 30%" are no strengths."""
    before = _SHARE.search(claim, max(0, percent.start - 3), percent.start)
    return bool(before or _SHARE.match(claim, percent.end))


def _check_bound(claim: str, detail: Quantity, passage: Passage, given: Quantity) -> Veto | None:
    mine, theirs = stance_of(claim, detail), stance_of(passage.text, given)
    if detail.kind == "route" or {mine, theirs} != {"at least", "at most"}:
        return None
    said = f"the answer {VERBS[mine]} {detail.text}; the source {VERBS[theirs]} that"
    return Veto(True, said, passage)


def _repeats_it(offer: Offer, matched: Offer) -> bool:
    follows = offer.passage.place == matched.passage.place + 1 and not offer.regimen.dose
    return follows and offer.regimen.stance == "gives" and bool(_REPEATS.search(offer.passage.text))


def _check_purpose(claimed: Regimen, matched: Offer, fitting: list[Offer]) -> Veto | None:
    for rival in fitting if claimed.dose and not matched.working else ():
        pairs = (matched.regimen, matched.passage), (rival.regimen, rival.passage)
        given = rival.regimen.dose
        if claimed.dose and given and belongs_to_rival(claimed, *pairs):
            said = f"the answer says {claimed.dose.text}; for that use the source says {given.text}"
            return Veto(True, said, rival.passage)
    return None


def _nearest_rival(claimed: Regimen, dose: Quantity, fitting: list[Offer]) -> Veto:
    rivals = [(offer, given) for offer in fitting if (given := offer.regimen.dose)]
    if not rivals:
        return Veto(False, f"the answer says {dose.text}; the evidence gives no such dose")
    offer, given = min(rivals, key=lambda rival: rival[1].unit != dose.unit)
    said, meant = dose.text, given.text
    if dose.period or given.period:
        said, meant = (
            " ".join(part.text for part in (regimen.dose, regimen.interval) if part)
            for regimen in (claimed, offer.regimen)
        )
    contradicted = given.unit == dose.unit or given.low == dose.low
    return Veto(contradicted, f"the answer says {said}; the source says {meant}", offer.passage)
