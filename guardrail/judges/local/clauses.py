"""Cuts a sentence into claims, by rule.

A cut is made only where both sides keep their meaning: never inside a condition, and never between
a dose and its interval or route. A study's year or size becomes a claim of its own, so that a slip
there does not weigh as much as what the study found.
"""

import re

from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import gives_dose
from guardrail.text.sentences import is_negated, terms

_FEWEST_TERMS = 2
_REGULAR = (
    "achieve act affect allow appear bind block carry cause confirm consist contain decrease "
    "demonstrate depend develop differ enhance exist fail help improve include increase indicate "
    "induce inhibit involve lack lead limit lower maintain make mean need occur offer prevent "
    "produce "
    "promote provide raise reach recommend reduce relieve remain report represent require resolve "
    "result reveal show suggest support target tend vary work"
).split()
_VERB = re.compile(
    r"(?<!-)\b(?:is|are|was|were|has|have|had|can|cannot|could|may|might|must|should|will|would|does|do"
    r"|did|found|led|made|took|gave|became|carries|varies"
    r"|(?<!to )(?<!the )(?<!an )(?<!a )(?<!of )(?:{})(?:e?s|e?d)?)"
    r"(?:n't)?\b".format("|".join(_REGULAR))
)
_ORDER = re.compile(
    r"(?:do not|don't|never|avoid|give|use|monitor|check|stop|start|consider|ask|consult|contact"
    r"|call|watch|keep|see|recheck|discontinue|please)\b",
    re.IGNORECASE,
)
_JOINT = re.compile(
    r"(?P<hard>;|\s?—\s?| - (?![0-9]))\s*(?:(?:and|but|however|therefore|thus|so),? )?"
    r"|,? (?P<contrast>but|while|whereas|although|though|because|yet|so(?! that))\s"
    r"|,? (?P<and>and)\s|(?P<colon>:)\s"
    r"|, (?P<which>which)\s"
    r"|, (?:thereby |thus |potentially )?(?P<trailing>with|due to|despite|particularly"
    r"|especially|(?!including|during|according|depending)[a-z]{3,}ing)\s"
)
_NARROWS = ("particularly", "especially", "due to", "despite")
_OPENER = re.compile(
    r"(?:however|therefore|thus|additionally|furthermore|moreover|in addition|overall|notably"
    r"|importantly|in contrast|similarly|conversely|for example|for instance|in summary|in short"
    r"|in conclusion|also|and|but|so|yes|no|specifically|finally|on the other hand)\s*[,:]\s+",
    re.IGNORECASE,
)
_CONCESSION = re.compile(
    r"(?:while|although|though|whereas|because) (?P<first>[^,]+), (?P<second>.+)", re.I
)
_CONDITION = re.compile(r"\b(?:if|unless|provided|only when|whether)\b", re.IGNORECASE)
_STUDY = (
    r"(?:stud(?:y|ies)|trials?|reviews?|reports?|analys[ie]s|series|papers?|surveys?|research\w*"
    r"|evidence|data|guidelines?|consensus|authors|et al|literature|sources?|label|formulary)"
)
_ATTRIBUTION = re.compile(
    rf"(?:(?:according to|based on|per|in) (?P<after>[^,]*\b{_STUDY}\b[^,]*),"
    rf"|(?P<before>(?:(?! that )[^;:])*?\b{_STUDY}\b(?:(?! that )[^;:])*?) (?:has |have "
    r"|also )?(?:found|show(?:ed|s|n)?|reported|reports?"
    r"|demonstrate[sd]?|conclude[sd]?|suggest(?:s|ed)?|indicate[sd]?|state[sd]?|note[sd]?|says?"
    r"|confirm(?:s|ed)?) that)"
    r" (?P<finding>.+)",
    re.IGNORECASE,
)
_YEAR = r"(?:19|20)\d\d"
_DATED = re.compile(
    rf"\s*\((?:[A-Z][^()]{{0,60}}[ ,])?{_YEAR}\)|,? ?\b(?:(?:published |updated )?in|from|of"
    rf"|since) {_YEAR}\b,?|\b{_YEAR} ",
    re.IGNORECASE,
)
_LIST = re.compile(
    r"(?P<stem>.*(?:\b(?:includ(?:e[sd]?|ing)|such as|like|are|were|is|was|of|for|with|to|by|in|as"
    r"|(?:caus|reduc|improv|increas|decreas|involv|requir)(?:e[sd]?|ing))|:)) "
    r"(?P<items>[^,;:]+(?:, [^,;:]+){0,5},? and [^,;:]+)"
)
_HOLDS_TOGETHER = re.compile(
    r"\b(?:between|both|than|combin\w+|together|respectively|only|if|unless)\b", re.I
)
_LONGEST_ITEM, _MOST_ITEMS = 6, 6
_STATISTICS = re.compile(r"\s*\((?:[pPn] ?[<=>≤]|95% ?CI)[^()]*\)")


def has_verb(text: str) -> bool:
    return bool(_VERB.search(text) or _ORDER.match(text))


def stands_alone(part: str) -> bool:
    """Whether part of a sentence is a clause, with a subject and a verb of its own."""
    clause = re.sub(r"^(?:and|but|while|whereas|although|yet) ", "", part.strip(" ,;:."))
    leans = re.match(r"(?:which|that|who|if|unless|when|only|or|to|in|for|with|at|not)\b", clause)
    return (
        bool(_subject(clause) or _ORDER.match(clause))
        and len(terms(clause)) > _FEWEST_TERMS
        and not leans
    )


def claims_in(sentence: str) -> list[str]:
    sentence = sentence.strip(" ,;:.")
    if opener := _OPENER.match(sentence):
        sentence = sentence[opener.end() :]
    sentence, asides = _without_metadata(sentence)
    if (
        (parts := _ATTRIBUTION.fullmatch(sentence))
        and not is_negated(study := parts["after"] or parts["before"])
        and not gives_dose(study)
    ):
        sentence = parts["finding"]
        asides += [study] * (len(terms(study)) > 3 or bool(quantities(study)))
    claims = [claim for clause in _clauses(sentence) for claim in _items(clause)]
    return [_tidied(claim) for claim in (*claims, *asides) if terms(claim)]


def _without_metadata(sentence: str) -> tuple[str, list[str]]:
    years = [quantity for quantity in quantities(sentence) if quantity.kind == "year"]
    asides = []
    for found in reversed(list(_DATED.finditer(sentence))):
        dates = [year.text for year in years if found.start() <= year.start < found.end()]
        if dates and not gives_dose(found[0]):
            asides.append(f"The year is {dates[0]}")
            sentence = sentence[: found.start()] + sentence[found.end() :]
    asides += [found.strip(" ()") for found in _STATISTICS.findall(sentence)]
    return _STATISTICS.sub("", sentence).strip(), asides


def _clauses(sentence: str) -> list[str]:
    if (
        (parts := _CONCESSION.fullmatch(sentence))
        and has_verb(parts["first"])
        and has_verb(parts["second"])
    ):
        return _clauses(parts["first"]) + _clauses(parts["second"])
    for joint in _JOINT.finditer(sentence):
        left, right = sentence[: joint.start()], sentence[joint.end() :]
        closed = left.count("(") + left.count("[") == left.count(")") + left.count("]")
        if closed and (rest := _standing_alone(left, joint, right)):
            return [left, *_clauses(rest)]
    return [sentence]


def _items(clause: str) -> list[str]:
    """ "Signs include A, B and C" makes a claim of each."""
    parts = _LIST.fullmatch(clause)
    if not parts or _HOLDS_TOGETHER.search(clause) or is_negated(clause) or gives_dose(clause):
        return [clause]
    items = re.split(r",? and |, ", parts["items"])
    whole = all(
        len(item.split()) <= _LONGEST_ITEM and item.count("(") == item.count(")") and terms(item)
        for item in items
    )
    if not whole or len(items) > _MOST_ITEMS or has_verb(parts["items"]):
        return [clause]
    if quantities(parts["items"]) or (len(items) == 2 and ", and " in parts["items"]):
        return [clause]  # more likely two clauses than a list
    return [f"{parts['stem']} {item}" for item in items]


def _standing_alone(left: str, joint: re.Match[str], right: str) -> str:
    """The right side as a claim of its own, or nothing if it cannot be cut off."""
    if min(len(terms(left)), len(terms(right))) < _FEWEST_TERMS:
        return ""
    if not (has_verb(left) or gives_dose(left)) or (_CONDITION.search(left) and not joint["hard"]):
        return ""
    next_clause = re.split(r"[,;]| (?:that|which|who|when|if) ", right)[0]
    if (gives_dose(left) and quantities(right)) or (
        gives_dose(right) and not has_verb(next_clause)
    ):
        return ""  # "…, which is 0.4 mL" and "…; cats, 0.05 mg/kg" lean on what came before
    if joint["trailing"]:
        if gives_dose(left) or is_negated(left):
            return ""
        if joint["trailing"] in _NARROWS:  # what it adds to needs no comma now, so is not cut again
            return f"{left} {joint['trailing']} {right}"
        return f"{_subject(left)}, {joint['trailing']} {right}".lstrip(", ")
    if joint["colon"]:
        return right if stands_alone(right) else ""
    if joint["which"]:
        return f"This {right}"
    if _ORDER.match(right):
        return "" if joint["and"] and is_negated(left) and not is_negated(right) else right
    verb = _VERB.search(next_clause)
    if verb and len(next_clause[: verb.start()].split()) <= next_clause.split()[0].endswith(
        ("ly", "also", "then")
    ):
        # "A reduces pain and improves gait": the second verb has the first one's subject.
        return "" if joint["and"] and is_negated(left) else f"{_subject(left)} {right}".strip()
    return right if verb and (not joint["and"] or joint[0].startswith(",")) else ""


def _subject(clause: str) -> str:
    verb = _VERB.search(clause)
    return clause[: verb.start()].strip(" ,") if verb else ""


def _tidied(claim: str) -> str:
    claim = claim.strip(" ,;:")
    return claim[0].upper() + claim[1:] + "." * (claim[-1] not in ".!?")
