"""What a dose claim says besides its figures, once the fact check has accounted for those."""

from collections.abc import Sequence

from guardrail.facts.findings import Statement
from guardrail.facts.quantities import quantities
from guardrail.judges.local.overlap import keys
from guardrail.text.passages import Passage
from guardrail.text.sentences import without, words

_DOSING_WORDS = frozenset(
    keys(
        """give given giving administer administered administration dose dosed dosage dosing use
        used take get receive treat treated treatment recommended recommend usual usually typical
        typically standard route frequency interval duration drug species amount rate total body
        weight equal equals equivalent equates corresponds work works come comes means approximately
        approx roughly around every day daily time weighing weighs weigh need needs require patient
        source label formulary list lists listed state states according year start started starting
        begin initial divide divided split portion part two three four half apart solution
        suspension liquid volume strength concentration injection inject injected injectable draw
        tablet capsule apply applied course regimen schedule range out up calculate calculated
        calculation x times medication animal pet size anywhere continue continued lasting delivered
        supplies provides makes gives way spaced morning evening purpose effect indication"""
    )
)


def other_words(statement: Statement) -> list[str]:
    """The claim's words that are no figure, no dosing word, and not its drug or species."""
    rest = without(statement.text, quantities(statement.text))
    subject = statement.subject
    known = _DOSING_WORDS.union(keys(" ".join(subject.drugs | subject.species)))
    return [word for word in words(rest) if not known.issuperset(keys(word))]


def absent_from(said: Sequence[str], passages: Sequence[Passage]) -> list[str]:
    texts = (text for p in passages for text in (p.text, p.title, p.before, *p.headings))
    held = {key for text in texts for key in keys(text)}
    return [word for word in said if not held.issuperset(keys(word))]
