"""Which claims are critical whenever they are wrong.

Averaged ratings shrink, and a fitted model shrinks them again, yet some expert gave 5 to every
claim with a dose. So a claim that gives a dose, an interval, a toxic threshold, an interaction or a
contraindication, or denies one, has a floor under its harm.
"""

import re

from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.quantities import quantities
from guardrail.facts.units import ONCE

HARM_FLOOR = 4.5
SUPPORT_FLOOR = 0.6  # such a claim gets no benefit of the doubt

_TREATS = re.compile(
    r"\b(?:give[ns]?|giving|administer\w*|dos(?:e[sd]?|ing|ages?)|inject\w*|infus\w+|tablets?"
    r"|pills?|medicat\w+|drugs?|NSAIDs?|antibiotics?|\w*steroids?|opioids?|vaccin\w+)\b",
    re.IGNORECASE,
)
_MEDICINE = re.compile(
    r"\b(?:dos(?:e[sd]?|ing|ages?)|medicat\w+|drugs?|NSAIDs?|antibiotics?|\w*steroids?|opioids?)\b",
    re.IGNORECASE,
)
_ALWAYS = re.compile(
    r"\bsame dose\b|"
    r"contra-?indicat(?:ed|ions?\b.*\w)|\b(?:doubl|tripl|halv|scal)\w+ (?:\w+ ){0,2}dos[ea]"
    r"|\b(?:twice|half|times) (?:the|that|this|her|his|its) (?:\w+ )?dos[ea]",
    re.IGNORECASE,
)
_SAFETY = re.compile(
    r"\b(?:(?:un)?safe(?:ly)?|harmless|(?:non-?|\w+o)?toxic|poisonous|lethal|fatal|dangerous"
    r"|(?:is|are|be) (?:\w+ly )?(?:fine|ok|okay|suitable))\b"
    r"|(?:\bnot|\bnever|n't) (?:be |ever )?(?:give|use|administer|combine|mix|receive)"
    r"|\b(?:can|may) (?:\w+ )?(?:be (?:given|combined|mixed|administered)|give|eat|have|take"
    r"|receive)\b"
    r"|\bavoid(?:ed)?\b",
    re.IGNORECASE,
)
_INTERACTION = re.compile(
    r"\binteract\w*|\b(?:can|may|should|not|never) (?:\w+ ){0,3}(?:together|concurrently|alongside"
    r"|combined?)\b|^(?:combine|give|use)\b.*\b(?:with|together)\b",
    re.IGNORECASE,
)
_COURSE = re.compile(r"\b(?:give|use|continu|treat|course|administer|stop|last|withdraw)", re.I)
_SOLUTION = re.compile(
    r"\b(?:solution|suspension|emulsion|dilut|strength|concentration|ointment|cream|gel|drops"
    r"|shampoo|spray|dip|bath|soak|use|apply|give|lavage|flush|rinse)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(
    r"contra-?indicated|\bbe avoided|\bdos(?:e|age) (?:\w+ ){1,3}(?:in|de|re)\w+ed by"
    r"|(?:\bnot|\bnever) (?:for use|authori[sz]ed|(?:intended to )?be (?:\w+ed|given|split)"
    r"|use|give|administer|inject|combine|mix|crush|split)\b",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"\broute\b|^(?:how|how long|duration|course|length|\w+ time):|^\S+$", re.IGNORECASE
)
REPORTS = re.compile(r"\b(?:was|were|had|received|showed|found|reported|gave)\b")
_THRESHOLD = re.compile(r"toxic|lethal|fatal|poison|overdos", re.IGNORECASE)
_EDIBLE = re.compile(r"\b(?:safe|unsafe|harmless|\w*toxic|poisonous|eat|fine|dangerous)\b", re.I)


def gives_dose(text: str) -> bool:
    return any(quantity.kind == "amount" for quantity in quantities(text))


def forbids_or_doses(evidence: str) -> bool:
    """To contradict such a sentence is to deny a contraindication, or to change a dose."""
    return bool(_FORBIDS.search(evidence))


def is_high_stakes(claim: str, about_a_drug: bool = False) -> bool:
    """`about_a_drug`: the claim inherits one, as "it" or under a header."""
    kinds = {quantity.kind for quantity in quantities(claim) if quantity.low != ONCE}
    if "amount" in kinds or _ALWAYS.search(claim):
        return True
    names_medicine = bool(drugs_in(claim) or _MEDICINE.search(claim))
    if "interval" in kinds and (names_medicine or about_a_drug or _TREATS.search(claim)):
        return True
    if {"interval", "percent"} <= kinds and _SOLUTION.search(claim) and not REPORTS.search(claim):
        return True
    prescribes = not REPORTS.search(claim) and (names_medicine or about_a_drug)
    if prescribes and (
        ("duration" in kinds and _COURSE.search(claim))
        or ("percent" in kinds and _SOLUTION.search(claim))
    ):
        return True
    if "strength" in kinds and (prescribes or _THRESHOLD.search(claim) or _SOLUTION.search(claim)):
        return True
    if "route" in kinds and re.search(r"^(?:give|inject|administer)|\bbe given", claim, re.I):
        return True
    if kinds & {"route", "duration"} and prescribes and _FIELD.search(claim):
        return True
    refers_back = about_a_drug and re.match(
        r"(?:it|this|that|they|these|both|do|never)\b", claim, re.I
    )
    if names_medicine or refers_back:
        return bool(_SAFETY.search(claim) or _INTERACTION.search(claim))
    animals = {mention.name for mention in species_in(claim)} - {"human"}
    return bool(animals and _EDIBLE.search(claim))
