"""From Markdown to plain sentences and words. Nothing that the reader would see is dropped."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Protocol

import snowballstemmer

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff\r", "")
    | {"μ": "µ", "⁄": "/", "∕": "/", "∙": "·", "⋅": "·"}
)
_BLOCK_MARKER = re.compile(
    r"^[ \t]*(?:>[ \t]*)*(?:#{1,6}|[-*+•◦▪]|[0-9]{1,3}[.)])[ \t]+|^[ \t]*(?:>[ \t]+)+(?![0-9])",
    re.MULTILINE,
)
_FENCE_OR_RULE = re.compile(r"^[ \t]*(?:(?:```|~~~)[a-z]{0,12}|[-=*_]{3,})[ \t]*$", re.MULTILINE)
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\((?:https?://|#|mailto:)[^\s()\[\]]*\)")
_EMPHASIS = re.compile(r"\*\*|`+|(?<![\w*])[*_]{1,2}(?=\S)|(?<=\S)[*_]{1,2}(?![\w*])")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|sup|sub|span|p|br ?/?)>")
_FRACTION = re.compile(r"(?<=[0-9])(?=[¼-¾⅐-⅞])")
_THIN_THOUSANDS = re.compile(r"(?<=[0-9])[\u2009\u202f](?=[0-9]{3}(?![0-9]))")
_POWER = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
_RULE = re.compile(r"[\s|:=*_+-]*")

_LABEL = r"[A-Z][\w ]{0,25}(?::| =) "
_SENTENCE_END = re.compile(
    r"(?<![.!?])[.!?]+[\"')\]”’]{0,3}(?=\s+[\"'(\[“*]{0,3}[^\W_a-z])|。|(?<=[:.!?])(?=\r?\n)"
    rf"|(?=\n{_LABEL})"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:al|vs|e\.g|i\.e|cf|approx|ca|figs?|dr|prof|mr|mrs|ms|st|vol|pp|spp?|inc|max|resp|q)"
    r"|(?-i:(?<![\w/°-])[A-Z])|\b[a-z]\.[a-z])$",
    re.IGNORECASE,
)
# After "i.v." or "vitamin K.", these words still show that a sentence has ended.
_OPENING = re.compile(r"\s+(?:It|This|These|They|Do|Never|Avoid|If) [a-z]")
NEGATION = re.compile(
    r"\b(?:not|no(?!,)|never|cannot|neither|nor|none|without)\b(?! only)|n't", re.I
)
_CONTRACTION = re.compile(r"(?:\bca|\bwo)?n't\b|'(?:s|m|re|ll|d|ve)\b")
_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")
FUNCTION_WORDS = frozenset(
    """a about am after all also an and any are as at be because been before being between both but
    by can could did do does during each either for from had has have having he her his how however
    i if in into is it its may might more most much must of on one only or other our per s shall
    she should since so some such than that the their them then there these they this those through
    thus to too up upon us very via was we were what when where whether which while who whom whose
    why will with within would you your""".split()
)


class Span(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


def normalise(text: str) -> str:
    """One spelling for the dashes, quotes, spaces and exponents that journals vary."""
    if text.isascii():
        return text.replace("\r", "")
    # Kept apart first: NFKC would turn 1½ into 11/2, and 10³ into 103.
    text = _POWER.sub("^", _FRACTION.sub(" ", _THIN_THOUSANDS.sub(",", text)))
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def plain(markdown: str) -> str:
    """The words that Markdown shows, without its markers."""
    text = _FENCE_OR_RULE.sub("", normalise(html.unescape(markdown)))
    text = _LINK.sub(r"\1", _BLOCK_MARKER.sub("", text))
    text = _EMPHASIS.sub("", _TAG.sub(lambda tag: " " * ("br" in tag[0]), text))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def is_rule(line: str) -> bool:
    """A horizontal rule, or the line of dashes under a table's header."""
    return bool(_RULE.fullmatch(line))


def cells(row: str) -> list[str]:
    separator = "|" if "|" in row else "\t"
    return [plain(cell) for cell in row.strip(" \r\n").strip("|").split(separator)]


def read_row(row: str, header: str) -> str:
    """A table row as a phrase: "Drug: meloxicam, Dose (mg/kg): 0.05" has "0.05 mg/kg"."""
    names, values = cells(header) if header else [], cells(row)
    phrases = []
    for place, value in enumerate(values):
        name = names[place] if place < len(names) else ""
        if place == 0 and re.fullmatch("days?", name, re.IGNORECASE):  # a schedule: "Days 6-10"
            name, value = "", f"{name} {value}"
        if re.fullmatch(r"[\d.,<>≤≥~± -]*\d(?: to [\d.,]+)?", value):
            name, value = _with_unit(name, value)
        if not is_rule(value):
            phrases.append(f"{name}: {value}" if name else value)
    return ", ".join(phrases)


def _with_unit(name: str, number: str) -> tuple[str, str]:
    """Moves the unit from a column's name to the bare number under it."""
    if often := re.search(r"(?:times|doses) ?(?:daily|(?:a|per|/) ?day)", name, re.IGNORECASE):
        return "", f"{number} {often[0]}"
    parts = re.fullmatch(r"(.*?) ?(?:[(\[]([^()\[\]]+)[)\]](.*)|(\S+/\S+.*)|(?:, | in )(.+))", name)
    if not parts:
        bare = re.fullmatch(r"days|weeks|hours|mg|mL|kg|tablets", name, re.IGNORECASE)
        return ("", f"{number} {name}") if bare else (name, number)
    every = "every " * bool(re.search("interval|frequency|every", parts[1], re.IGNORECASE))
    unit = parts[2] or parts[4] or parts[5]
    return f"{parts[1]}{parts[3] or ''}".rstrip(", "), f"{every}{number} {unit}"


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in _SENTENCE_END.finditer(text):
        before = text[max(start, stop.start() - 8) : stop.start()]
        shortened = stop[0] == "." and _ABBREVIATION.search(before)
        if stop.end() > start and (not shortened or _OPENING.match(text, stop.end())):
            yield start, stop.end()
            start = stop.end()
    if start < len(text):
        yield start, len(text)


def sentences(text: str) -> list[str]:
    found = (" ".join(text[start:end].split()) for start, end in sentence_spans(text))
    return [sentence for sentence in found if sentence]


def without(text: str, *finds: Iterable[Span]) -> str:
    """The text with what was found in it left out."""
    characters = list(text)
    for span in chain(*finds):
        characters[span.start : span.end] = " " * (span.end - span.start)
    return " ".join("".join(characters).split())


def opens_with_label(text: str) -> bool:
    """A line such as "Route: by mouth" stands alone, with no full stop before it."""
    return bool(re.match(_LABEL, text))


def is_negated(text: str) -> bool:
    return bool(NEGATION.search(text))


def words(text: str) -> list[str]:
    return _WORD.findall(_CONTRACTION.sub(lambda end: " not" * end[0].endswith("'t"), text.lower()))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer holds state, and this is called from several threads.
    return str(snowballstemmer.stemmer("english").stemWord(word[:40]))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in FUNCTION_WORDS]
