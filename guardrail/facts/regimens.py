"""Ties each dose in a sentence to its drug, species, interval, route and duration.

"Dogs get 0.2 mg/kg; cats, 0.05 mg/kg" holds both numbers and both species. Only the ties show that
"cats get 0.2 mg/kg" is wrong.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from guardrail.facts.names import Mention, drugs_in, names, species_in
from guardrail.facts.quantities import ONCE, Kind, Quantity, quantities

Stance = Literal["gives", "warns", "at most", "at least"]
DETAILS: tuple[Kind, ...] = ("interval", "route", "duration")

_STRONG_BREAK = re.compile(
    r";| (?:whereas|while|but|versus|vs\.?|compared|than|then|followed by|thereafter)\b", re.I
)
_AND = re.compile(r" (?:and|or|plus) ")
_LISTED = re.compile(r",? (?:and|or|&) (?:in |for |adult )?|, |/")
_CLAUSE = re.compile(r";|,? (?:but|although|however|whereas|because)\b|,? and (?=(?:do|never|avoid|is not|should|must)\b)|, (?=(?:not|never|avoid|do not)\b)", re.I)  # fmt: skip
_DAILY_TOTAL = re.compile(r"daily (?:\w+ )?(?:dos[ea]|total)|total daily|(?:divided|split) ", re.I)
_IN_PARTS = re.compile(r"(?:divided|split) (?:into|in|over|between) (two|three|four|[234])\b|(?:in|as) (two|three|four|[234]) (?:equal(?:ly)? )?(?:divided )?doses", re.I)  # fmt: skip
_PARTS = {"two": 2, "three": 3, "four": 4, "2": 2, "3": 3, "4": 4}
_NOT = r"(?:\bnot|\bnever|n't|\bcannot)"
_AT_MOST = re.compile(
    rf"(?:{_NOT}|\bno|\bavoid|\bwithout) (?:\w+ ){{0,4}}?(?:exceed\w*|more than|above|over|beyond"
    r"|higher than|greater than)|\bmax\b|maxim|at most|up to|less than|\bbelow|\bunder(?! the)"
    r"|ceiling|upper limit|[<≤]",
    re.IGNORECASE,
)
_AT_LEAST = re.compile(
    rf"(?:{_NOT}|\bno) (?:\w+ ){{0,2}}?(?:less than|below)|at least|minimum|more than|\bexceed"
    r"|\babove|greater than|higher than|in excess of|[>≥]",
    re.IGNORECASE,
)
_HARM = r"(?:toxic\w*|lethal|fatal|overdos\w*|poison\w*|dangerous|unsafe|harmful|LD ?50|death)"
_NO_HARM = re.compile(
    rf"(?:{_NOT}|\bno|\bwithout|\bnon|\bto (?:avoid|prevent|reduce|treat)|\bfor)"
    rf"[ -](?:\w+ ){{0,4}}?{_HARM}",
    re.IGNORECASE,
)
_WARNING = re.compile(
    rf"{_NOT} (?:(?:be|been|ever|generally|usually|currently|considered) )*(?:give|use|using|admin"
    r"|dos|recommend|advis|receiv|get|safe|approved|indicated|appropriate|suitable|treat|inject"
    r"|prescrib|start|tolerat|correct|right|licensed)|\bavoid|contraindicated|too (?:high|much)"
    rf"|no longer|^not\b|\b{_HARM}|\w+toxic",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Subject:
    """What a statement is about. An empty set means that it does not say."""

    drugs: frozenset[str] = frozenset()
    species: frozenset[str] = frozenset()

    @classmethod
    def of(cls, *texts: str) -> "Subject":
        """The first text that names a drug gives the drug, and likewise the species."""
        return cls(
            next(filter(None, (names(drugs_in(text)) for text in texts)), frozenset()),
            next(filter(None, (names(species_in(text)) for text in texts)), frozenset()),
        )

    def within(self, outer: "Subject") -> "Subject":
        return Subject(self.drugs or outer.drugs, self.species or outer.species)


@dataclass(frozen=True, slots=True)
class Regimen:
    dose: Quantity | None  # none in "give it twice daily"
    details: tuple[Quantity, ...]
    subject: Subject
    stance: Stance

    def detail(self, kind: Kind) -> list[Quantity]:
        return [detail for detail in self.details if detail.kind == kind]

    @property
    def interval(self) -> Quantity | None:
        return next((found for found in self.detail("interval") if found.low != ONCE), None)


def regimens(sentence: str, around: Subject) -> list[Regimen]:
    """`around` is the subject where the sentence itself names none."""
    found = quantities(sentence)
    doses = [quantity for quantity in found if quantity.kind == "amount"]
    details = [quantity for quantity in found if _is_detail(quantity, sentence)]
    if not doses:
        if not details:
            return []
        subject = Subject.of(sentence).within(around)
        return [Regimen(None, tuple(details), subject, _stance(sentence, details[0]))]
    cuts = [0, *(_cut(sentence, a, b, details) for a, b in pairwise(doses)), len(sentence)]
    stretches = list(pairwise(cuts))
    drugs = _tie(sentence, drugs_in(sentence), doses, stretches)
    species = _tie(sentence, species_in(sentence), doses, stretches)
    own = [[d for d in details if start <= d.start < end] for start, end in stretches]
    tied = []
    for place, dose in enumerate(doses):
        mine = own[place] + _shared_details(place, own, drugs)
        subject = Subject(drugs[place], species[place]).within(around)
        regimen = Regimen(dose, tuple(mine), subject, _stance(sentence, dose))
        tied.append(_with_daily_total(regimen, dose, sentence, stretches[place]))
    return tied


def _is_detail(quantity: Quantity, sentence: str) -> bool:
    is_age = re.match(r"[ -](?:old|of age)", sentence[quantity.end : quantity.end + 8])
    return quantity.kind in DETAILS and not is_age


def _cut(sentence: str, first: Quantity, second: Quantity, details: list[Quantity]) -> int:
    """Where the words about one dose end, and those about the next begin."""
    start, end = first.end, second.start
    if strong := _STRONG_BREAK.search(sentence, start, end):
        return strong.start()
    mentions = sorted((*drugs_in(sentence), *species_in(sentence)), key=lambda m: m.start)
    inside = [*(m for m in mentions if start <= m.start < end), *details]
    ends, starts = {item.end for item in inside}, {item.start for item in inside}
    joints = list(_AND.finditer(sentence, start, end))
    free = [joint for joint in joints if not (joint.start() in ends and joint.end() in starts)]
    if joints:
        return (free or joints)[-1].start()
    after_details = max((d.end for d in details if start <= d.start < end), default=start)
    for position in (sentence.find(",", after_details, end), sentence.rfind(",", start, end)):
        if position >= 0:
            return position
    return end


def _tie(
    sentence: str,
    mentions: Iterable[Mention],
    doses: list[Quantity],
    stretches: list[tuple[int, int]],
) -> list[frozenset[str]]:
    """For each dose, the nearest name or list of names in its stretch, else its neighbour's."""
    named = [mention for mention in mentions if not mention.ruled_out]
    if "respectively" in sentence and len(named) == len(doses):
        return [frozenset([mention.name]) for mention in named]
    tied: list[frozenset[str]] = []
    for dose, (start, end) in zip(doses, stretches, strict=True):
        groups: list[list[Mention]] = []
        for mention in (m for m in named if start <= m.start < end):
            if groups and _LISTED.fullmatch(sentence, groups[-1][-1].end, mention.start):
                groups[-1].append(mention)
            else:
                groups.append([mention])
        before = [group for group in groups if group[0].start < dose.start]
        after = [group for group in groups if group[0].start >= dose.start]
        adjoins = after and sentence[dose.end : after[0][0].start].strip() in (
            "",
            "of",
            "in",
            "for",
        )
        nearest = after[0] if adjoins or (after and not before) else before[-1] if before else []
        tied.append(
            frozenset(mention.name for mention in nearest) or (tied[-1] if tied else frozenset())
        )
    first = next(filter(None, tied), frozenset[str]())
    return [found or first for found in tied]


def _shared_details(
    place: int, own: list[list[Quantity]], drugs: list[frozenset[str]]
) -> list[Quantity]:
    """In "10 mg/kg q24h or 5 mg/kg q12h PO for 21 days", both doses are oral and for 21 days."""
    shared: list[Quantity] = []
    for other in (*range(place + 1, min(place + 4, len(own))), *range(place)[:-4:-1]):
        have = {detail.kind for detail in (*own[place], *shared)}
        if drugs[other] == drugs[place]:
            shared += [detail for detail in own[other] if detail.kind not in have]
    return shared


def _with_daily_total(
    regimen: Regimen, dose: Quantity, sentence: str, stretch: tuple[int, int]
) -> Regimen:
    """ "A daily dose of 10 mg/kg, divided in two" is 10 mg/kg/day, every 12 hours."""
    words = sentence[stretch[0] : stretch[1]]
    in_parts = _IN_PARTS.search(words)
    if dose.per_dose or not (in_parts or _DAILY_TOTAL.search(words)):
        return regimen
    details = [detail for detail in regimen.details if detail.text.lower() != "daily"]
    if in_parts and not any(detail.kind == "interval" for detail in details):
        hours = 24 / _PARTS[(in_parts[1] or in_parts[2]).lower()]
        start = stretch[0] + in_parts.start()
        details.append(Quantity("interval", in_parts[0], start, hours, hours, "h"))
    return replace(regimen, dose=replace(dose, period=dose.period or 24), details=tuple(details))


def _stance(sentence: str, quantity: Quantity) -> Stance:
    breaks = list(_CLAUSE.finditer(sentence))
    start = max((b.end() for b in breaks if b.end() <= quantity.start), default=0)
    end = min((b.start() for b in breaks if b.start() >= quantity.end), default=len(sentence))
    clause = _NO_HARM.sub("", sentence[start:end]).strip()
    # A bound belongs to the quantity that follows it: "for up to 5 days" does not cap the dose.
    earlier = [q.end for q in quantities(sentence) if q.end <= quantity.start and q.kind != "route"]
    lead = sentence[max(start, quantity.start - 60, *earlier) : quantity.start]
    at_most, at_least = _AT_MOST.search(lead), _AT_LEAST.search(lead)
    if at_most and not (at_least and at_least.start() < at_most.start()):
        return "warns" if re.search(_HARM, clause, re.IGNORECASE) else "at most"
    if _WARNING.search(_AT_MOST.sub("", clause)):
        return "warns"
    return "at least" if at_least else "gives"
