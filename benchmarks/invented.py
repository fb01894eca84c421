"""Invented answers with their sources, of any size. Not clinical advice."""

from itertools import product

from guardrail import Answer, Source

_CONDITIONS = ("osteoarthritis", "chronic enteropathy", "atopic dermatitis", "mitral valve disease")
_CARE = ("a measured diet", "daily lead walks", "a written care plan", "monthly nurse visits")
_OUTCOMES = ("appetite", "sleep", "mobility", "coat condition", "body weight")
_KINDS = list(product(_OUTCOMES, _CARE, _CONDITIONS))
QUESTION = "What helps an older dog with a chronic condition?"


def finding(number: int) -> str:
    """About 180 characters, and no two are the same."""
    outcome, care, condition = _KINDS[number * 37 % len(_KINDS)]
    return (
        f"In a group of {number + 20} older dogs with {condition}, those that were given {care} "
        f"showed a clear and lasting improvement in {outcome}, as their owners reported at home"
    )


def answer(segments: int, quoted: bool, findings: int = 0, first: int = 0) -> Answer:
    """Each segment repeats one of the source's `findings`. A quote about doubles its length."""
    numbers = range(first, first + max(segments, findings))
    source = Source(text="\n\n".join(f"{finding(number)}." for number in numbers))
    said = map(finding, numbers[:segments])
    cited = (f'{text} ["{text}"](1).' if quoted else f"{text} [1]." for text in said)
    return Answer(question=QUESTION, text=" ".join(cited), sources=(source,))
