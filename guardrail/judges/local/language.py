"""Tells whether a text is in a language that the local judge cannot read.

Clinical shorthand ("Meloxicam 0.05 mg/kg PO q24h") fools a language identifier, which is also slow
to load. So it is asked only about text that shows signs of another language.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from guardrail.facts.names import drugs_in
from guardrail.facts.quantities import quantities
from guardrail.text.sentences import FUNCTION_WORDS, without, words

_ALSO_FOREIGN = (
    "a an also as at be by do for had has have he her i in is of on per s so to up via was we will"
)
_ENGLISH = FUNCTION_WORDS - set(_ALSO_FOREIGN.split())
_FOREIGN = frozenset(
    """al cada con del el en es las los para por que una vez de la le les des du est et une pour
    avec dans ne pas par fois jour der die das den dem und ist nicht mit für bei ein eine sie il di
    che non gli um uma não em ao het een van voor niet och att är til og ikke się nie na bir ve yang
    dan""".split()
)
_FEWEST_WORDS = 3
_LATIN_NAMES = "la"  # a list of bacteria looks like Latin
_ODDS_AGAINST_ENGLISH = 20


def may_be_foreign(text: str, is_english_word: Callable[[str], bool]) -> bool:
    said = [word for word in words(_prose(text)) if word.isalpha() and len(word) > 1]
    if sum(len(word) for word in said if min(word) > "\u036f") * 3 > sum(map(len, said)):
        return True  # another script
    english, foreign = (sum(word in known for word in said) for known in (_ENGLISH, _FOREIGN))
    if len(said) < _FEWEST_WORDS or english > foreign / 2:
        return False
    return foreign >= 2 or 2 * (foreign + sum(not is_english_word(w) for w in said)) > len(said)


def foreign_language(text: str) -> str | None:
    """The code of the likeliest language, unless English is a fair guess."""
    ranked = _identifier().rank(_prose(text))
    language, probability = ranked[0]
    is_foreign = (
        language != _LATIN_NAMES and probability > _ODDS_AGAINST_ENGLISH * dict(ranked)["en"]
    )
    return str(language) if is_foreign else None


def _prose(text: str) -> str:
    """Drugs and units are the same in every language."""
    return without(text, quantities(text), drugs_in(text))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
