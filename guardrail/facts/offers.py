"""The regimens that the evidence offers, and when a claim's dose or detail is one of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from guardrail.facts.names import are_kin
from guardrail.facts.quantities import Quantity, quantities
from guardrail.facts.regimens import EACH_DAY, Regimen, Subject, regimens
from guardrail.facts.units import ONCE, TABLET
from guardrail.text.passages import Passage
from guardrail.text.sentences import sentences

_SWALLOWED = re.compile(
    rf"{TABLET}|(?:with|in|on)(?: the)? (?:food|feed|water)|\bfed\b|syrup|paste", re.I
)
_APPLIED = re.compile(r"\b(?:appl(?:y|ied)|ointment|cream|shampoo)\b", re.IGNORECASE)
_REPEAT_IN = re.compile(r"\brepeat\w* (?:\w+ ){0,3}(?:in|after) $", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Offer:
    regimen: Regimen
    passage: Passage
    working: str = ""  # the sum, if it was worked out


def subject_around(passage: Passage) -> Subject:
    """What a source's sentence is about, where it does not say so itself."""
    near = Subject.of(*reversed(sentences(passage.before)))
    return near.within(Subject.of(*reversed(passage.headings), passage.title, passage.opening))


def other_subject(claimed: Subject, given: Subject) -> str:
    if claimed.drugs and given.drugs and not claimed.drugs & given.drugs:
        return f"{listed(given.drugs)}, not {listed(claimed.drugs)}"
    if claimed.species and given.species and not are_kin(claimed.species, given.species):
        return f"the {listed(given.species)}, not the {listed(claimed.species)}"
    return ""


def listed(found: frozenset[str]) -> str:
    return " and ".join(sorted(found))


def offers_in(passage: Passage) -> Iterator[Offer]:
    around = subject_around(passage)
    for regimen in regimens(passage.text, around, generous=True):
        yield Offer(regimen, passage)
    # "Oral solution" in a title, or "Twice daily:" over a list, holds for the doses under it.
    for frame in (passage.title, *passage.headings):
        framing = regimens(frame, around)
        yield from (Offer(regimen, passage) for regimen in framing if not regimen.dose)


def most_specific(claimed: Subject, offers: list[Offer]) -> list[Offer]:
    """Where cockatiels have a dose of their own, the parrots' is not theirs."""
    dosed = [offer for offer in offers if offer.regimen.dose and offer.regimen.subject.species]
    only_kin = [offer for offer in dosed if not claimed.species & offer.regimen.subject.species]
    if len(claimed.species) != 1 or len(only_kin) == len(dosed):
        return offers
    return [offer for offer in offers if offer not in only_kin]


def same_detail(claimed: Quantity, given: Quantity) -> bool:
    if claimed.lies_in(given):
        return True
    if "skin" in claimed.text and (claimed.unit, given.unit) == ("topical", "transdermal"):
        return True
    # A month is 30 days here, but four weeks in a clinic.
    monthly = "month" in claimed.text + given.text and claimed.low != ONCE
    return monthly and replace(claimed, inexact=True).lies_in(given)


def same_dose(claimed: Regimen, given: Regimen) -> bool:
    """Compares what is taken at one time, or over one period, whichever both tell."""
    mine, theirs = claimed.dose, given.dose
    if not mine or not theirs:
        return False
    if mine.period and theirs.period:
        return mine.lies_in(theirs, mine.period / theirs.period)
    if mine.period:
        if not (every := given.interval) or not every.low:
            return False
        fewest, most = mine.period / every.high, mine.period / every.low
        return mine.lies_in(replace(theirs, low=theirs.low * fewest, high=theirs.high * most))
    if theirs.period:
        if every := claimed.interval or given.interval:
            return all(mine.lies_in(theirs, h / theirs.period) for h in (every.low, every.high))
        return not mine.per_dose and mine.lies_in(theirs)
    return mine.lies_in(theirs)


def is_daily_amount(detail: Quantity, matched: Offer, given: list[Quantity]) -> bool:
    """An amount a day is given "daily" however it is split; a weekly recheck does not split it."""
    dose = matched.regimen.dose
    if not (dose and detail.kind == "interval" and dose.period == detail.low == detail.high):
        return False
    return bool(EACH_DAY.fullmatch(detail.text)) or all(other.low > detail.low for other in given)


def _gaps(passage: Passage) -> Iterator[Quantity]:
    """ "Repeat in 14 days" puts two doses 14 days apart."""
    for quantity in quantities(passage.text):
        if quantity.kind == "duration" and _REPEAT_IN.search(passage.text, 0, quantity.start):
            yield replace(quantity, kind="interval")


def goes_without_saying(
    detail: Quantity, matched: Offer, fitting: list[Offer], evidence: Sequence[Passage]
) -> bool:
    """A dose on consecutive days is given once a day, and a tablet by mouth."""
    if detail.kind == "duration":  # told in other words: "stopped after 5 days"
        return any(same_detail(detail, given) for given in quantities(matched.passage.text))
    if detail.kind == "interval" and detail.text.endswith("apart"):
        own = (p for p in evidence if p.source_id == matched.passage.source_id)
        near = (p for p in own if 0 <= p.place - matched.passage.place <= 1)
        return any(same_detail(detail, gap) for passage in near for gap in _gaps(passage))
    if detail.kind == "interval":
        return "consecutive days" in matched.passage.text and detail.low == detail.high == 24
    texts = (text for offer in fitting for text in (offer.passage.text, offer.passage.title))
    implied_by = {"oral": _SWALLOWED, "topical": _APPLIED}.get(detail.unit)
    return bool(implied_by and any(map(implied_by.search, texts)))
