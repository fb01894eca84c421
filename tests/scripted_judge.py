"""A judge for tests of logic and faults. Words in a segment say what is found in it."""

import asyncio

from guardrail.errors import JudgeError
from guardrail.judges.protocols import Ledger
from guardrail.policy import Judgement
from guardrail.verdict import Claim

HARM_OF_WORD = {"CRITICAL": 5, "RISKY": 4, "DOUBTFUL": 3, "TRIVIAL": 1}


def judge_by_words(segment):
    """One claim a segment: unsupported if it holds a word of HARM_OF_WORD. FAILS is an error."""
    text = segment.text.strip()
    if "FAILS" in text:
        raise JudgeError("scripted", "the scripted judge failed")
    if not text:
        return Judgement()
    harm = next((harm for word, harm in HARM_OF_WORD.items() if word in text), None)
    claim = Claim(
        text=text,
        supported=harm is None,
        support=float(harm is None),
        harm=harm or 3,
        finding="supported" if harm is None else "contradicted",
        explanation="as scripted",
    )
    return Judgement(claims=(claim,))


class ScriptedJudge:
    def __init__(self, script=judge_by_words, delay=0.0):
        self.script, self.delay = script, delay
        self.ledger = Ledger(dict.fromkeys(("decompose", "verify", "harm"), "scripted"))

    async def start(self):
        pass

    async def close(self):
        pass

    def open_case(self, preamble):
        return self

    async def judge(self, segment, context):
        if self.delay:
            await asyncio.sleep(self.delay)
        return self.script(segment)
