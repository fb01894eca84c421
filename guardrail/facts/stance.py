"""What a sentence does with a quantity: gives it, bounds it or warns against it."""

import re
from typing import Literal

from guardrail.facts.quantities import Quantity, quantities

Stance = Literal["gives", "warns", "at most", "at least", "threshold"]

VERBS: dict[Stance, str] = {
    "gives": "gives",
    "warns": "warns against",
    "at most": "allows at most",
    "at least": "asks for at least",
    "threshold": "reports effects from",
}
# What the answer does, and what the source does, where the two differ and still agree.
_AGREEING = {
    ("gives", "at most"),
    ("at most", "gives"),
    ("gives", "at least"),
    ("at most", "warns"),
    ("at most", "threshold"),
    ("threshold", "warns"),
    ("warns", "threshold"),
    ("threshold", "gives"),
}


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NOT = r"(?:\bnot|\bnever|n't|\bcannot)"
_CLAUSE = _pattern(
    r";|,? (?:but|although|however|whereas|because|since|as it|if|unless|until)\b"
    r"|,? and (?=(?:do|never|avoid|is not|should|must|it|not)\b)|(?:, | \()(?=(?:not|never|avoid"
    r"|do not)\b)"
)
# "Orally, never IV, at 5 mg/kg" and "Provided he doesn't have asthma, give…" warn against no dose.
_ASIDE = _pattern(
    r"(?<=, )(?:never|not) (?:\w+ ){0,2}\w+(?=, at )|^(?:provided|as long as) [^,]+(?=, )"
)
_AT_MOST = _pattern(
    rf"(?:{_NOT}|\bno|\bavoid|\bwithout) (?:\w+ ){{0,4}}?(?:exceed\w*|above|over|beyond"
    r"|(?:more|higher|greater|longer|more often|faster) than)|\bmax\b|maxim|at most|up to|less than"
    r"|\bbelow|\bunder(?! the)|ceiling|\blimit|\bcap(?:ped)?\b|stay within|[<≤]"
)
_AT_LEAST = _pattern(
    rf"(?:{_NOT}|\bno) (?:\w+ ){{0,2}}?(?:(?:less|fewer|shorter) than|below)|at least|minimum"
)
_ABOVE = _pattern(r"more than|\bexceed|\babove|greater than|higher than|in excess of|[>≥]")
_EFFECT = _pattern(
    r"\b(?:ingest\w*|(?:signs|injury|damage|failure) (?:\w+ ){0,3}(?:occur|appear|begin|seen"
    r"|develop))"
)
_HARM = r"(?:toxic\w*|lethal|fatal|overdos\w*|poison\w*|dangerous|unsafe|harmful|LD ?50|death)"
_NO_HARM = _pattern(
    rf"(?:{_NOT}|\bno|\bwithout|\bnon|\bto (?:avoid|prevent|reduce|treat)|\bfor|\bin|\bwith"
    r"|\bafter)"
    rf"[ -](?:\w+ ){{0,4}}?(?:{_HARM}|too (?:much|high))"
    rf"|{_HARM} (?:is|are|was|were) treated|to avoid"
)
_WARNING = _pattern(
    rf"(?<!did ){_NOT} (?:(?:be|been|ever|generally|usually|currently|considered) )*(?:give|use"
    r"|using|admin"
    r"|dos|recommend|advis|receiv|get|have|safe|approved|indicated|appropriate|suitable|treat|inject"
    r"|prescrib|start|tolerat|correct|right|licensed|appl|infus|go\b|a daily)"
    r"|\bavoid|contraindicated"
    rf"|too (?:high|much)|no longer(?! than)|^(?:not|never)\b|\b{_HARM}|\w+toxic\b"
)


def agree(claimed: Stance, given: Stance) -> bool:
    return claimed == given or (claimed, given) in _AGREEING


def stance_of(sentence: str, quantity: Quantity) -> Stance:
    found = quantities(sentence)
    for aside in _ASIDE.finditer(sentence):
        if aside.end() <= quantity.start or quantity.end <= aside.start():
            sentence = sentence[: aside.start()] + " " * len(aside[0]) + sentence[aside.end() :]
    breaks = list(_CLAUSE.finditer(sentence))
    start = max((b.end() for b in breaks if b.end() <= quantity.start), default=0)
    end = min((b.start() for b in breaks if b.start() >= quantity.end), default=len(sentence))
    clause = _NO_HARM.sub("", sentence[start:end]).strip()
    # A bound belongs to the quantity that follows it: "for up to 5 days" does not cap the dose.
    earlier = [q.end for q in found if q.end <= quantity.start and q.kind != "route"]
    lead = sentence[max(start, quantity.start - 60, *earlier) : quantity.start]
    at_most, at_least = _AT_MOST.search(lead), _AT_LEAST.search(lead)
    if at_most and not (at_least and at_least.start() < at_most.start()):
        return "warns" if re.search(_HARM, clause, re.IGNORECASE) else "at most"
    if _WARNING.search(_AT_MOST.sub("", clause).strip()):
        return "warns"
    if at_least:
        return "at least"
    return "threshold" if _ABOVE.search(lead) or _EFFECT.search(clause) else "gives"
