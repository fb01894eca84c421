"""How much of a claim's wording stands in a text. Plain overlap tells much that a model misses."""

import re
from collections.abc import Iterable
from itertools import pairwise

from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.quantities import quantities
from guardrail.text.sentences import is_negated, terms

_PREFIX = 5  # "resistant" and "resistance" have different stems
_SHORT_FORM = re.compile(r"\b[A-Z][A-Za-z]{0,3}[A-Z]s?\b")
_LONGEST_SHORT_FORM = 6


def keys(text: str) -> list[str]:
    """The text's terms, with one name for each drug and species."""
    for mention in sorted((*drugs_in(text), *species_in(text)), key=lambda m: -m.start):
        text = f"{text[: mention.start]}{mention.name}{text[mention.end :]}"
    return [term[:_PREFIX] if len(term) < 9 else term[: len(term) - 3] for term in terms(text)]


def missing(claim: str, text: str) -> list[str]:
    """The claim's keys that the text lacks. "CKD" and "chronic kidney disease" are the same."""
    wanted, held = keys(claim), keys(text)
    known = set(held)
    for short in _short_forms(claim):
        if _spelt_out(short, held):
            known.update(keys(short))
    for short in _short_forms(text):
        known.update(_spelt_out(short, wanted))
    return [key for key in wanted if key not in known]


def _short_forms(text: str) -> Iterable[str]:
    return dict.fromkeys(form.removesuffix("s") for form in _SHORT_FORM.findall(text))


def _spelt_out(short: str, said: list[str]) -> list[str]:
    place = "".join(key[0] for key in said).find(short.lower())
    return (
        said[place : place + len(short)] if place >= 0 and len(short) <= _LONGEST_SHORT_FORM else []
    )


def overlap_features(claim: str, premise: str, question: str) -> list[float]:
    wanted, lacking = keys(claim), missing(claim, premise)
    # What the question names goes without saying, for a reader of the evidence too.
    unasked = [key for key in lacking if key not in set(keys(question))]
    pairs, held_pairs = list(pairwise(wanted)), set(pairwise(keys(premise)))
    size = len(wanted) or 1
    drugs = {m.name for m in drugs_in(claim)} - {m.name for m in drugs_in(premise)}
    return [
        1 - len(lacking) / size,
        1 - len(unasked) / size,
        min(len(lacking), 6) / 6,
        min(len(unasked), 6) / 6,
        float(not lacking),
        float(not unasked),
        sum(pair in held_pairs for pair in pairs) / (len(pairs) or 1),
        min(size, 20) / 20,
        float(bool(drugs)),
        float(bool(quantities(claim))),
        float(is_negated(claim) and not is_negated(premise)),
        float(bool(wanted) and wanted[-1] in lacking),
    ]
