"""Chooses the few passages that the model reads for a claim. Its time grows with their length."""

from collections.abc import Sequence
from dataclasses import dataclass

from guardrail.judges.local.overlap import keys, missing
from guardrail.text.passages import Passage

_READ_WHOLE = 50  # words
_MOST_WORDS = 110
_MOST_PASSAGES = 4


@dataclass(frozen=True, slots=True)
class Premise:
    text: str
    passages: tuple[Passage, ...]


def premise_for(claim: str, passages: Sequence[Passage], needed: Sequence[Passage] = ()) -> Premise:
    """Each passage is taken for the claim's words that it adds. `needed` ones are taken anyway."""
    chosen = list(passages if _length(passages) <= _READ_WHOLE else dict.fromkeys(needed))
    lacks = {passage: set(missing(claim, passage.text)) for passage in passages}
    wanted = set(keys(claim)).intersection(*(lacks[passage] for passage in chosen))
    while len(chosen) < _MOST_PASSAGES:
        room = _MOST_WORDS - _length(chosen)
        fitting = [p for p in passages if p not in chosen and (not chosen or _length([p]) <= room)]
        best = min(fitting, key=lambda passage: len(wanted & lacks[passage]), default=None)
        if best is None or (chosen and wanted <= lacks[best]):
            break
        chosen.append(best)
        wanted &= lacks[best]
    order = list(dict.fromkeys(passage.source_id for passage in chosen))
    chosen.sort(key=lambda passage: (order.index(passage.source_id), passage.place))
    frames: list[str] = []
    for frame in dict.fromkeys(
        text for p in chosen for text in (*p.headings[::-1], p.title) if text
    ):
        if wanted & (held := set(keys(frame))):
            frames.insert(0, frame)
            wanted -= held
    texts = (*frames, *(passage.text for passage in chosen))
    return Premise(" ".join(text + "." * text[-1].isalnum() for text in texts), tuple(chosen))


def _length(passages: Sequence[Passage]) -> int:
    return sum(passage.text.count(" ") + 1 for passage in passages)
