"""Finds what to highlight in an unsupported claim: the figures and names at odds with its evidence.

This only guides a reviewer's eye. It works on stored verdicts, from any judge, and decides nothing.
"""

from collections.abc import Callable, Sequence

from guardrail.facts.names import Mention, drugs_in, species_in
from guardrail.facts.quantities import Quantity, quantities
from guardrail.verdict import Claim

Span = tuple[int, int]
Marks = list[list[Span]]  # for the claim, then for each passage of its evidence


def differences(claim: Claim) -> Marks:
    texts = [claim.text, *(passage.text for passage in claim.evidence)]
    if claim.supported:
        return [[] for _ in texts]
    figures = _figures(texts, claim.explanation)
    drugs = _names(texts, claim.explanation, drugs_in)
    species = _names(texts, claim.explanation, species_in)
    return [_apart(a + b + c) for a, b, c in zip(figures, drugs, species, strict=True)]


def _figures(texts: Sequence[str], explanation: str) -> Marks:
    if not (said := quantities(texts[0])):
        return [[] for _ in texts]  # most claims: their passages need not be parsed
    given = [quantities(text) for text in texts[1:]]
    offered = [quantity for passage in given for quantity in passage]

    def is_named(quantity: Quantity) -> bool:
        return any(quantity.text == named.text for named in quantities(explanation))

    odd = [mine for mine in said if not any(map(mine.lies_in, offered))]
    # The judge knows best which figure failed: a worked dose is right, yet stands in no source.
    odd = list(filter(is_named, odd)) or odd
    # "2 mg/kg every 8 h" may fail on an interval that the source gives for another dose.
    if not odd and any(is_named(theirs) and theirs.text not in texts[0] for theirs in offered):
        odd = list(filter(is_named, said))
    rivals = [
        [q for q in passage if any(q.kind == mine.kind and not mine.lies_in(q) for mine in odd)]
        for passage in given
    ]
    if any(is_named(rival) for passage in rivals for rival in passage):
        rivals = [list(filter(is_named, passage)) for passage in rivals]
    return [[(q.start, q.end) for q in found] for found in (odd, *rivals)]


def _names(
    texts: Sequence[str], explanation: str, find: Callable[[str], tuple[Mention, ...]]
) -> Marks:
    """Names that the explanation brings up, and that only one side has."""
    blamed = {mention.name for mention in find(explanation)}
    if not blamed:
        return [[] for _ in texts]
    said, *given = found = [find(text) for text in texts]
    blamed -= {m.name for m in said} & {m.name for passage in given for m in passage}
    return [[(m.start, m.end) for m in mentions if m.name in blamed] for mentions in found]


def _apart(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans):
        if not kept or kept[-1][1] <= span[0]:
            kept.append(span)
    return kept
