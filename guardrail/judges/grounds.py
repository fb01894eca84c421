"""Finds what one segment is to be checked against: its citations, and passages for each claim."""

import re
from dataclasses import replace

from guardrail.facts.check import Statement
from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import gives_dose
from guardrail.judges.protocols import Grounded
from guardrail.settings import Policy
from guardrail.text.citations import Mark
from guardrail.text.outline import Context
from guardrail.text.passages import Passage
from guardrail.text.search import Index
from guardrail.text.segmenter import Segment
from guardrail.text.sentences import plain, sentences, terms
from guardrail.verdict import Citation

_MOST_CITED = 6
_MOST_ELSEWHERE = 4
_MOST_QUOTED = 24
_ELLIPSIS = re.compile(r"\s*\[?\.\s?\.\s?\.\]?\s*")
_DOSE_WORDS = "dose mg kg mL"  # a worked dose shares no number with the rate that it comes from


class Grounds:
    def __init__(self, index: Index, segment: Segment, context: Context, policy: Policy) -> None:
        self._index, self._policy = index, policy
        self._quote_only = policy.evidence == "excerpt"
        self._quoted: list[Passage] = []
        self._cited_ids: list[str] = []
        self.citations: list[Citation] = []
        # The reader sees quotes too: those that are not the source's very words are claims.
        self.doubtful_quotes: list[str] = []
        self.exact_quotes: list[str] = []
        for mark in segment.marks:
            for citation in self._follow(mark):
                self.citations.append(citation)
                if citation.excerpt and citation.match != "unchecked":
                    exact = citation.match == "exact"
                    quotes = self.exact_quotes if exact else self.doubtful_quotes
                    quotes += sentences(_ELLIPSIS.sub(" ", plain(citation.excerpt)))
        for mark in context.sentence_marks:
            self._follow(mark)
        self.is_cited = any(not m.unclosed for m in (*segment.marks, *context.sentence_marks))
        if not self.is_cited:
            for mark in context.earlier_marks:
                if mark.excerpt is not None:
                    self._follow(mark)

    @property
    def has_evidence(self) -> bool:
        return bool(self._index.size or self._quoted)

    def ground(self, statement: Statement) -> Grounded:
        subject = statement.subject
        query = " ".join([statement.text, *sorted(subject.drugs), *sorted(subject.species)])
        if gives_dose(statement.text):
            routes = (q.unit for q in quantities(statement.text) if q.kind == "route")
            query = " ".join([query, _DOSE_WORDS, *routes])
        cited = self._best_quoted(query, _MOST_QUOTED if self.is_cited else _MOST_ELSEWHERE)
        if self._cited_ids:
            cited += self._search(query, self._cited_ids, _MOST_CITED)
        if self._quote_only:
            return Grounded(statement, _distinct(cited))
        if not self.is_cited:
            return Grounded(statement, _distinct(self._search(query, None, _MOST_CITED) + cited))
        others = [p for p in self._search(query, None, _MOST_CITED) if p not in cited]
        return Grounded(statement, _distinct(cited), tuple(others[:_MOST_ELSEWHERE]))

    def _search(self, query: str, within: list[str] | None, most: int) -> list[Passage]:
        found = self._index.search(query, within, most)
        return found + (self._index.neighbours(found[0]) if found else [])

    def _best_quoted(self, query: str, most: int) -> list[Passage]:
        quoted = list(_distinct(self._quoted))
        if len(quoted) > most:
            wanted = set(terms(query))
            quoted.sort(key=lambda passage: -len(wanted.intersection(terms(passage.text))))
        return quoted[:most]

    def _follow(self, mark: Mark) -> list[Citation]:
        if mark.unclosed:
            problem = 'a quoted citation is opened and never closed; write it as ["excerpt"](id)'
            return [Citation(source_id="", match="missing", problem=problem)]
        if mark.excerpt is not None:
            return [self._follow_quote(mark.source_ids[0], mark.excerpt)]
        return [self._follow_id(source_id) for source_id in mark.source_ids]

    def _follow_id(self, source_id: str) -> Citation:
        if not self._index.has_text(source_id):
            return Citation(source_id=source_id, match="missing", problem=self._lack(source_id))
        if source_id not in self._cited_ids:
            self._cited_ids.append(source_id)
        return Citation(source_id=source_id, match="passage")

    def _follow_quote(self, source_id: str, excerpt: str) -> Citation:
        citation = Citation(source_id=source_id, excerpt=excerpt, match="missing")
        if not self._index.has_text(source_id):
            if not self._policy.trust_quotes:
                problem = f"{self._lack(source_id)}; send its text, or set policy.trust_quotes"
                return citation.model_copy(update={"problem": problem})
            source = self._index.sources.get(source_id)
            title = plain(source.title) if source and not self._quote_only else ""
            self._quoted += [replace(p, title=title) for p in _as_passages(source_id, excerpt)]
            return citation.model_copy(update={"match": "unchecked"})
        found = self._index.find_quote(source_id, excerpt)
        if not found:
            return citation.model_copy(
                update={"problem": f'the quote is not in source "{source_id}"'}
            )
        if self._quote_only:
            self._quoted += _as_passages(source_id, excerpt if found.exact else found.words)
        else:
            self._quoted += found.passages
            self._quoted += [p for quoted in found.passages for p in self._index.neighbours(quoted)]
        return citation.model_copy(update={"match": "exact" if found.exact else "fuzzy"})

    def _lack(self, source_id: str) -> str:
        if source_id in self._index.sources:
            return f'source "{source_id}" has no text'
        return f'there is no source "{source_id}"'


def _as_passages(source_id: str, excerpt: str) -> list[Passage]:
    said = sentences(plain(excerpt))
    return [
        Passage(source_id, sentence, place, before="\n".join(said[max(0, place - 3) : place]))
        for place, sentence in enumerate(said)
    ]


def _distinct(passages: list[Passage]) -> tuple[Passage, ...]:
    return tuple(dict.fromkeys(passages))
