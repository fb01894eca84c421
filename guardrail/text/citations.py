"""The forms that a citation takes: `["excerpt"](s1:L47)`, `[1]`, `[1, 2]`, `[1-3]`, `[^1]`."""

import re
from collections.abc import Container
from dataclasses import dataclass

QUOTE_MARKS = frozenset("\"“”„«»‘’'")
LONGEST_BRACKET = 600
_LONGEST_RANGE = 50

_LINES = re.compile(r"[:#]\s?L\d+(?:\s?[-–,]\s?L?\d+)*$")
_RANGE = re.compile(r"([A-Za-z]*)([0-9]{1,3})\s?[-–—]\s?(?:\1)?([0-9]{1,3})")
# What is taken for an id even where no source has it. [2019], [sic] and [B12] are prose.
_LOOKS_LIKE_ID = re.compile(r"(?:s|S|(?i:src|source|doc|ref)[ _-]?)?[0-9]{1,3}|[a-z]+_[0-9a-f]{6,}")
_LABEL = re.compile(r"^(?:sources?|refs?\.?|doc(?:ument)?):? +", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Mark:
    """A citation as written. Offsets count from the start of its segment."""

    start: int
    end: int
    source_ids: tuple[str, ...]
    excerpt: str | None = None

    @property
    def unclosed(self) -> bool:
        return not self.source_ids


def source_id_of(target: str, known: Container[str]) -> str:
    """The id in `s1:L2-L5`. Line numbers are not trusted: the whole source is searched."""
    target = target.strip()
    return target if target in known else _LINES.sub("", target)


def source_ids_in(bracketed: str, known: Container[str]) -> tuple[str, ...]:
    """The ids between a pair of square brackets, or none if what stands there is prose."""
    if (whole := source_id_of(bracketed, known)) in known:
        return (whole,)
    ids: list[str] = []
    for part in re.split(r"[,;]", bracketed):
        name = source_id_of(part.strip().removeprefix("^"), known)
        if name not in known:
            name = _LABEL.sub("", name)
        if name in known or _LOOKS_LIKE_ID.fullmatch(name):
            ids.append(name)
        elif (span := _RANGE.fullmatch(name)) and 0 < int(span[3]) - int(span[2]) <= _LONGEST_RANGE:
            ids += [f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1)]
        else:
            return ()
    return tuple(dict.fromkeys(ids))
