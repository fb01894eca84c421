"""Where a segment stands in its answer: what a judge needs to read it as the reader will.

Every part is capped, so that a long answer costs no more for each segment than a short one.
"""

import re
from collections import deque
from copy import copy
from dataclasses import dataclass

from guardrail.text.citations import Mark
from guardrail.text.segmenter import Segment
from guardrail.text.sentences import is_rule, plain, sentences

_LONGEST_LINE = 600
_LONGEST_PRECEDING = 2000
_MOST_EARLIER_MARKS = 12
_EMPTY_LINE = re.compile(r"[ \t\r]*\n")
_REFERENCES = re.compile(
    r"(references?|sources?|bibliography|citations?|works cited|further reading):?", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Context:
    headers: tuple[str, ...] = ()  # outermost first
    lead_ins: tuple[str, ...] = ()  # what introduces its list or table, outermost first
    table_header: str = ""
    preceding: str = ""  # back to the last header
    sentence_before: str = ""  # where a citation cut its sentence
    sentence_after: str = ""
    sentence_marks: tuple[Mark, ...] = ()  # the citations of those parts
    earlier_marks: tuple[Mark, ...] = ()

    @property
    def in_references(self) -> bool:
        return any(_REFERENCES.fullmatch(line) for line in (*self.headers[-1:], *self.lead_ins))


class Outline:
    """Takes the segments in order, and tells the context of each."""

    def __init__(self) -> None:
        self._headers: list[tuple[int, str]] = []
        self._items: list[tuple[float, str]] = []
        self._lead_in = ""
        self._table_header = ""
        self._preceding = ""
        self._sentence = ""
        self._sentence_marks: tuple[Mark, ...] = ()
        self._marks: deque[Mark] = deque(maxlen=_MOST_EARLIER_MARKS)

    def place(self, segment: Segment, following: Segment | None = None) -> Context:
        """`following` is the next segment, where this one stops in mid-sentence."""
        self._leave_blocks_before(segment)
        rest = sentences(plain(following.prose[:_LONGEST_LINE])) if following else []
        later_marks = following.marks if following and len(rest) <= 1 else ()
        context = Context(
            headers=tuple(text for _, text in self._headers),
            lead_ins=tuple(filter(None, [self._lead_in, *self._parents_of(segment)])),
            table_header=self._table_header,
            preceding=self._preceding,
            sentence_before=self._sentence,
            sentence_after=rest[0] if rest else "",
            sentence_marks=self._sentence_marks + later_marks[:_MOST_EARLIER_MARKS],
            earlier_marks=tuple(self._marks),
        )
        self._remember(segment)
        return context

    def peek(self, segment: Segment) -> Context:
        """The context that `place` would give, with nothing remembered."""
        trial = copy(self)
        trial._headers, trial._items, trial._marks = (
            self._headers[:],
            self._items[:],
            copy(self._marks),
        )
        return trial.place(segment)

    def _parents_of(self, segment: Segment) -> list[str]:
        if segment.block not in ("item", "paragraph"):
            return []
        return [text for depth, text in self._items[-8:] if depth < segment.depth]

    def _leave_blocks_before(self, segment: Segment) -> None:
        if segment.block != "row" or _EMPTY_LINE.match(segment.text):
            self._table_header = ""
        if segment.block == "header":
            self._headers = [entry for entry in self._headers if entry[0] < segment.depth]
            self._items, self._lead_in, self._preceding = [], "", ""
        elif segment.block == "item" and segment.opens_block:
            self._leave_items_from(segment.depth)
        elif self._is_inside_item(segment):
            if segment.opens_block:
                self._leave_items_from(segment.depth - 0.5)
        elif segment.block == "paragraph" and (self._items or not self._lead_in.endswith(":")):
            self._items, self._lead_in = [], ""

    def _leave_items_from(self, depth: float) -> None:
        while self._items and self._items[-1][0] >= depth:
            self._items.pop()

    def _is_inside_item(self, segment: Segment) -> bool:
        """An indented paragraph belongs to the item above it."""
        is_indented = bool(self._items) and segment.depth > self._items[0][0]
        return segment.block == "paragraph" and is_indented

    def _remember(self, segment: Segment) -> None:
        prose = segment.prose[-_LONGEST_PRECEDING:]
        said = sentences(plain(prose))
        last = said[-1] if said else ""
        if len(said) <= 1:
            last = f"{self._sentence} {last}".strip()
        last = last[-_LONGEST_LINE:]
        if segment.block == "header":
            self._headers.append((segment.depth, plain(prose)[:_LONGEST_LINE]))
        elif segment.block == "item" and segment.opens_block:
            self._items.append((segment.depth, plain(prose)[:_LONGEST_LINE]))
        elif segment.block == "row":
            if not self._table_header and not is_rule(prose):
                self._table_header = prose.strip()
        elif self._is_inside_item(segment):
            if last.endswith(":"):  # it leads in to items of its own indent
                self._items.append((segment.depth - 0.5, last))
        elif segment.block == "paragraph" and last:
            self._lead_in = last
        if segment.block != "header":
            self._preceding = (self._preceding + prose)[-_LONGEST_PRECEDING:]
        marks = (*(self._sentence_marks if len(said) <= 1 else ()), *segment.marks)
        self._sentence = "" if segment.ends_sentence else last
        self._sentence_marks = () if segment.ends_sentence else marks[-_MOST_EARLIER_MARKS:]
        self._marks.extend(segment.marks)
