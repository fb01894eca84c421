"""Spells out what a plain "yes" or "no" asserts: the question's own proposal, or its opposite."""

import re

from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import is_high_stakes
from guardrail.text.sentences import plain, sentences

_APPROVAL = r"(?:right|correct|fine|ok|okay|safe|appropriate|good|reasonable|perfect|acceptable)"
_YES = re.compile(
    rf"(?:(?:sounds|looks|seems|all|quite) (?:\w+ )?)?{_APPROVAL}(?: to me)?(?:[.!,]|$)|spot on|"
    r"(?:(?:short answer|in short|answer)[:,] )?(?:yes|yep|yeah|absolutely|exactly|indeed"
    r"|correct|agreed|confirmed|approved|(?:good|great) (?:idea|plan)|that(?: will"
    r"| would)? works?)\b"
    r"|(?:sure|certainly|of course|ok|okay)\W*$"
    r"|(?:that|this|it|your \w+)(?: \w+)?(?:'s| is| sounds| looks| seems| would be| should be"
    r"| will be) "
    rf"(?:\w+ly |the |an? |about )?{_APPROVAL}\b|you(?:'re| are) (?:right|correct)",
    re.IGNORECASE,
)
_APPROVES = re.compile(
    rf"(?<!not )(?<!n't )\b(?:go ahead|(?:looks|sounds|seems) (?:about )?{_APPROVAL})\b",
    re.IGNORECASE,
)
_NO = re.compile(r"(?:no|nope|not at all)(?:[.!,;:]| -|$)", re.IGNORECASE)
# To "is that too much?", it is "no" that approves the dose.
_FEARS = re.compile(
    r"\b(?:too (?:much|high|often)|overdose|(?<!non-)toxic|dangerous|unsafe|harm(?:ful)?|hurt"
    r"|kill)\b",
    re.IGNORECASE,
)
_INVERTED = re.compile(
    r"(?P<verb>is|are|was|were|can|could|should|may|will|would|do|does)\s+(?P<subject>it|i|we|.+?)\s+"
    rf"(?P<rest>(?:(?<=\bi )|(?<=\bwe )|(?<=\bit )|(?=(?:{_APPROVAL}|an?|the|too|enough|\w*toxic"
    r"|poisonous"
    r"|dangerous|harm|hurt|kill|unsafe|harmful|contraindicated|effective|be|have|take|eat|get|interact|cause|need)\b)).+)",
    re.IGNORECASE,
)


def proposes_dose(question: str) -> bool:
    return any(
        quantity.kind == "amount" or (quantity.kind == "interval" and is_high_stakes(question))
        for quantity in quantities(plain(question))
    )


def spelt_out(sentence: str, question: str) -> list[str]:
    sentence = re.sub(r"^\W+", "", sentence)
    agrees = _YES.match(sentence) or _APPROVES.search(sentence)
    if not agrees and not _NO.match(sentence):
        return []
    asked = sentences(plain(question))
    if proposals := [part for part in asked if proposes_dose(part)]:
        fears = any(_FEARS.search(part) for part in asked if part.endswith("?"))
        # "Is it safe, or too much?" leaves open what either answer means, so both are judged.
        hopes = not fears or any(re.search(rf"\b{_APPROVAL}\b|^can i", p, re.I) for p in asked)
        if not (hopes if agrees else fears):
            return []  # refusing a dose needs no source
        return [_as_statement(part, not agrees and bool(_FEARS.search(part))) for part in proposals]
    closed = [part for part in asked if _INVERTED.match(part)][-1:]
    statements = [_as_statement(part, negated=not agrees) for part in closed]
    return [s for s in statements if is_high_stakes(s) or len(sentence.split()) <= 3]


def _as_statement(asked: str, negated: bool) -> str:
    asked = re.sub(r",? and (?:\w+ )?(?:what|which|how|if so)\b.*", "", asked).rstrip("?. ")
    if not (parts := _INVERTED.match(asked)):
        return f"{asked}."
    subject = parts["subject"]
    verb = parts["verb"].lower() + " not" * negated
    return f"{subject[0].upper()}{subject[1:]} {verb} {parts['rest']}."
