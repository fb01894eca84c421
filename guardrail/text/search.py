"""Looks up quotes and passages in one answer's sources."""

import heapq
import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate

from rapidfuzz import fuzz

from guardrail.answer import Source
from guardrail.text.passages import Passage, passages_of
from guardrail.text.sentences import plain, terms

_FUZZY_CUTOFF = 80
_FUZZY_CANDIDATES = 5
_CONTEXT_WEIGHT = 0.5
_MOST_POSTINGS = 2000
_OMISSION = re.compile(r"\[[^\[\]]*\]|\.\s?\.\s?\.")
# "5 mg" must not be found in "0.5 mg", nor "safe" in "unsafe".
_RUNS_ON_BEFORE = re.compile(r"(?:\w|[0-9 ][.,·]|\bnon-)$")
_RUNS_ON_AFTER = re.compile(r"\w|[.,·][0-9]|/")


@dataclass(frozen=True, slots=True)
class Found:
    exact: bool
    passages: tuple[Passage, ...]
    words: str  # the source's own


def _folded(text: str) -> str:
    """Differences of case, quote marks and spacing do not make a quote inexact."""
    return " ".join(re.sub(r"[\"'|\\]", " ", text).lower().split())


class Index:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources
        self._passages = {name: passages_of(name, source) for name, source in sources.items()}
        self._texts: dict[str, tuple[str, list[int]]] = {}
        self._postings: defaultdict[str, dict[str, list[tuple[int, float]]]] = defaultdict(dict)
        self._frequency: Counter[str] = Counter()
        self.size = sum(map(len, self._passages.values()))
        for name, passages in self._passages.items():
            written = [_folded(passage.written) for passage in passages]
            ends = accumulate(len(text) + 1 for text in written)
            self._texts[name] = " ".join(written), list(ends)
            self._add_terms(name, passages)

    def _add_terms(self, source_id: str, passages: list[Passage]) -> None:
        around: dict[tuple[str, ...], dict[str, float]] = {}
        for passage in passages:
            if passage.headings not in around:
                context = terms(" ".join((passage.title, *passage.headings)))
                around[passage.headings] = dict.fromkeys(context, _CONTEXT_WEIGHT)
            own = dict.fromkeys(terms(passage.text), 1.0)
            self._frequency.update(own.keys())
            brevity = 1 / (0.85 + 0.01 * len(own))
            for term, weight in (around[passage.headings] | own).items():
                self._postings[term].setdefault(source_id, []).append(
                    (passage.place, weight * brevity)
                )

    def has_text(self, source_id: str) -> bool:
        return bool(self._passages.get(source_id))

    def rarity(self, term: str) -> float:
        return math.log(1 + (self.size + 1) / (self._frequency[term] + 1))

    def neighbours(self, passage: Passage) -> list[Passage]:
        passages = self._passages.get(passage.source_id, [])
        near = passages[max(0, passage.place - 1) : passage.place + 2]
        return [other for other in near if other.place != passage.place]

    def search(self, query: str, within: Collection[str] | None, most: int) -> list[Passage]:
        scores: defaultdict[tuple[str, int], float] = defaultdict(float)
        # Rare words first: once they have found candidates, the commonest words are skipped.
        for term in sorted(set(terms(query)), key=lambda term: (self._frequency[term], term)):
            rarity = self.rarity(term)
            lists = [
                item
                for item in self._postings.get(term, {}).items()
                if within is None or item[0] in within
            ]
            if scores and sum(len(postings) for _, postings in lists) > _MOST_POSTINGS:
                continue
            for source_id, postings in lists:
                for place, weight in postings:
                    scores[source_id, place] += rarity * weight
        best = heapq.nlargest(most, scores, key=scores.__getitem__)
        found = [self._passages[source_id][place] for source_id, place in best]
        return found or self._first_passages(within or self._passages, most)

    def _first_passages(self, source_ids: Iterable[str], most: int) -> list[Passage]:
        return [p for name in source_ids for p in self._passages.get(name, [])[:most]][:most]

    def find_quote(self, source_id: str, excerpt: str) -> Found | None:
        quote = _folded(plain(excerpt)).strip(" .,;:")
        if not quote:
            return None
        if span := self._exact(source_id, quote):
            return self._found(source_id, [span], exact=True)
        if (title := _folded(plain(self.sources[source_id].title))) and quote == title.strip(" ."):
            return Found(True, (Passage(source_id, plain(excerpt), place=-1),), plain(excerpt))
        parts = [part for piece in _OMISSION.split(quote) if (part := piece.strip(" .,;:"))]
        spans = [self._exact(source_id, part) or self._fuzzy(source_id, part) for part in parts]
        located = sum(len(part) for part, span in zip(parts, spans, strict=True) if span)
        if located * 2 <= sum(map(len, parts)):
            return None
        return self._found(source_id, [span for span in spans if span], exact=False)

    def _exact(self, source_id: str, quote: str) -> tuple[int, int] | None:
        text = self._texts[source_id][0]
        start = text.find(quote)
        while start >= 0:
            end = start + len(quote)
            cut_before = quote[0].isalnum() and _RUNS_ON_BEFORE.search(
                text[max(0, start - 5) : start]
            )
            if not cut_before and not (quote[-1].isalnum() and _RUNS_ON_AFTER.match(text, end)):
                return start, end
            start = text.find(quote, start + 1)
        return None

    def _fuzzy(self, source_id: str, quote: str) -> tuple[int, int] | None:
        text, ends = self._texts[source_id]
        best_score, best = 0.0, None
        for passage in self.search(quote, [source_id], _FUZZY_CANDIDATES):
            first = max(0, (ends[passage.place - 1] if passage.place else 0) - len(quote))
            window = text[first : ends[passage.place] + len(quote)].ljust(len(quote))
            match = fuzz.partial_ratio_alignment(quote, window, score_cutoff=_FUZZY_CUTOFF)
            if match and match.score > best_score:
                end = min(first + match.dest_end, len(text))
                best_score, best = match.score, (first + match.dest_start, end)
        return best

    def _found(self, source_id: str, spans: list[tuple[int, int]], exact: bool) -> Found:
        text, ends = self._texts[source_id]
        places = {
            place
            for start, end in spans
            for place in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)
        }
        passages = tuple(self._passages[source_id][place] for place in sorted(places))
        # Only an exact quote may be cut out of its sentence: an omission could hide a "not".
        words = text[slice(*spans[0])] if exact else " ".join(p.text for p in passages)
        return Found(exact, passages, words)
