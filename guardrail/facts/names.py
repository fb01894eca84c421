"""Finds drugs and species by name. Names match whole: prednisone is not prednisolone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

_WORD = re.compile(r"[^\W_]+")
_LONGEST_NAME = 3
# The stems that the WHO's nonproprietary names are built on.
_DRUG_STEM = re.compile(
    r"[a-z]{2,}(?:cillin|[mn][iy]cin|cycline|oxacin|azole|penem|bactam|oxicam|coxib|profen|olol"
    r"|a?pril|sartan|dipine|semide|az[eo]pam|azolam|barbital|caine|flurane|tidine|setron|pitant"
    r"|[mb]?ectin|laner|mab|tinib|platin|rubicin|phosphamide|gliflozin|glutide|gliptin|statin"
    r"|parin|xaban|ovir|[ie]vir|triptyline|ipramine|oxetine|methasone|cortisone|sonide|dronate"
    r"|curonium|fungin|thiazide|orphine|orphanol)|(?:cef|sulfa|sulpha)[a-z]{4,}"
)
_NOT_DRUGS = frozenset(
    "april fibronectin adiponectin lectin selectin vitronectin calprotectin myostatin "
    "somatostatin cystatin histidine sulfates sulfation sulphates".split()
)
_RULED_OUT = re.compile(
    r"\b(?:not|never|except|unlike|than|instead of|opposed to|contrast to|non)[ -]"
    r"(?:(?:be )?(?:given?|used?|for use|administer(?:ed)?) (?:it |this )?(?=(?:in|to|on) ))?"
    r"(?:(?:in|for|to|on|a|the|your) ){0,2}$",
    re.IGNORECASE,
)
# "Dogs that also take phenobarbital need 10 mg/kg" gives no dose of phenobarbital.
_BYSTANDER = re.compile(
    r"\b(?:also|already) (?:\w+ )?(?:tak\w+|on|receiv\w+|get\w*) $"
    r"|\b(?:concurrent|concomitant|alongside|after|takes|taking|receiving"
    r"|(?:dogs?|cats?|horses?|patients?|those|is|are|s?he's) on) $",
    re.IGNORECASE,
)
_BAIT = re.compile(r"(?:(?<=rat)|(?<=mouse))[ -](?:bait|poison)", re.IGNORECASE)
_DOSED = re.compile(r"[,:]? \(?(?:at |to )?(?:a dose of )?[0-9.]")


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    start: int
    end: int
    ruled_out: bool  # "in dogs, not cats"
    bystander: bool


def _key(name: str) -> str:
    return " ".join(_WORD.findall(name.lower()))


def _lexicon(file: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for line in files(__package__).joinpath(file).read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            name, _, others = line.partition(":")
            names |= {_key(spelling): name for spelling in [name, *others.split(",")] if spelling}
    return names


_DRUGS = _lexicon("drugs.txt")
_SPECIES = _lexicon("species.txt")
_SPECIES |= {f"{spelling}s": name for spelling, name in _SPECIES.items()}


def _mentions(text: str, lexicon: dict[str, str]) -> tuple[Mention, ...]:
    words = list(_WORD.finditer(text))
    lowered = [word[0].lower() for word in words]
    found, place = [], 0
    while place < len(words):
        for length in range(min(_LONGEST_NAME, len(words) - place), 0, -1):
            spelling = " ".join(lowered[place : place + length])
            name = lexicon.get(spelling)
            if not name and length == 1 and lexicon is _DRUGS and spelling not in _NOT_DRUGS:
                name = spelling if _DRUG_STEM.fullmatch(spelling) else None
            if name and not _BAIT.match(text, words[place + length - 1].end()):
                start, end = words[place].start(), words[place + length - 1].end()
                before = text[max(0, start - 30) : start]
                bystander = lexicon is _DRUGS and bool(_BYSTANDER.search(before))
                bystander = bystander and not _DOSED.match(text, end)
                found.append(Mention(name, start, end, bool(_RULED_OUT.search(before)), bystander))
                break
        place += length
    return tuple(found)


@lru_cache(maxsize=4096)
def drugs_in(text: str) -> tuple[Mention, ...]:
    return _mentions(text, _DRUGS)


@lru_cache(maxsize=4096)
def species_in(text: str) -> tuple[Mention, ...]:
    return _mentions(text, _SPECIES)


def names(mentions: Iterable[Mention]) -> frozenset[str]:
    return frozenset(mention.name for mention in mentions if not mention.ruled_out)
