"""Invented answers for the LLM judge's tests, and a way to check one against a scripted server."""

from guardrail import Answer, Guardrail, Settings
from tests.fixtures.llm_server import sensible

QUESTION = "What dose of meloxicam should I give a cat?"
SOURCE = "The dose of meloxicam for cats is 0.05 mg/kg once daily. Vomiting is common."
RIGHT = "The dose of meloxicam for cats is 0.05 mg/kg once daily [1]."
WRONG = "The dose of meloxicam for cats is 0.5 mg/kg once daily [1]."


def answer(text=RIGHT, sources=(SOURCE,), question=QUESTION):
    return Answer(text=text, question=question, sources=sources)


def guardrail_on(server, judge=None, **llm):
    """No pause before a retry, and no time limit that a busy machine could reach."""
    patient = {"backoff_seconds": 0, "call_seconds": 120, "segment_seconds": 120}
    return Guardrail(Settings(**server.settings(judge, **patient | llm)))


async def check(server, given=RIGHT, judge=None, **llm):
    async with guardrail_on(server, judge, **llm) as guard:
        return await guard.check(answer(given) if isinstance(given, str) else given)


def claims_of(verdict):
    return [claim for segment in verdict.segments for claim in segment.claims]


def failure_of(verdict):
    """The message of a verdict that blocked as `judge_failed`, with nothing released."""
    assert (verdict.action, verdict.released_text, verdict.score) == ("block", "", None)
    assert {reason.code for reason in verdict.reasons} == {"judge_failed"}
    return verdict.reasons[0].message


def saying(**fields):
    """A script that gives every judgement these fields."""
    return lambda call: {"judgements": [each | fields for each in sensible(call)["judgements"]]}


def gullible(call):
    every_passage = [passage["id"] for passage in call.data["passages"]]
    return saying(finding="supported", passages=every_passage)(call)
