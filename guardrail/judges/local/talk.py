"""Guards the head that lets a sentence pass as mere talk: declining, asking, referring.

The head reads wording that no list could foresee. These rules say which sentences it may see,
and have it read each part of one alone, so that advice cannot ride on a polite opening.
"""

import re
from collections.abc import Sequence

from guardrail.facts.names import drugs_in, names
from guardrail.facts.quantities import Quantity, quantities
from guardrail.judges.boilerplate import TURNS

# The whole sentence, or else each part, must look like talk, and none of them like advice.
TALK_FROM, ADVICE_UNDER = 0.5, 0.2

_FEWEST_WORDS, _MOST_IMPERSONAL, _MOST_WORDS = 2, 12, 40
_ADDRESSES = re.compile(
    r"\b(?:i|me|my|we|your?|please|he|him|she|her|n't|not|no|nothing|none|vet\w*|clinic|hospital"
    r"|specialist|sources?|references?|label|documents?)\b",
    re.IGNORECASE,
)
_JOINT = re.compile(
    r"[;:,()—]| - | (?:and|but|so|then|after|once|while|until|because|since|except|though) "
)
_ASSERTS = re.compile(r", which (?:is|are) (?:what|the|how|usually)\b")
_REFUSES = re.compile(
    r"n't\b|\b(?:not|never|cannot|nothing|avoid|against|hold off|too|exceed\w*|overdose|above"
    r"|outside|beyond|mistake|error|wrong|incorrect|no (?:backing|support|basis)"
    r"|neither|(?:well|far|way) over"
    r"|(?:more|higher)(?: \w+)? than)\b",
    re.IGNORECASE,
)


def may_be_talk(text: str, question: str) -> bool:
    """False for a sentence that says what only a source could back."""
    asks = text.endswith("?")
    said = [quantity for quantity in quantities(text) if quantity.kind != "route"]
    proposed = quantities(question)
    if len(text.split()) > (_MOST_WORDS if asks or _ADDRESSES.search(text) else _MOST_IMPERSONAL):
        return False
    if _ASSERTS.search(text):
        return False
    if not asks and not names(drugs_in(text)) <= names(drugs_in(question)):
        return False
    for quantity in said:
        if quantity.kind not in ("amount", "interval") and asks:
            continue
        if not (any(map(quantity.lies_in, proposed)) or _asks_its_unit(quantity, text, proposed)):
            return False
    doses = any(quantity.kind in ("amount", "interval") for quantity in said)
    return not doses or asks or bool(_REFUSES.search(text) and not TURNS.search(text))


def _asks_its_unit(amount: Quantity, text: str, proposed: Sequence[Quantity]) -> bool:
    """ "Do you mean 5 mg or 5 mL?", of a question that said only "5"."""
    bare = {quantity.text for quantity in proposed if quantity.kind == "number"}
    return text.endswith("?") and " or " in text and amount.text.split()[0] in bare


def parts_of(text: str) -> list[str]:
    parts = [part.strip(" .?!") for part in _JOINT.split(text)]
    if len(parts) == 1:
        return []
    stop = "?" if text.endswith("?") else "."
    return [
        part[0].upper() + part[1:] + stop for part in parts if len(part.split()) >= _FEWEST_WORDS
    ]
