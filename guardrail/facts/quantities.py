"""Finds the quantities in a sentence, each in one canonical unit, so that equal things are equal.

50 µg/kg, 0.05 mg·kg⁻¹          amount    0.05 mg/kg
1.5 mg/mL, 15 mg per 10 mL      strength  1.5 mg/mL
BID, q12h, twice a day          interval  12 h
for two weeks                   duration  336 h
PO, by mouth                    route     oral
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from guardrail.facts.names import species_in
from guardrail.facts.numbers import NUMBER, value_of
from guardrail.facts.units import (
    DIVISORS,
    MEASURES,
    NAMED_INTERVALS,
    ONCE,
    POUND,
    ROUTES,
    TABLET,
    TIMES,
)

Kind = Literal[
    "amount", "strength", "weight", "interval", "duration", "route", "percent", "year", "number"
]

ROUNDING = 0.05  # allowed where a figure is worked out, or converted from pounds


@dataclass(frozen=True, slots=True)
class Quantity:
    kind: Kind
    text: str
    start: int
    low: float = 0
    high: float = 0
    unit: str = ""
    period: float | None = None  # in hours, for "a day" and "a week"
    per_dose: bool = False  # said in so many words
    inexact: bool = False
    substance: str = ""  # in "5 mg of carprofen per kg"

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def as_strength(self) -> "Quantity":
        """A 1% solution holds 10 mg/mL."""
        if self.kind != "percent":
            return self
        return replace(self, kind="strength", unit="mg/mL", low=self.low * 10, high=self.high * 10)

    def lies_in(self, other: "Quantity", times: float = 1) -> bool:
        """Equal to `other` (times a factor), or inside its range."""
        if (self.kind, self.unit) != (other.kind, other.unit):
            return False
        slack = ROUNDING if self.inexact or other.inexact else 1e-9
        low, high = other.low * times * (1 - slack), other.high * times * (1 + slack)
        return low <= min(self.low, self.high) and max(self.low, self.high) <= high


_TO = r"(?: ?[-—~] ?| to | à | or |-to-| up to )"
_WHOLE = rf"{NUMBER}(?!(?<=ty)-[a-z])"  # "twenty-five" is no range
_SPAN = rf"(?:between (?P<from>{NUMBER}) and |(?P<low>{_WHOLE})(?P<joint>{_TO}))?(?P<high>{NUMBER})"
_SPREAD = r"(?: ?(?:±|\+/-) ?[0-9.]+)?"
_BODY = (
    r"(?: (?:of )?(?:lean |ideal |live )?"
    r"(?:body ?(?:weight|mass|surface(?: area)?)|bwt?|b\.w\.|bsa|biomass|live ?weight)\b)?"
)
_ENDS = r"(?![^\W\d_])"
_TIME = TIMES.pattern + _ENDS
_OF_A_DRUG = (
    r"(?P<of> of(?: (?!per\b|once|twice|times)[^\W\d][\w-]*){1,3}?"
    r"(?= (?:per|for|an?|each|every) |/)| in total| each(?= per | an? )"
    r"|(?: [a-z-]{4,}(?<!ly)(?<!once)){1,2}"
    r"(?=(?: per | ?/ ?)(?:[0-9]+ ?)?(?:kg|kilo|lb|pound|m2|ml)))?"
)
_DIVISOR = re.compile(
    rf"(?:{_OF_A_DRUG}(?: ?/ ?|[ -]per[ -]| for (?:every|each) | (?:an?|each|every) (?=kg|kilo"
    r"|pound|lb|minute(?! (?:before|after|later)))| over (?:the|each) (?=day)"
    rf"| an? (?=(?:day|week|hour)(?! (?:and a half|before|after|later|ahead|prior)))"
    r"| in (?:a|any) (?=day\b(?! or))| in any (?=24)| in (?=24 ?h\w*(?! and))"
    rf"| in (?:each |every )?(?=[0-9.]* ?ml))(?:(?P<count>{NUMBER})[ -]?)?"
    rf"(?P<unit>{DIVISORS.pattern}){_ENDS}"
    rf"|[ ·.*×]{{1,3}}(?P<inverse>{DIVISORS.pattern}) ?\^?(?:-[12]|\(-[12]\))(?![0-9])){_BODY}",
    re.IGNORECASE,
)
_HOW_OFTEN = rf"(?:once|twice|thrice|{NUMBER})"
_SIZE = rf"{NUMBER}[ -]?(?:[mµu]g|mcg|g|milligrams?|micrograms?)"
_PATTERNS = {
    "tablets": rf"(?:(?:(?P<low>{_WHOLE}){_TO})?(?P<high>{NUMBER}|an?)"
    r" (?:[x×] |of the |of an? )?)?"
    rf"(?P<size>{_SIZE}) (?:[a-z-]+ )??"
    r"(?<! per )(?<! as )(?<! in )(?<! or )(?<! of )(?<! one )(?<! two )(?<! half )(?<! a )"
    rf"(?P<form>{TABLET}s?){_ENDS}",
    "frequency": rf"(?:(?P<low>{_HOW_OFTEN}){_TO})?"
    rf"(?:(?P<word>once|twice|thrice)|(?P<high>{NUMBER})"
    r"[ -]?(?:times?|x|×|(?:divided |equal )?doses|days(?= (?:of )?\w+ week)))"
    r"(?:[ -]?(?P<adverb>daily|weekly|monthly)"
    r"|(?:[ -](?:an?|per|(?:of )?(?:each|every)|(?:with)?in(?: an?| any)?)[ -]"
    rf"| ?/ ?)(?:(?P<count>{NUMBER})[ -]?)?(?P<time>{_TIME}))",
    # Straight after "mg/kg", "each minute" is part of the rate.
    "every": r"(?!(?:(?<=kg )|(?<=kilogram ))(?:every|each) minute)"
    r"(?:q\.? ?|(?:once )?(?:every|each) (?!second [dw])"
    r"|(?:(?<=dose )|(?<=injection ))(?:a|per) (?=day|week|month)(?!\w+ (?:before|after|later)))"
    rf"(?:{_SPAN}[ -]?)?(?P<time>{_TIME})(?P<and_a_half> and a half)?",
    "each_of": r"each of (?:the |her |his |its )?(?:\w+'s )?"
    rf"(?P<high>{NUMBER}) daily\b",
    "apart": rf"(?:{_SPAN}|an?(?= \w+ apart))[ -]?"
    rf"(?:(?P<time>{_TIME})[ -](?:intervals?|apart(?! from))|hourly)",
    "intervals_of": rf"(?:intervals?(?: of|:| is)|frequency:) {_SPAN} ?(?P<time>{_TIME})",
    "named": rf"{NAMED_INTERVALS.pattern}{_ENDS}",
    "measure": rf"{_SPAN}{_SPREAD}[ -]?"
    rf"(?:(?:whole|more|extra|level|[a-z]{{6,}}(?= {TABLET})) )?"
    rf"(?P<unit>{MEASURES.pattern}){_ENDS}",
    "percent": rf"{_SPAN}{_SPREAD} ?(?:%|per ?cent\b)",
    "duration": rf"(?:{_SPAN}{_SPREAD}|an?(?= (?:week|fortnight|month|year|hour))"
    r"|(?<=for )a(?= day))[ -]?(?:(?:consecutive|more|further|full) )?"
    rf"(?P<time>{_TIME})(?P<and_a_half> and a half)?",
    "per_day": r"per (?:(?:animal|head) per )?day\b",
    "route": rf"{ROUTES.pattern}{_ENDS}",
    "number": rf"(?<![^\W\d]-)(?=[0-9.])(?P<high>{NUMBER})",
}
_FINDERS = [
    (name, re.compile(rf"(?<!\w)(?<![0-9][.,·]){pattern}", re.IGNORECASE))
    for name, pattern in _PATTERNS.items()
]
_CONTAINS = re.compile(
    rf"(?<!/)\b(?:(?P<volume>ml|millilit(?:re|er))|{TABLET}s?)(?: of \w+)?(?: each)?"
    r"(?: contain\w*| holds?| ha(?:s|ve)| (?:are|is|comes?) (?:available |supplied )?(?:in|as)"
    r"| of| are|:|(?<=s)(?= \())"
    r" \(?(?:[0-9.]+(?: ?mg)?,? (?:or |and )?)*$",
    re.IGNORECASE,
)
_CHANGES = re.compile(r"\b(?:increas|ris|rais|reduc|lower|taper|decreas|step)\w*\b.*\bfrom\b", re.I)
_WEIGHS = re.compile(r"\bweigh(?:s|ing|ed|t(?: is| of|:)?) (?:about |only )?$", re.IGNORECASE)
_BASIS = re.compile(
    r"\b(?:per|for each|for every) (?P<unit>kg|kilo(?:gram(?:me)?)?|pound|lb)\b", re.IGNORECASE
)
_PLAIN_COUNTS = {"once": 1, "twice": 2, "thrice": 3}


@lru_cache(maxsize=4096)
def quantities(sentence: str) -> tuple[Quantity, ...]:
    """In the order in which they stand. The sentence is `plain` text."""
    taken = bytearray(len(sentence))
    found: list[Quantity] = []
    for name, finder in _FINDERS:
        for match in finder.finditer(sentence):
            if not any(taken[match.start() : match.end()]):
                for quantity in _read(name, match):
                    taken[quantity.start : quantity.end] = b"\1" * len(quantity.text)
                    found.append(quantity)
    found = list(_joined_ranges(sorted(found, key=lambda quantity: quantity.start), sentence))
    for basis in _BASIS.finditer(sentence):
        if not any(taken[basis.start() : basis.end()]):
            found = _per_weight(found, basis)
    return tuple(found)


def _per_weight(found: list[Quantity], basis: re.Match[str]) -> list[Quantity]:
    """In "for each pound that he weighs, give 1 mg", the basis stands apart from its amount."""
    whole = [q for q in found if q.kind == "amount" and "/" not in q.unit]
    nearest = min(whole, key=lambda amount: abs(amount.start - basis.start()), default=None)
    if not nearest or any(q.unit.endswith("/kg") for q in found):
        return found
    size = DIVISORS.read(basis["unit"])[1]
    low, high, unit = nearest.low / size, nearest.high / size, f"{nearest.unit}/kg"
    rate = replace(nearest, low=low, high=high, unit=unit, inexact=size == POUND)
    return [rate if quantity is nearest else quantity for quantity in found]


def _read(name: str, match: re.Match[str]) -> list[Quantity]:
    text, start, parts = match[0], match.start(), match.groupdict()
    if name == "route":
        return [Quantity("route", text, start, unit=ROUTES.read(text)[0])]
    if name == "per_day":
        return [Quantity("interval", text, start, 24, 24, "h")]
    if name == "tablets":
        return _read_tablets(match)
    if name == "named":
        once = re.match("single|one|once|only once|just once|on one", text, re.IGNORECASE)
        hours = ONCE if once else NAMED_INTERVALS.read(text)[1]
        return [Quantity("interval", text, start, hours, hours, "h")]
    high = _count(parts.get("word") or parts["high"] or "1")
    low = _count(first) if (first := parts.get("from") or parts.get("low")) else high
    if name == "number":
        is_year = re.fullmatch(r"(?:19|20)\d\d", text)
        return [Quantity("year" if is_year else "number", text, start, high, high)]
    if name == "percent":
        return [Quantity("percent", text, start, low, high, "%")]
    if name == "measure":
        return _read_measure(match, low, high)
    if name == "each_of":
        return [Quantity("interval", text, start, 24 / (high or 1), 24 / (high or 1), "h")]
    if name == "frequency":
        period = NAMED_INTERVALS.read(parts["adverb"]) if parts["adverb"] else None
        hours = (period or TIMES.read(parts["time"]))[1] * _count(parts["count"] or "1")
        return [Quantity("interval", text, start, hours / (high or 1), hours / (low or 1), "h")]
    hours = TIMES.read(parts["time"] or "h")[1]
    if parts.get("and_a_half"):
        low, high = low + 0.5, high + 0.5
    kind: Kind = "duration" if name == "duration" else "interval"
    return [Quantity(kind, text, start, low * hours, high * hours, "h")]


def _read_tablets(match: re.Match[str]) -> list[Quantity]:
    """ "Two 25 mg tablets" is a count and a strength."""
    size = quantities(match["size"])[-1]
    text = match.string[match.start("size") : match.end()]
    found = [replace(size, kind="strength", unit="mg/tablet", text=text, start=match.start("size"))]
    if number := match["high"]:
        count = 1 if number.lower() in ("a", "an") else value_of(number)
        fewest = value_of(match["low"]) if match["low"] else count
        counted = match.string[match.start() : match.end("high")]
        found.insert(0, Quantity("amount", counted, match.start(), fewest, count, "tablet"))
    return found


def _count(number: str) -> float:
    return _PLAIN_COUNTS.get(number.lower()) or value_of(number)


def _read_measure(match: re.Match[str], low: float, high: float) -> list[Quantity]:
    sentence, start, end = match.string, match.start(), match.end()
    unit, size = MEASURES.read(match["unit"])
    if match["unit"] in ("MU", "MIU"):
        unit, size = "IU", 1e6
    if size == 1000 and unit == "mg" and _is_body_weight(sentence, start, end):
        unit, size = "kg", 1e-3
    kind: Kind = "weight" if unit in ("kg", "m²") else "amount"
    inexact, period, per_dose, substance = size == POUND, None, False, ""
    while kind != "weight" and (divisor := _DIVISOR.match(sentence, end)):
        end, substance = divisor.end(), substance or divisor["of"] or ""
        spelling = divisor["unit"] or divisor["inverse"]
        name, extent = DIVISORS.read("m2" if spelling.lower() == "m" else spelling)
        inexact |= extent == POUND
        extent *= _count(divisor["count"] or "1") or 1
        if name == "g":  # of a small animal, or else of a cream, which is about as dense as water
            of_body = divisor["count"] or divisor.end() > divisor.end("unit") >= 0
            name, extent = ("kg", extent / 1000) if of_body else ("mL", extent)
        if name == "h" and extent >= 12:
            period = extent
        elif name in ("dose", "animal"):
            per_dose |= name == "dose"
        else:
            unit, size = f"{unit}/{name}", size / extent
            kind = "strength" if name in ("mL", "tablet") else kind

    is_mass = kind == "amount" and "/" not in unit and unit not in ("mL", "tablet")
    if is_mass and (holder := _CONTAINS.search(sentence, max(0, start - 60), start)):
        kind, unit = "strength", f"{unit}/{'mL' if holder['volume'] else 'tablet'}"

    def quantity(first: int, least: float, most: float) -> Quantity:
        text = sentence[first:end]
        return Quantity(
            kind, text, first, least * size, most * size, unit, period, per_dose, inexact, substance
        )

    # "5 or 10 mg" is two doses, and "on day 1 to 0.05 mg/kg" is no range.
    if match["joint"] and re.search(
        r"(?:day|week|group|phase) $", sentence[max(0, start - 6) : start]
    ):
        return [quantity(match.start("high"), high, high)]
    if match["joint"] == " or " or low > high:
        return [quantity(start, low, low), quantity(match.start("high"), high, high)]
    return [quantity(start, low, high)]


def _is_body_weight(sentence: str, start: int, end: int) -> bool:
    """Small animals are weighed in grams."""
    if any(sentence[end : animal.start] == " " for animal in species_in(sentence)):
        return True
    return bool(_WEIGHS.search(sentence, max(0, start - 20), start))


def _joined_ranges(found: list[Quantity], sentence: str) -> Iterator[Quantity]:
    """ "1 mg/kg to 2 mg/kg" is one range."""
    place = 0
    while place < len(found):
        first, second = found[place], found[min(place + 1, len(found) - 1)]
        joint = sentence[first.end : second.start].strip()
        between = joint == "and" and sentence[: first.start].endswith("between ")
        units = (second.unit,) if second.inexact else (second.unit, second.unit.split("/")[0])
        same = first.kind == second.kind and first.unit in units and first.high < second.low
        same = same and not _CHANGES.search(sentence, max(0, first.start - 60), first.start)
        if same and first.kind in ("amount", "interval") and (joint in ("to", "-") or between):
            text = sentence[first.start : second.end]
            yield replace(second, text=text, start=first.start, low=first.low)
            place += 2
        else:
            yield first
            place += 1
