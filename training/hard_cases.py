"""Makes model-labelled cases for the support head, of kinds that the experts' claims lack.

The experts rated short claims that an LLM had rewritten. In service the head reads our own longer
clauses, and must notice a single word that turns a finding round.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from guardrail.evaluation.examples import RatedClaim
from guardrail.text.sentences import is_negated, terms

_OPPOSITES = (
    "increase decrease, increased decreased, higher lower, more less, effective ineffective, "
    "safe unsafe, before after, improved worsened, common rare, resistant susceptible, "
    "acute chronic, high low, longer shorter, superior inferior, positive negative, with without"
)
_OPPOSITE = {a: b for pair in _OPPOSITES.split(", ") for a, b in (pair.split(), pair.split()[::-1])}
_TURNABLE = re.compile(rf"\b(?:{'|'.join(_OPPOSITE)})\b")
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|can|should|may)\b")


def turned_round(claim: str, premise: str) -> str | None:
    """The opposite of a supported claim."""
    for word in _TURNABLE.finditer(claim):
        if word[0] in premise.split() and _OPPOSITE[word[0]] not in premise:
            return claim[: word.start()] + _OPPOSITE[word[0]] + claim[word.end() :]
    if not is_negated(claim) and (verb := _AUXILIARY.search(claim)):
        return f"{claim[: verb.end()]} not{claim[verb.end() :]}"
    return None


def relabelled(ours: Sequence[str], rated: Sequence[RatedClaim]) -> Iterator[tuple[str, float]]:
    """Each of our clauses, with the mean support of the rated claims that are most like it."""
    shares: dict[str, list[float]] = {}
    for claim in rated:
        if claim.support is not None and ours:
            wanted = set(terms(claim.text))
            nearest = max(ours, key=lambda clause: _likeness(wanted, set(terms(clause))))
            shares.setdefault(nearest, []).append(claim.support)
    return ((clause, fmean(found)) for clause, found in shares.items())


def _likeness(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
