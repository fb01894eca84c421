"""What a dose claim says besides its figures, once the fact check has accounted for those."""

import re
from collections.abc import Callable, Sequence

from guardrail.facts.findings import Statement
from guardrail.facts.names import drugs_in
from guardrail.facts.purposes import DOSING_WORDS
from guardrail.facts.quantities import quantities
from guardrail.judges.local.overlap import keys
from guardrail.text.passages import Passage
from guardrail.text.sentences import without, words

_DOSING_WORDS = frozenset(keys(f"{DOSING_WORDS} treatment start begin initial")) - {"not"}
_DRUG_LIKE = re.compile(
    r"[a-z]{3,}(?:ine?|ole?|ide|[a-z]{3}ate|[oe]ne|[eo]x|[aeu]m|an|[iy]l|[ia]b|ac|id|ar"
    r"|(?<![st]i)on)"
)


def other_words(statement: Statement) -> list[str]:
    """The claim's words that are no figure, no dosing word, and not its drug or species."""
    found, drugs = quantities(statement.text), drugs_in(statement.text)
    inside = [without(quantity.substance, drugs_in(quantity.substance)) for quantity in found]
    rest = " ".join([without(statement.text, found, drugs), *inside])
    subject = statement.subject
    known = _DOSING_WORDS.union(keys(" ".join(subject.drugs | subject.species)))
    return [word for word in words(rest) if not known.issuperset(keys(word))]


def absent_from(said: Sequence[str], passages: Sequence[Passage]) -> list[str]:
    texts = (text for p in passages for text in (p.text, p.title, p.before, *p.headings))
    held = {key for text in texts for key in keys(text)}
    return [word for word in said if not held.issuperset(keys(word))]


def unknown_drug(said: Sequence[str], is_word: Callable[[str], bool]) -> str:
    """A rare word that ends as drugs do may be one that no list has."""
    return next((word for word in said if _DRUG_LIKE.fullmatch(word) and not is_word(word)), "")
