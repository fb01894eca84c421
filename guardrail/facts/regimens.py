"""Ties each dose in a sentence to its drug, species, interval, route and duration.

"Dogs get 0.2 mg/kg; cats, 0.05 mg/kg" holds both numbers and both species. Only the ties show that
"cats get 0.2 mg/kg" is wrong.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from guardrail.facts.names import Mention, drugs_in, names, species_in
from guardrail.facts.quantities import Kind, Quantity, quantities
from guardrail.facts.stance import Stance, stance_of
from guardrail.facts.units import ONCE

DETAILS: tuple[Kind, ...] = ("interval", "route", "duration")

_STRONG_BREAK = re.compile(
    r";| (?:whereas|while|but|versus|against|vs\.?|compared|than|then|followed by|thereafter)\b",
    re.I,
)
_ADDS_DRUG = re.compile(r" (?:along|together|combined|in combination) with ")
_BESIDES = re.compile(r", (?:and|alongside|plus) ")
_REPEATED = re.compile(r"\b(?:repeat\w*|cycles?)\b", re.IGNORECASE)
_AND = re.compile(r" (?:and|or|plus|with) ")
_LISTED = re.compile(r",? (?:and|or|&|as well as) (?:in |for |adult )?|,? |/|-| \(")
_DAILY_TOTAL = re.compile(
    r"daily (?:\w+ )?(?:dos[ea]|total|amount)|total daily|divided|split", re.I
)
_A_PART = re.compile(r"(?:(?:divided|split)(?: \w+){0,2} (?:as|into)|(?:doses|portions) of) $")
_PARTS = {"one": 1, "two": 2, "three": 3, "four": 4, "1": 1, "2": 2, "3": 3, "4": 4}
_COUNT = "|".join(_PARTS)
_IN_PARTS = re.compile(
    rf"(?:divided|split|shared) (?:\w+ )?(?:into|in|over|between|across) ({_COUNT})\b"
    rf"|\b(?:in|as|over|or) ({_COUNT}) (?:[a-z]+ ){{0,3}}?"
    r"(?:doses?|injections?|infusions|portions|parts)\b",
    re.IGNORECASE,
)
# "For 5 days" is part of a regimen. "After 5 days" and "5 days old" are not.
_NO_COURSE = re.compile(
    r"\b(?:after|within|in|wait|by|at|aged?|under|than|of) $"
    r"|(?<=[ -])(?:old|of age|later|before|ahead|prior|apart|after|off|of life)\b"
)
_WAITS = re.compile(
    r"withdrawal|withh[oe]ld|slaughter|recheck|contact time|effects? (?:\w+ )?last", re.IGNORECASE
)
EACH_DAY = re.compile(r"daily|(?:each|every|per) day", re.IGNORECASE)
_COURSE = re.compile(r"\b(?:for|course|duration|total)\b")
_FOR = re.compile(r"\bfor (?:a maximum of |up to |at (?:most|least) |no \w+ than |about )?$")


@dataclass(frozen=True, slots=True)
class Subject:
    """What a statement is about. An empty set means that it does not say."""

    drugs: frozenset[str] = frozenset()
    species: frozenset[str] = frozenset()

    @classmethod
    def of(cls, *texts: str) -> "Subject":
        """The first text that names a drug gives the drug, and likewise the species."""
        dosed = (names(drug for drug in drugs_in(text) if not drug.bystander) for text in texts)
        return cls(
            next(filter(None, dosed), frozenset()),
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
    words: str = ""  # the part of its sentence that is about it
    stretch: tuple[int, int] = (0, 0)

    def detail(self, kind: Kind) -> list[Quantity]:
        return [detail for detail in self.details if detail.kind == kind]

    @property
    def interval(self) -> Quantity | None:
        return next((found for found in self.detail("interval") if found.low != ONCE), None)


def regimens(
    sentence: str, around: Subject, generous: bool = False, dosed_in: Kind = "amount"
) -> list[Regimen]:
    """`around` is the subject where the sentence itself names none.

    A source is read `generous`ly, with each detail going to every dose that it could belong to. A
    claim is not, so that it is never held to a detail that it did not mean.
    """
    found = quantities(sentence)
    doses = [quantity for quantity in found if quantity.kind == dosed_in]
    details = [quantity for quantity in found if _is_detail(quantity, sentence)]
    subject = Subject.of(sentence).within(around)
    stances = {stance_of(sentence, dose) for dose in doses}
    # "IM, never IV" and "then twice daily" are statements of their own.
    later = _STRONG_BREAK.search(sentence, doses[-1].end) if doses and not generous else None
    apart = [
        detail
        for detail in details
        if not doses
        or (stance_of(sentence, detail) == "warns" and "warns" not in stances)
        or (later and later[0] != " than" and detail.start > later.start())
        or (not generous and _is_cycle(detail, sentence, doses[-1], details))
    ]
    tied = [Regimen(None, (detail,), subject, stance_of(sentence, detail)) for detail in apart]
    if not doses:
        return tied
    details = [detail for detail in details if detail not in apart]
    for detail, other in () if generous else _of_other_treatments(sentence, details):
        tied.append(Regimen(None, (detail,), other.within(around), stance_of(sentence, detail)))
        details = [kept for kept in details if kept != detail]
    cuts = [0, *(_cut(sentence, a, b, details) for a, b in pairwise(doses)), len(sentence)]
    stretches = list(pairwise(cuts))
    drugs = _tie(sentence, drugs_in(sentence), doses, stretches)
    species = _tie(sentence, species_in(sentence), doses, stretches)
    own = [[d for d in details if start <= d.start < end] for start, end in stretches]
    for place, dose in enumerate(doses):
        mine = own[place] + (_shared_details(place, own) if generous else [])
        subject = Subject(drugs[place], species[place]).within(around)
        said, stance = sentence[slice(*stretches[place])], stance_of(sentence, dose)
        regimen = Regimen(dose, tuple(mine), subject, stance, said, stretches[place])
        tied.append(_with_daily_total(regimen, dose, sentence))
    return sorted(tied, key=lambda regimen: regimen.dose is None)


def _of_other_treatments(
    sentence: str, details: list[Quantity]
) -> Iterator[tuple[Quantity, Subject]]:
    """In "…5 mg/kg daily, and use a 2% shampoo weekly", the shampoo has no dose to be tied to."""
    cuts = [0, *(joint.start() for joint in _BESIDES.finditer(sentence)), len(sentence)]
    for start, end in pairwise(cuts):
        kinds = {q.kind for q in quantities(sentence) if start <= q.start < end}
        if "percent" in kinds and "amount" not in kinds:
            about = Subject.of(sentence[start:end])
            yield from ((detail, about) for detail in details if start <= detail.start < end)


def _is_cycle(detail: Quantity, sentence: str, dose: Quantity, details: list[Quantity]) -> bool:
    """In "twice daily for 2 days, repeated every 3 weeks", the second interval is the course's."""
    has_own = any(d.kind in ("interval", "duration") and d.start < detail.start for d in details)
    told = _REPEATED.search(sentence, dose.end, detail.end + len(" cycle"))
    return detail.kind == "interval" and has_own and bool(told)


def _is_detail(quantity: Quantity, sentence: str) -> bool:
    if quantity.kind != "duration":
        return quantity.kind in DETAILS
    before = sentence[max(0, quantity.start - 24) : quantity.start].lower()
    if _WAITS.search(sentence, max(0, quantity.start - 40), quantity.start):
        return False
    if _NO_COURSE.match(sentence, quantity.end + 1):
        return bool(_FOR.search(before)) and "old" not in sentence[quantity.end : quantity.end + 5]
    return bool(_COURSE.search(before) or not _NO_COURSE.search(before[-8:]))


def _cut(sentence: str, first: Quantity, second: Quantity, details: list[Quantity]) -> int:
    """Where the words about one dose end, and those about the next begin."""
    start, end = first.end, second.start
    if strong := _ADDS_DRUG.search(sentence, start, end) or _STRONG_BREAK.search(
        sentence, start, end
    ):
        return strong.start()
    mentions = [m for m in (*drugs_in(sentence), *species_in(sentence)) if start <= m.start < end]
    spans = [(m.start, m.end) for m in mentions] + [(d.start, d.end) for d in details]
    starts, ends = ({span[side] for span in spans} for side in (0, 1))
    joints = list(_AND.finditer(sentence, start, end))
    free = [joint for joint in joints if not (joint.start() in ends and joint.end() in starts)]
    if joints:
        return max(free or joints, key=lambda joint: (joint[0] != " with ", joint.start())).start()
    after_details = max((d.end for d in details if start <= d.start < end), default=start)
    for position in (sentence.find(",", after_details, end), sentence.rfind(",", start, end)):
        if position >= 0:
            return position
    leading = [m.start for m in mentions if not sentence[m.end : end].strip(" (:at")]
    return min(leading, default=end)


def _tie(
    sentence: str,
    mentions: Iterable[Mention],
    doses: list[Quantity],
    stretches: list[tuple[int, int]],
) -> list[frozenset[str]]:
    """For each dose, the nearest name or list of names in its stretch, else its neighbour's."""
    named = [mention for mention in mentions if not (mention.ruled_out or mention.bystander)]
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
    # "15 mg/kg with midazolam 1 mg/kg" gives the first dose of something else.
    if named and sentence.endswith((" with ", " plus "), 0, named[0].start):
        return tied
    return [found or first for found in tied]


def _shared_details(place: int, own: list[list[Quantity]]) -> list[Quantity]:
    """In "10 mg/kg q24h or 5 mg/kg q12h PO for 21 days", both doses are oral and for 21 days."""
    shared: list[Quantity] = []
    for other in (*range(place + 1, min(place + 4, len(own))), *range(place)[:-4:-1]):
        have = {detail.kind for detail in (*own[place], *shared)}
        shared += [detail for detail in own[other] if detail.kind not in have]
    return shared


def _with_daily_total(regimen: Regimen, dose: Quantity, sentence: str) -> Regimen:
    """ "A daily dose of 10 mg/kg, divided in two" is 10 mg/kg/day, every 12 hours."""
    start, end = regimen.stretch
    is_total = dose.period or _DAILY_TOTAL.search(sentence, start, end)
    in_parts = list(_IN_PARTS.finditer(sentence, start, end))
    daily = [detail for detail in regimen.details if EACH_DAY.fullmatch(detail.text)]
    each_of = any(detail.text.lower().startswith("each of") for detail in regimen.details)
    is_part = (each_of or _A_PART.search(sentence, start, dose.start)) and not dose.period
    if dose.per_dose or is_part or not (is_total or (in_parts and daily)):
        return regimen
    # "One" in "as one dose" was read as "only ever once".
    details = [d for d in regimen.details if d not in daily and d.low != ONCE]
    period = dose.period or 24
    for parts in in_parts:
        hours = period / _PARTS[(parts[1] or parts[2]).lower()]
        count = parts.start(1 if parts[1] else 2)
        details.append(Quantity("interval", parts[0], count, hours, hours, "h"))
    return replace(regimen, dose=replace(dose, period=period), details=tuple(details))
