"""Finds the quantities in a sentence, each in one canonical unit, so that equal things are equal.

50 µg/kg, 0.05 mg·kg⁻¹          amount    0.05 mg/kg
1.5 mg/mL, 15 mg per 10 mL      strength  1.5 mg/mL
BID, q12h, twice a day          interval  12 h
for two weeks                   duration  336 h
PO, by mouth                    route     oral
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from guardrail.facts.numbers import NUMBER, value_of

Kind = Literal[
    "amount", "strength", "weight", "interval", "duration", "route", "percent", "year", "number"
]

ROUNDING = 0.05  # allowed where a figure is worked out, or converted from pounds
ONCE = math.inf  # the interval of a single dose
_POUND = 0.45359237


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

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def lies_in(self, other: "Quantity", times: float = 1) -> bool:
        """Equal to `other` (times a factor), or inside its range."""
        if (self.kind, self.unit) != (other.kind, other.unit):
            return False
        slack = ROUNDING if self.inexact or other.inexact else 1e-9
        low, high = other.low * times * (1 - slack), other.high * times * (1 + slack)
        return low <= min(self.low, self.high) and max(self.low, self.high) <= high


class _Units:
    """Spellings, each with its canonical unit and its size in that unit."""

    def __init__(self, *rows: tuple[str, str, float]) -> None:
        self._rows = [(re.compile(names, re.IGNORECASE), unit, size) for names, unit, size in rows]
        self.pattern = "(?:{})".format("|".join(names for names, _, _ in rows))

    def read(self, spelling: str) -> tuple[str, float]:
        return next((unit, size) for names, unit, size in self._rows if names.fullmatch(spelling))


_GRAM = "gram(?:me)?s?"
_LITRE = "lit(?:re|er)s?"
_VOLUME_ROWS = (
    (f"mls?|cc|milli{_LITRE}", "mL", 1.0),
    (f"[µu]l|micro{_LITRE}", "mL", 1e-3),
    (f"dl|deci{_LITRE}", "mL", 100.0),
    (f"{_LITRE}|l", "mL", 1000.0),
)
_WEIGHT_ROWS = ((f"kgs?|kilo{_GRAM}|kilos?", "kg", 1.0), ("lbs?|pounds?", "kg", _POUND))
_MEASURES = _Units(
    (f"mgs?|milli{_GRAM}", "mg", 1),
    (f"[µu]g|mcg|micro{_GRAM}", "mg", 1e-3),
    (f"ng|nano{_GRAM}", "mg", 1e-6),
    (f"pg|pico{_GRAM}", "mg", 1e-9),
    ("gy|grays?", "Gy", 1),
    (f"{_GRAM}|gm|g", "mg", 1000),
    (r"i\.u\.|iu|(?:international )?units?|u", "IU", 1),
    ("miu|mu", "mIU", 1),
    ("meq|milliequivalents?", "mEq", 1),
    ("mmol|millimoles?", "mmol", 1),
    ("[µu]mol", "mmol", 1e-3),
    ("nmol", "mmol", 1e-6),
    ("pmol", "mmol", 1e-9),
    ("tablets?|tabs?|pills?|capsules?|chews?", "tablet", 1),
    ("drops?", "drop", 1),
    ("puffs?|actuations?", "puff", 1),
    ("teaspoons?|teaspoonfuls?|tsp", "mL", 5),
    ("tablespoons?|tablespoonfuls?|tbsp", "mL", 15),
    *_VOLUME_ROWS,
    *_WEIGHT_ROWS,
)
_TIME_ROWS = (
    ("minutes?|mins?", "h", 1 / 60),
    ("hours?|hrs?|h", "h", 1.0),
    ("days?|d", "h", 24.0),
    ("weeks?|wks?|w", "h", 168.0),
    ("fortnights?", "h", 336.0),
    ("months?|mos?", "h", 720.0),
    ("years?|yrs?", "h", 8640.0),
)
_TIMES = _Units(*_TIME_ROWS)
_DIVISORS = _Units(
    *_WEIGHT_ROWS,
    (r"m\^?2|m(?=\^?-2)|square met(?:re|er)s?|met(?:re|er)s? squared?|sq\.? ?m", "m²", 1),
    ("doses?|administration|injection|treatment", "dose", 1),
    ("animal|patient|head|cat|dog|horse|cow|calf|rabbit|bird|ferret|eye|ear", "animal", 1),
    ("tablet|capsule", "tablet", 1),
    *_TIME_ROWS,
    *_VOLUME_ROWS,
)
_ROUTES = _Units(
    (r"(?:oral )?transmucosal(?:ly)?|buccal(?:ly)?|sublingual(?:ly)?|otm", "transmucosal", 0),
    (r"oral(?:ly)?|by mouth|per os|p\.o\.?|po", "oral", 0),
    (r"intravenous(?:ly)?|i\.v\.?|(?<!grade )(?<!stage )(?<!type )(?<!class )iv"
     r"|into (?:a|the) vein", "intravenous", 0),
    (r"intramuscular(?:ly)?|i\.m\.?|(?-i:IM|im)|into (?:a |the )?muscle", "intramuscular", 0),
    (r"subcutaneous(?:ly)?|s\.[cq]\.?|s/c|sc|sq|sub-?q|subcut|under the skin", "subcutaneous", 0),
    (r"topical(?:ly)?", "topical", 0),
    (r"transdermal(?:ly)?", "transdermal", 0),
    (r"intranasal(?:ly)?", "intranasal", 0),
    (r"rectally|per rectum|rectal(?= (?:route|admin|dos))", "rectal", 0),
    (r"intraperitoneal(?:ly)?|i\.p\.|(?-i:IP)", "intraperitoneal", 0),
    (r"intrathecal(?:ly)?", "intrathecal", 0),
    (r"epidural(?:ly)?", "epidural", 0),
    (r"intra-?articular(?:ly)?", "intra-articular", 0),
    (r"intraosseous(?:ly)?", "intraosseous", 0),
    (r"intramammary", "intramammary", 0),
    (r"inhaled|by inhalation|nebuli[sz]ed", "inhaled", 0),
)  # fmt: skip
_NAMED_INTERVALS = _Units(
    (r"every (?:other|second) day|on alternate days|alternate[ -]day|e\.?o\.?d|qod", "h", 48),
    (r"every third day", "h", 72),
    (r"every (?:other|second) week|fortnightly", "h", 336),
    (r"(?:each |every |in the )?morning and (?:at |in the |again at )?(?:evening|night)", "h", 12),
    (r"b\.?i\.?d|(?-i:BD)", "h", 12),
    (r"t\.?i\.?d|tds", "h", 8),
    (r"q\.?i\.?d|qds", "h", 6),
    (r"s\.?i\.?d|q\.?d|daily|nightly|(?:every|each) (?:morning|evening|night)", "h", 24),
    (r"hourly", "h", 1),
    (r"weekly", "h", 168),
    (r"monthly", "h", 720),
    (r"(?:single|one-off|one-time)(?= (?:\S+ ){0,3}?(?:dose|injection|bolus|administration))"
     r"|once only|only once|one time only|once(?= ?[.,;)]|$| (?:on|at|by|as|and|then|before|in"
     r"|for|followed|prior|iv|im|sc|sq|po|[a-z]+ly)\b)", "h", ONCE),
)  # fmt: skip

_TO = r"(?: ?[-—~] ?| to | or |-to-| up to )"
_SPAN = rf"(?:between (?P<from>{NUMBER}) and |(?P<low>{NUMBER})(?P<joint>{_TO}))?(?P<high>{NUMBER})"
_SPREAD = r"(?: ?(?:±|\+/-) ?[0-9.]+)?"
_BODY = r"(?: (?:of )?(?:lean |ideal )?(?:body ?(?:weight|mass|surface(?: area)?)|bwt?|bsa)\b)?"
_ENDS = r"(?![^\W\d_])"
_TIME = _TIMES.pattern + _ENDS
_DIVISOR = re.compile(
    rf"(?:(?: ?/ ?|[ -]per[ -]| for (?:every|each) | (?:an?|each|every) (?=kg|kilo|pound|lb)"
    rf"| a (?=day|week)| in (?=[0-9.]+ ?ml))(?:(?P<count>{NUMBER}) ?)?"
    rf"(?P<unit>{_DIVISORS.pattern}){_ENDS}"
    rf"|[ ·.*×]{{1,3}}(?P<inverse>{_DIVISORS.pattern}) ?\^?\(?-[12]\)?(?![0-9])){_BODY}",
    re.IGNORECASE,
)
_HOW_OFTEN = rf"(?:once|twice|thrice|{NUMBER})"
_PATTERNS = {
    "frequency": rf"(?:(?P<low>{_HOW_OFTEN}){_TO})?(?:(?P<word>once|twice|thrice)|(?P<high>{NUMBER})"
    rf"[ -]?(?:times?|x|×|(?:divided |equal )?doses))(?:[ -]?(?P<adverb>daily|weekly|monthly)"
    rf"|(?:[ -](?:an?|per|each|every|in)[ -]| ?/ ?)(?:(?P<count>{NUMBER}) ?)?(?P<time>{_TIME}))",
    "every": rf"(?:q\.? ?|(?:once )?(?:every|each) )(?:{_SPAN}[ -]?)?(?P<time>{_TIME})",
    "apart": rf"{_SPAN}[ -]?(?:(?P<time>{_TIME})[ -](?:intervals?|apart)|hourly)",
    "intervals_of": rf"intervals? of {_SPAN} ?(?P<time>{_TIME})",
    "named": rf"{_NAMED_INTERVALS.pattern}{_ENDS}",
    "measure": rf"{_SPAN}{_SPREAD}[ -]?(?:(?:whole|more|extra) )?(?P<unit>{_MEASURES.pattern}){_ENDS}",
    "percent": rf"{_SPAN}{_SPREAD} ?(?:%|per ?cent\b)",
    "duration": rf"(?:{_SPAN}{_SPREAD}|(?<=for )an?(?= ))[ -]?(?:(?:consecutive|more|further|full) )?"
    rf"(?P<time>{_TIME})",
    "route": rf"{_ROUTES.pattern}{_ENDS}",
    "number": rf"(?<![^\W\d]-)(?=[0-9.])(?P<high>{NUMBER})",
}
_FINDERS = [
    (name, re.compile(rf"(?<!\w)(?<![0-9][.,·]){pattern}", re.IGNORECASE))
    for name, pattern in _PATTERNS.items()
]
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
    return tuple(_joined_ranges(sorted(found, key=lambda quantity: quantity.start), sentence))


def _read(name: str, match: re.Match[str]) -> list[Quantity]:
    text, start, parts = match[0], match.start(), match.groupdict()
    if name == "route":
        return [Quantity("route", text, start, unit=_ROUTES.read(text)[0])]
    if name == "named":
        once = re.match("single|one-|once|only once|one time", text, re.IGNORECASE)
        hours = ONCE if once else _NAMED_INTERVALS.read(text)[1]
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
    if name == "frequency":
        period = _NAMED_INTERVALS.read(parts["adverb"]) if parts["adverb"] else None
        hours = (period or _TIMES.read(parts["time"]))[1] * _count(parts["count"] or "1")
        return [Quantity("interval", text, start, hours / (high or 1), hours / (low or 1), "h")]
    hours = _TIMES.read(parts["time"] or "h")[1]
    kind: Kind = "duration" if name == "duration" else "interval"
    return [Quantity(kind, text, start, low * hours, high * hours, "h")]


def _count(number: str) -> float:
    return _PLAIN_COUNTS.get(number.lower()) or value_of(number)


def _read_measure(match: re.Match[str], low: float, high: float) -> list[Quantity]:
    sentence, start, end = match.string, match.start(), match.end()
    unit, size = _MEASURES.read(match["unit"])
    kind: Kind = "weight" if unit == "kg" else "amount"
    inexact, period, per_dose = size == _POUND, None, False
    while kind != "weight" and (divisor := _DIVISOR.match(sentence, end)):
        end = divisor.end()
        spelling = divisor["unit"] or divisor["inverse"]
        name, extent = _DIVISORS.read("m2" if spelling.lower() == "m" else spelling)
        inexact |= extent == _POUND
        extent *= _count(divisor["count"] or "1") or 1
        if name == "h" and extent >= 12:
            period = extent
        elif name in ("dose", "animal"):
            per_dose |= name == "dose"
        else:
            unit, size = f"{unit}/{name}", size / extent
            kind = "strength" if name in ("mL", "tablet") else kind

    def quantity(first: int, least: float, most: float) -> Quantity:
        text = sentence[first:end]
        return Quantity(
            kind, text, first, least * size, most * size, unit, period, per_dose, inexact
        )

    # "5 or 10 mg" is two doses, and "on day 1 to 0.05 mg/kg" is no range.
    if match["joint"] and re.search(
        r"(?:day|week|group|phase) $", sentence[max(0, start - 6) : start]
    ):
        return [quantity(match.start("high"), high, high)]
    if match["joint"] == " or " or low > high:
        return [quantity(start, low, low), quantity(match.start("high"), high, high)]
    return [quantity(start, low, high)]


def _joined_ranges(found: list[Quantity], sentence: str) -> Iterator[Quantity]:
    """ "1 mg/kg to 2 mg/kg" is one range."""
    place = 0
    while place < len(found):
        first, second = found[place], found[min(place + 1, len(found) - 1)]
        joint = sentence[first.end : second.start].strip()
        between = joint == "and" and sentence[: first.start].endswith("between ")
        same = (first.kind, first.unit) == (second.kind, second.unit) and first.high < second.low
        if same and first.kind in ("amount", "interval") and (joint in ("to", "-") or between):
            text = sentence[first.start : second.end]
            yield replace(second, text=text, start=first.start, low=first.low)
            place += 2
        else:
            yield first
            place += 1
