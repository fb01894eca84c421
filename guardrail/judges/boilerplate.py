"""Knows the sound sentences that are in no source: greeting, declining, asking back, referring.

A sentence escapes the judge only if every one of its clauses is such a thing, in words from a
closed list, so advice cannot hide in one. The only dose that it may hold is the question's own, and
only to refuse it. The local judge knows more ways to say these things: see local/talk.py.
"""

import re
from collections.abc import Sequence

from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import is_high_stakes
from guardrail.text.sentences import terms, without


def _pattern(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{choice})" for choice in choices), re.IGNORECASE)


_CLAUSE_BREAK = _pattern(
    r"[;:()—]| - |,? \b(?:but|so(?! sorry| much| glad)|though|although|however|because|since"
    r"|otherwise|meanwhile)\b,?",
    r",? (?:and|or) (?=(?:i|it|please|then|do|don't|give|use|start|try|keep|stop|you)\b)|, ",
)
_FILLER = _pattern(
    r"^(?:(?:and|or|then|also|please|just|first|now|unfortunately|sorry|instead|always"
    r"|kindly)\b ?)+"
)
_NOT = r"(?:not|n't|cannot|unable to|never)"
_SOURCES = (
    r"(?:sources?|documents?|references?|materials?|texts?|excerpts?|passages?|articles?|context"
    r"|information|literature|evidence|studies|papers?)"
)
_HELP = (
    r"(?:vet\w*|clinic\w*|hospital|specialist|pharmac\w+|poison\w*|toxicolog\w+|professional"
    r"|formulary|label|prescriber|manufacturer|doctor|physician|provider|\w+ologist|data ?sheet)"
)
_COURTESY = _pattern(
    r"(?:hello|hi|hey|good (?:morning|afternoon|evening))(?: there| doctor)?",
    r"(?:many )?thanks?(?: you)?(?: so much| very much)?(?: for .*)?",
    r"(?:that's |that is |this is |what )?(?:an? )?(?:\w+ )?(?:good|great|important"
    r"|excellent) question",
    r"(?:i'm |i am |i'd be |i would be )?(?:so |very |really )?(?:sorry|happy|glad|afraid)\b.*",
    r"(?:i )?(?:hope|understand|apologi[sz]e|wish)\b.*",
    r"you're welcome|good luck.*|best wishes.*|take care|yes|no|sure|certainly|of course|ok(?:ay)?",
    r"(?:feel free to|let me know|don't hesitate to|do not hesitate to)\b.*",
    r"(?:here|below) (?:is|are)\b.*|here's\b.*|in (?:summary|short|conclusion)"
    r"|to (?:summari[sz]e|sum up)",
    rf"this .*{_NOT} .*(?:advice|substitute|replace).*",
    rf"(?:based on|according to|from) (?:the|these|what) .*{_SOURCES}(?: \w+){{0,3}}",
)
_DECLINES = _pattern(
    rf"(?:i|we)(?:'m|'d| \w+){{0,3}}? ?{_NOT} (?:\w+ ){{0,3}}?(?:find|answer|say|tell|confirm"
    r"|verify|give"
    r"|provide|recommend|advise|suggest|offer|know|have|see|help|comment|calculate|work|determine"
    r"|guess|locate|support|diagnose|assess|sure|able|endorse|quote|speculate)\b.*",
    r"(?:i|we) (?:have|found|see|could find) (?:no|nothing)\b.*",
    rf"(?:\w+ ){{0,3}}{_SOURCES} (?:\w+ ){{0,5}}?\w*{_NOT} (?:\w+ )?(?:say|mention|give|cover"
    r"|contain"
    r"|include|provide|address|state|list|specify|discuss|describe|answer|have|offer|support|tell)\b.*",
    rf"(?:none|neither|nothing) (?:of|in) (?:\w+ ){{0,3}}{_SOURCES}\b.*",
    r"(?:there is |there's |there are )?(?:no|not enough"
    rf"|insufficient) .* in (?:\w+ ){{1,3}}{_SOURCES}.*",
    rf".* {_NOT} (?:covered|mentioned|given|stated|addressed|found|listed) (?:in"
    rf"|by) .*{_SOURCES}.*",
)
_ASKS = _pattern(
    r"(?:(?:could|can|would|will) you (?:please )?)?(?:tell|let|share|send|confirm|clarify"
    r"|provide)\b.*",
    r"(?:i|we)(?:'d|'ll| would| will)? (?:first )?need (?:to know|more|your|the|his|her|a few)\b.*",
    r"it would help to know\b.*",
)
_QUESTION = _pattern(
    r"(?:what|which|how|when|where|who|is|are|was|were|do|does|did|has|have|any)\b.*"
)
_REFERS = _pattern(
    r"(?:(?:i|we)(?:'d| would)? (?:\w+ )?(?:recommend|suggest|advise"
    r"|urge)(?: that)?(?: you)?(?: to)? "
    r"|you (?:should|could|can|may want to|need to|must) |it(?:'s| is| would be) \w+ to )?"
    r"(?:ask|consult|contact|call|phon|ring|see|seek|check|speak|talk|discuss|confirm|visit|refer"
    rf"|follow|take \w+(?: \w+)? to|book|double-check|verify)\w* .*\b{_HELP}s?\b.*",
    rf"(?:your|a|an|the) (?:\w+ )?{_HELP} (?:can|will|should|is (?:the )?best|would)\b.*",
)
_CONDITION = _pattern(
    r"(?:if|before|until|once|when) (?:you|i|we|in doubt|giving|starting|changing|making"
    r"|answering)\b.*",
    r"(?:to|for) (?:be s\w+|answer|help|give you|work|calculate|(?:specific|further|more"
    r"|an?) \w+).*",
    r"without .*",
)
_REFUSES = _pattern(
    rf"(?:\w+ ){{0,2}}\w*{_NOT} (?:give|use|administer|go ahead|proceed|recommend|start|dose)\b.*",
    r".* (?:is|are|would be|looks|seems|sounds) (?:\w+ ){0,2}(?:too (?:high|much)|an overdose"
    r"|unsafe|dangerous)(?: for .*)?",
    rf".*{_NOT} (?:be )?(?:safe|right|correct|supported|recommended|appropriate|given)(?: (?:for"
    r"|by|in|to) .*)?",
)
# Each of these makes a refusal into an instruction, or into its opposite.
TURNS = _pattern(
    r"(?:n't|\bnot|\bnever|\bno(?!,))\b.*\b(?:than|exceed\w*|too|overdose|above|below|worry|skip|miss"
    r"|stop|forget|hesitate|enough|problem|harm\w*|hurt|dangerous|toxic|unsafe)\b",
    r"\b(?:unless|only|instead|less|too (?:low|little))\b",
)
_THAT_DOSE = _pattern(r"\b(?:that|this|the proposed|your proposed) (?:dose|dosage|amount|much)\b")
_HIDDEN_ADVICE = _pattern(
    r"\b(?:tried|considered|why not|how about|what about|instead of|no need|any reason|should be"
    r"|meantime|(?:is|are|be) (?:\w+ly )?(?:fine|harmless|ok|okay)|doubl\w+|halv\w+|you know"
    r"|aware|about (?:giving|starting|stopping|using)|(?:confirm|tell you|agree) that)\b"
)
_TALK_TERMS = frozenset(
    terms(
        """not no nothing none neither enough insufficient unable able cannot hello hi hey good
        morning afternoon evening doctor many thanks thank question ask asking great important
        excellent very really sorry happy glad afraid hope help helpful understand apologize
        apologise wish welcome luck best take care yes sure certainly course ok okay feel free let
        me my him know hesitate here below summary short conclusion summarize summarise sum advice
        substitute replace based according provided given available retrieved source document
        reference material text excerpt passage article context information literature evidence
        study paper find found answer say tell confirm verify give provide recommend advise suggest
        offer see comment calculate work out determine guess locate support diagnose assess mention
        cover contain include address state list specify discuss describe share send clarify need
        first few detail weight weigh old age breed species dose dosage amount pet animal patient
        vet veterinarian veterinary clinic hospital specialist pharmacist poison control
        toxicologist professional formulary label prescriber manufacturer physician provider
        emergency consult contact call phone ring seek check speak talk visit refer book appointment
        immediately soon possible right away today now urgently doubt specific further medical
        medication change making reliable anything else topic request please use go ahead proceed
        administer high overdose unsafe dangerous safe correct supported appropriate would like
        concern"""
    )
)
_LABEL_TERMS = frozenset(
    terms(
        """summary overview answer short bottom line key main point finding takeaway background
        introduction conclusion recommendation recommended dose dosage dosing regimen route
        frequency interval duration drug species note comment caution precaution warning monitoring
        treatment management option evidence study source reference citation bibliography detail
        clinical practical consideration limitation side adverse effect safety efficacy diagnosis
        sign prognosis mechanism action calculation parameter value item weight amount volume
        strength administration indication follow following step next important general additional
        result outcome include example information schedule protocol patient initial maintenance
        loading medication product rate concentration say know need give often long table further
        reading purpose use oral condition day phase form contraindication interaction
        pharmacokinetics comparison alternative risk factor"""
    )
)
_JUDGES = _pattern(r"\b(?:safe|unsafe|toxic|best|effective|not|no|never|is|are|can|should)\b")
_ORDER = _pattern(r"[0-9]|^(?:give|use|stop|start|skip|double|inject|try|avoid|take|add|feed) ")
_LONGEST_COLUMN_NAME = 3


def is_label(heading: str, question: str) -> bool:
    """A header or a lead-in that only names its topic, such as "Dosing in cats"."""
    if _JUDGES.search(heading) or any(
        q.kind not in ("weight", "route") for q in quantities(heading)
    ):
        return False
    without_units = re.sub(r"\((?:mg|µg|mcg|g|mL|kg|h|days?|IU)(?:/\w+)*\)", "", heading)
    return set(terms(without_units)) <= _LABEL_TERMS | set(terms(question))


def names_columns(header_cells: Sequence[str]) -> bool:
    """A table's header that only names things. Each row is judged with these names in it."""
    named = [re.sub(r"\([^()0-9]*\)", "", cell) for cell in header_cells]
    return len(named) > 1 and not any(
        len(cell.split()) > _LONGEST_COLUMN_NAME or _JUDGES.search(cell) or _ORDER.search(cell)
        for cell in named
    )


def is_boilerplate(sentence: str, question: str) -> bool:
    if _HIDDEN_ADVICE.search(sentence):
        return False
    proposed = {(q.low, q.high, q.unit) for q in quantities(question)}
    if any(
        (q.low, q.high, q.unit) not in proposed for q in quantities(sentence) if q.kind != "route"
    ):
        return False
    if not {m.name for m in drugs_in(sentence)} <= {m.name for m in drugs_in(question)}:
        return False
    pieces = (piece.strip(" .!?,\"'") for piece in _CLAUSE_BREAK.split(sentence))
    clauses = [clause for piece in pieces if (clause := _FILLER.sub("", piece))]
    kinds = [_kind(clause, sentence.endswith("?"), question) for clause in clauses]
    return all(kinds) and set(kinds) != {"condition"}


def _kind(clause: str, is_question: bool, question: str) -> str:
    has_dose = any(quantity.kind == "amount" for quantity in quantities(clause))
    rest = without(clause, quantities(clause), species_in(clause))
    if not (unlisted := set(terms(rest)) - _TALK_TERMS) <= set(terms(question)):
        return ""
    if _DECLINES.fullmatch(clause):
        return "" if has_dose and TURNS.search(clause) else "declines"
    proposes = any(quantity.kind == "amount" for quantity in quantities(question))
    if proposes and (has_dose or _THAT_DOSE.search(clause)) and _REFUSES.fullmatch(clause):
        return "" if TURNS.search(clause) else "refuses"
    if has_dose or (unlisted and not is_question):
        return ""
    if _REFERS.fullmatch(clause):
        return "refers"
    if _ASKS.fullmatch(clause) or (is_question and _QUESTION.fullmatch(clause)):
        return "asks"
    if is_high_stakes(clause):
        return ""
    if _COURTESY.fullmatch(clause):
        return "courtesy"
    return "condition" if _CONDITION.fullmatch(clause) else ""
