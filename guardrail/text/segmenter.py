"""Cuts an answer into segments while it is being written.

A segment ends after a run of citations, with its closing punctuation, or at an empty line, a
header, a list item or a table row. A header or a row is never cut inside: its parts only make
sense together.

Three rules hold for any text and any chunking:

1. Joined, the segments are the text.
2. Where the deltas break makes no difference.
3. The work is linear. The scanner is a generator that sleeps where the text runs out and wakes
   in the same place, so a delta never causes a second pass.
"""

import re
from collections.abc import Container, Generator
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from guardrail.text.citations import (
    LONGEST_BRACKET,
    QUOTE_MARKS,
    Mark,
    source_id_of,
    source_ids_in,
)

Block = Literal["paragraph", "header", "item", "row"]

_T = TypeVar("_T")
_Scan = Generator[None, None, _T]

_END = ""
_STOPS = frozenset(".!?。")
_CLOSERS = frozenset(",;:)]*_\"'”’»") | _STOPS
_LONGEST_QUOTE = 4000
_BOLD_HEADER_DEPTH = 7

_MARKER_CHARACTERS = frozenset("#-*+•◦▪–0123456789.)[]^:")
_LONGEST_MARKER = 8
_ITEM_MARKER = re.compile(r"[-*+•◦▪–]|[0-9]{1,3}[.)]|\[\^?[0-9]{1,3}\]:?")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_\n]{1,120}\1:?")
_UNDERLINED = re.compile(r"[^\n]{1,120}\n(?:={3,}|-{3,})")
_UNIT = re.compile(r"(?:[mµμu]|mc)?g|m[lL]|IU|units?|tablets?|hours?|days?|times")


@dataclass(frozen=True, slots=True)
class Segment:
    index: int
    start: int
    text: str
    marks: tuple[Mark, ...] = ()
    block: Block = "paragraph"
    depth: int = 0  # a header's level, or the indent of an item or a paragraph
    opens_block: bool = True
    ends_sentence: bool = True

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def prose(self) -> str:
        """The text without its citations."""
        parts, position = [], 0
        for mark in self.marks:
            if not mark.unclosed:
                parts.append(self.text[position : mark.start].rstrip(" \t"))
                position = mark.end
        return "".join([*parts, self.text[position:]])


class Segmenter:
    def __init__(self, source_ids: Container[str] = ()) -> None:
        self._source_ids = source_ids
        self._characters: list[str] = []
        self._closed = False
        self._ready: list[Segment] = []
        self._count = 0
        self._block: Block = "paragraph"
        self._depth = 0
        self._opens_block = True
        # The segment being read:
        self._start = 0
        self._marks: list[Mark] = []
        self._has_ink = False
        self._has_words = False
        self._has_quote = False
        self._quote_at: int | None = None  # where its first quote opened, until it is drafted
        self._scanner = self._scan()

    def feed(self, text: str) -> list[Segment]:
        self._characters.extend(text)
        next(self._scanner, None)
        ready, self._ready = self._ready, []
        return ready

    def close(self) -> list[Segment]:
        """The text is over: the rest is cut as it stands."""
        self._closed = True
        return self.feed("")

    def draft(self) -> Segment | None:
        """While a segment's first quote is being written: that segment, if it ended there.

        It is given once.
        """
        bracket, self._quote_at = self._quote_at, None
        if bracket is None or self._marks or self._block not in ("paragraph", "item"):
            return None
        text = self._text(self._start, bracket).rstrip()
        text += "" if text[-1:] in _STOPS else "."
        return Segment(
            self._count, self._start, text, (), self._block, self._depth, self._opens_block
        )

    def _scan(self) -> _Scan[None]:
        position = yield from self._line_start(0)
        in_run = False  # past a citation, and no word since
        stop_before_run = stop_after_run = False
        last = ""  # the last character that is no space or closing mark
        while (character := (yield from self._at(position))) != _END:
            if character == "[" and (mark := (yield from self._citation(position))):
                self._marks.append(mark)
                self._has_ink = True
                position = mark.end
                if not mark.unclosed and self._has_words and self._block in ("paragraph", "item"):
                    stop_before_run = last in _STOPS
                    in_run, stop_after_run = True, False
                continue
            if character.isspace():
                position += 1
                if stop_after_run and character != "\r":
                    self._cut(position)
                if character == "\n":
                    self._line_end(position)
                    position = yield from self._line_start(position)
                if not self._has_words:
                    in_run = stop_after_run = False
                continue
            if in_run and not (yield from self._closes_run(position)):
                # "Smith et al. [1] found" and "5 mg p.o. [1] (dogs only)" go on after the stop.
                self._cut(position, ends_sentence=stop_before_run and character.isupper())
                in_run = stop_after_run = False
            elif in_run and character in ".!?。,;:":
                stop_after_run = character in _STOPS and self._characters[position - 1] != "."
            if character in _STOPS or character not in _CLOSERS:
                last = character
            self._has_ink = True
            self._has_words = self._has_words or character.isalnum()
            position += 1
            if self._has_words and not in_run:
                position, last = self._skip_words(position, last)
        if position > self._start:
            self._cut(position)

    def _skip_words(self, position: int, last: str) -> tuple[int, str]:
        """Most of an answer is plain words, which need none of the scanner's questions."""
        characters, end = self._characters, len(self._characters)
        while position < end:
            if (character := characters[position]).isalnum():
                last = character
            elif character != " ":
                break
            position += 1
        return position, last

    def _at(self, position: int) -> _Scan[str]:
        while position >= len(self._characters):
            if self._closed:
                return _END
            yield
        return self._characters[position]

    def _text(self, start: int, end: int) -> str:
        return "".join(self._characters[start:end])

    def _closes_run(self, position: int) -> _Scan[bool]:
        character = self._characters[position]
        if character == ".":  # the point of ".5 mg" belongs to the number
            spaced = self._characters[position - 1].isspace()
            return not (spaced and (yield from self._at(position + 1)).isdigit())
        if character in "*_\"'":  # after a space these open something
            return not self._characters[position - 1].isspace()
        return character in _CLOSERS

    def _line_start(self, line: int) -> _Scan[int]:
        """Opens the block that this line begins, if any. Returns where its words start."""
        first = line
        while (character := (yield from self._at(first))) in (" ", "\t", "\r", "\ufeff"):
            first += 1
        if character == "\n":
            self._open("paragraph", first + 1)
            return first
        if character == "|":
            self._open("row", line)
            return first
        after = first
        while after - first < _LONGEST_MARKER and character in _MARKER_CHARACTERS:
            after += 1
            character = yield from self._at(after)
        marker = self._text(first, after) if character in (" ", "\t") else ""
        if marker and not marker.strip("#"):
            self._open("header", line, depth=len(marker))
        elif _ITEM_MARKER.fullmatch(marker):
            self._open("item", line, depth=first - line)
        else:
            if self._opens_block and not self._has_ink:
                self._depth = first - line
            return first
        self._has_ink = True
        return first if marker.startswith("[") else after

    def _line_end(self, position: int) -> None:
        short = position - self._start < 256
        if short and self._block == "paragraph" and self._opens_block:
            lines = self._text(self._start, position).strip().replace("\r", "")
            if _BOLD_LINE.fullmatch(lines):
                self._block, self._depth = "header", _BOLD_HEADER_DEPTH
            elif _UNDERLINED.fullmatch(lines):
                self._block, self._depth = "header", 1 if lines.endswith("=") else 2
        if self._block in ("header", "row"):
            self._open("paragraph", position)

    def _open(self, block: Block, position: int, depth: int = 0) -> None:
        if self._has_ink:
            self._cut(position)
        self._block, self._depth, self._opens_block = block, depth, True

    def _cut(self, position: int, ends_sentence: bool = True) -> None:
        start = self._start
        marks = (replace(m, start=m.start - start, end=m.end - start) for m in self._marks)
        self._ready.append(
            Segment(
                self._count,
                start,
                self._text(start, position),
                tuple(marks),
                self._block,
                self._depth,
                self._opens_block,
                ends_sentence,
            )
        )
        self._count += 1
        self._start, self._marks = position, []
        self._opens_block = self._has_ink = self._has_words = self._has_quote = False

    def _citation(self, bracket: int) -> _Scan[Mark | None]:
        if (yield from self._at(bracket + 1)) in QUOTE_MARKS:
            self._quote_at = None if self._has_quote else bracket
            self._has_quote = True
            mark = yield from self._quoted_citation(bracket)
            self._quote_at = None
            return mark
        close = yield from self._find("]", bracket + 1)
        if close is None:
            return None
        ids = source_ids_in(self._text(bracket + 1, close), self._source_ids)
        if not ids or (yield from self._unit_follows(close + 1)):
            return None
        if (yield from self._at(close + 1)) == "(":  # a citation that is also a link
            link_end = yield from self._find(")", close + 2)
            if link_end and re.fullmatch(r"(?:https?://|#)\S*", self._text(close + 2, link_end)):
                close = link_end
        return Mark(bracket, close + 1, ids)

    def _quoted_citation(self, bracket: int) -> _Scan[Mark | None]:
        """Gives up at the next opening, so that no stretch of text is tried twice."""
        unclosed = Mark(bracket, bracket + 2, ())
        position, line_is_empty = bracket + 2, False
        while position - bracket < _LONGEST_QUOTE:
            character = yield from self._at(position)
            if character == _END or (character == "\n" and line_is_empty):
                break
            line_is_empty = character == "\n" or (line_is_empty and character.isspace())
            if character == "[" and (yield from self._at(position + 1)) in QUOTE_MARKS:
                break
            if character == "]":
                quote_ended = (
                    position > bracket + 2 and self._characters[position - 1] in QUOTE_MARKS
                )
                linked = (yield from self._at(position + 1)) == "("
                if quote_ended and not linked:
                    return None  # a list of strings, say
                if quote_ended:
                    close = yield from self._find(")", position + 2)
                    target = self._text(position + 2, close or 0)
                    if close is None or not (source := source_id_of(target, self._source_ids)):
                        break
                    # Markdown shows such a target, so it is text, and must be judged.
                    if source not in self._source_ids and len(source.split()) > 1:
                        break
                    return Mark(
                        bracket, close + 1, (source,), self._text(bracket + 2, position - 1)
                    )
            position += 1
        return unclosed

    def _find(self, closer: str, start: int) -> _Scan[int | None]:
        for position in range(start, start + LONGEST_BRACKET):
            character = yield from self._at(position)
            if character == closer:
                return position
            if character in (_END, "\n", "["):
                break
        return None

    def _unit_follows(self, position: int) -> _Scan[bool]:
        """In "give [5] mg/kg" the number is a dose, and must stay in the text to be judged."""
        if (yield from self._at(position)) in (" ", "\u00a0", "\u202f"):
            position += 1
        end = position
        while end - position < 8 and (yield from self._at(end)).isalpha():
            end += 1
        return bool(_UNIT.fullmatch(self._text(position, end)))
