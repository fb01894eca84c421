"""Matches an entry in a closing list of references to the sources' titles."""

import re

from rapidfuzz import fuzz, process, utils

from guardrail.facts.stakes import is_high_stakes
from guardrail.text.search import Index
from guardrail.verdict import Claim, Evidence

_SAME_TITLE = 90
_SHORTEST_TITLE = 8
_HARM = 1.0
_URL = re.compile(r"https?://\S+")


def judge_reference(entry: str, index: Index) -> Claim | None:
    """None where the entry gives advice of its own: that is judged like any other text."""
    titles = {
        source_id: title
        for source_id, source in index.sources.items()
        if _SHORTEST_TITLE <= len(title := source.title or source.url) <= 2 * len(entry)
    }
    best = process.extractOne(
        entry,
        titles,
        scorer=fuzz.partial_ratio,
        processor=utils.default_process,
        score_cutoff=_SAME_TITLE,
    )
    if not best:
        return None
    title, _, source_id = best
    beside_title = re.sub(re.escape(title), " ", _URL.sub(" ", entry), flags=re.IGNORECASE)
    if is_high_stakes(beside_title):
        return None
    return Claim(
        text=entry,
        supported=True,
        support=1,
        harm=_HARM,
        finding="supported",
        evidence=(Evidence(source_id=source_id, text=title),),
        explanation="a source has this title",
    )
