"""Cuts a source into passages: sentences and table rows, each with the headings above it."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from guardrail.answer import Source
from guardrail.text.sentences import cells, is_rule, plain, read_row, sentences

_LONGEST_PASSAGE = 700
_LONGEST_HEADING = 300
_LOOK_BACK = 3
_HEADER = re.compile(r" {0,3}(#{1,6}) ")
_ITEM = re.compile(r"\s*(?:[-*+•◦▪]|[0-9]{1,3}[.)])\s")
_SHORT_TITLE = re.compile(r"[A-Z][^\s0-9.!?;:]*(?: [^\s0-9.!?;:]+){0,5}")
_PLAIN_HEADING, _LEAD_IN = 7, 8


@dataclass(frozen=True, slots=True)
class Passage:
    source_id: str
    text: str
    place: int = 0
    written: str = ""  # as a quote would have it: a row without its header's words
    title: str = ""
    headings: tuple[str, ...] = ()
    before: str = ""  # the sentences before it, back to its heading
    opening: str = ""  # the source's first sentence, which stands in for a missing title


def passages_of(source_id: str, source: Source) -> list[Passage]:
    title = plain(source.title)[:_LONGEST_HEADING]
    found: list[Passage] = []
    for text, written, headings, stands_alone in _pieces(source.text):
        earlier = [p.text for p in found[-_LOOK_BACK:] if p.headings == headings]
        before = "" if stands_alone else "\n".join(earlier)
        opening = found[0].text if found and not title else ""
        found.append(
            Passage(source_id, text, len(found), written, title, headings, before, opening)
        )
    return found


def _pieces(text: str) -> Iterator[tuple[str, str, tuple[str, ...], bool]]:
    above: list[tuple[int, str]] = []
    table_header = ""
    in_list = False
    for line in _unwrapped(text):
        words, is_row, is_item = plain(line), _is_row(line), bool(_ITEM.match(line))
        if is_rule(line):
            table_header = table_header if line.strip() else ""
            continue
        if in_list and not (is_item or is_row):
            above = [entry for entry in above if entry[0] != _LEAD_IN]
        in_list = is_item or is_row
        depth = None if is_row else _heading_depth(line, words, is_item)
        if depth:
            above = [entry for entry in above if entry[0] < depth]
        headings = tuple(heading for _, heading in above)
        if is_row:
            for part in _short(read_row(line, table_header)):
                yield part, " ".join(cells(line))[:_LONGEST_PASSAGE], headings, True
            if not table_header and not any(re.match(r"[0-9]", cell) for cell in cells(line)):
                table_header = line[:_LONGEST_PASSAGE]
            continue
        table_header = ""
        for place, sentence in enumerate(sentences(words)):
            for part in _short(sentence):
                yield part, part, headings, is_item and place == 0
        if depth:
            above.append((depth, words[-_LONGEST_HEADING:]))


def _is_row(line: str) -> bool:
    return line.count("|") >= 2 or " | " in line or "\t" in line.strip()


def _heading_depth(line: str, words: str, is_item: bool) -> int | None:
    if header := _HEADER.match(line):
        return len(header[1])
    if words.endswith(":") or words.startswith("Table "):
        return _LEAD_IN + is_item
    return _PLAIN_HEADING if not is_item and _SHORT_TITLE.fullmatch(words) else None


def _unwrapped(text: str) -> Iterator[str]:
    """Joins the lines of a paragraph that was wrapped at a margin."""
    held: list[str] = []
    for line in text.splitlines():
        last = held[-1].rstrip() if held else ""
        unfinished = bool(last) and last[-1] not in ".!?:" and not _HEADER.match(last)
        goes_on = line.lstrip()[:1].islower() or (line.lstrip()[:1].isdigit() and len(last) > 30)
        if held and not (
            unfinished and goes_on and not (_ITEM.match(line) or _is_row(line) or _is_row(last))
        ):
            yield " ".join(held)
            held = []
        held.append(line)
    if held:
        yield " ".join(held)


def _short(sentence: str) -> list[str]:
    """Text with no full stops is still searched, in pieces, and never cut off."""
    if len(sentence) <= _LONGEST_PASSAGE:
        return [sentence] if sentence else []
    return textwrap.wrap(sentence, _LONGEST_PASSAGE // 2, break_on_hyphens=False)
