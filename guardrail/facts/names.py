"""Finds drugs and species by name. Names match whole: prednisone is not prednisolone."""

import re
from collections.abc import Iterable, Iterator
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
    r"|(?:dogs?|cats?|horses?|patients?|those|is|are|s?he's) on|(?:caused|induced) by|reverses?"
    r"|reversal of|(?:giv|us|combin)\w+ (?:it |this )?with(?: \w+ (?:or|and))?) $",
    re.IGNORECASE,
)
# Rat bait and porcine insulin are for other animals than they name.
_NO_PATIENT = re.compile(
    r"(?:(?<=rat)|(?<=mouse))[ -](?:bait|poison)|(?<=snake)[ -](?:bite|venom|envenom|antiven)"
    r"|(?:(?<=porcine)|(?<=bovine)|(?<=human)|(?<=feline)|(?<=equine))"
    r" (?:lente |zinc |serum )?(?:insulin|interferon|albumin|chorionic)",
    re.IGNORECASE,
)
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


def _entries(file: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each name, with the group that it is in and its other spellings."""
    for line in files(__package__).joinpath(file).read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            head, _, others = line.partition(":")
            name, _, group = head.partition(" < ")
            yield name, group, list(filter(None, others.split(",")))


def _lexicon(file: str) -> dict[str, str]:
    return {_key(each): name for name, _, others in _entries(file) for each in (name, *others)}


_GROUPS = {name: group for name, group, _ in _entries("species.txt") if group}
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
            if name and not _NO_PATIENT.match(text, words[place + length - 1].end()):
                start, end = words[place].start(), words[place + length - 1].end()
                before = text[max(0, start - 30) : start]
                bystander = lexicon is _DRUGS and _is_bystander(before, text, end)
                found.append(Mention(name, start, end, bool(_RULED_OUT.search(before)), bystander))
                break
        place += length
    return tuple(found)


def _is_bystander(before: str, text: str, end: int) -> bool:
    if text.startswith("-induced", end):
        return True
    return bool(_BYSTANDER.search(before)) and not _DOSED.match(text, end)


@lru_cache(maxsize=4096)
def drugs_in(text: str) -> tuple[Mention, ...]:
    return _mentions(text, _DRUGS)


@lru_cache(maxsize=4096)
def species_in(text: str) -> tuple[Mention, ...]:
    return _mentions(text, _SPECIES)


def names(mentions: Iterable[Mention]) -> frozenset[str]:
    return frozenset(mention.name for mention in mentions if not mention.ruled_out)


def are_kin(first: frozenset[str], second: frozenset[str]) -> bool:
    """What is said of birds holds for a macaw. What is said of hens does not."""
    return any(a in _lineage(b) or b in _lineage(a) for a in first for b in second)


def _lineage(species: str) -> list[str]:
    return [species, *(_lineage(_GROUPS[species]) if species in _GROUPS else ())]
