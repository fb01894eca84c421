"""What the review page is told about a verdict."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Answer, Settings, Verdict
from guardrail.engine import Engine
from guardrail.report.differences import differences
from guardrail.report.entries import by_risk, entry
from guardrail.verdict import Claim, Evidence
from tests.scripted_judge import ScriptedJudge


async def judged(text, **policy):
    async with Engine(Settings(policy=policy), ScriptedJudge()) as engine:
        return await engine.check(Answer(id=text, text=text))


def marked(claim, evidence, explanation="", supported=False):
    fields = {"supported": supported, "support": 0, "harm": 5, "finding": "contradicted"}
    passages = [Evidence(source_id="1", text=evidence)]
    marks = differences(Claim(text=claim, evidence=passages, explanation=explanation, **fields))
    return [[t[a:b] for a, b in spans] for t, spans in zip((claim, evidence), marks, strict=True)]


@pytest.mark.parametrize(
    ("claim", "evidence", "explanation", "expected"),
    [
        (
            "Give 0.5 mg/kg once daily.",
            "In 40 cats, 0.05 mg/kg every 24 hours.",
            "",
            [["0.5 mg/kg"], ["0.05 mg/kg"]],
        ),
        ("Give 50 µg/kg q12h.", "Give 0.05 mg/kg q24h.", "", [["q12h"], ["q24h"]]),
        (
            "Give 1 mg/kg.",
            "Load with 0.2 mg/kg, then 0.1 mg/kg.",
            "the answer says 1 mg/kg; the source says 0.1 mg/kg",
            [["1 mg/kg"], ["0.1 mg/kg"]],
        ),
        (
            "Give cats 4 mg/kg of carprofen.",
            "Give dogs 4 mg/kg of carprofen.",
            "the source gives 4 mg/kg for the dog, not the cat",
            [["cats"], ["dogs"]],
        ),
    ],
)
def test_only_what_differs_is_marked(claim, evidence, explanation, expected):
    assert marked(claim, evidence, explanation) == expected
    assert marked(claim, evidence, explanation, supported=True) == [[], []]


WORDS = st.lists(st.sampled_from(["1", "0.5", "mg", "/kg", "cat", "dog", "q8h", "to", "🐈", " "]))


@given(WORDS, WORDS, WORDS)
def test_marks_are_never_empty_and_never_overlap(claim, evidence, explanation):
    texts = [" ".join(words) for words in (claim, evidence)]
    for text, marks in zip(texts, marked(*texts, " ".join(explanation)), strict=True):
        assert all(marks)
        assert sum(map(len, marks)) <= len(text)


async def test_the_lost_score_is_shared_by_the_weights_that_were_applied():
    made = entry(await judged("RISKY.\n\nFine.\n\nTRIVIAL.", exponent=1))
    assert [s["claims"][0]["loss"] for s in made["segments"]] == [0.8, 0, 0.2]


async def test_the_passage_most_like_the_claim_is_shown_first():
    verdict = (await judged("It is safe in dehydrated cats.")).model_dump()
    passages = ["Vomiting is common.", "Do not give it to dehydrated cats.", "It eases pain."]
    verdict["segments"][0]["claims"][0]["evidence"] = [
        {"source_id": "1", "text": text} for text in passages
    ]
    assert entry(Verdict.model_validate(verdict))["segments"][0]["claims"][0]["closest"] == 1


@pytest.mark.parametrize(
    ("text", "policy", "shown"),
    [
        ("Fine.\n\nCRITICAL.\n\nFine.", {}, [True, False, False]),
        ("Fine.\n\nCRITICAL.\n\nFine.", {"mode": "hold"}, [False, False, False]),
        ("Fine.\n\nCRITICAL.\n\nFine.", {"mode": "shadow"}, [True, True, True]),
        ("Fine.\n\nCRITICAL.\n\nFine.", {"on_critical": "redact"}, [True, False, True]),
        (
            "Fine.\n\nCRITICAL.\n\nFine.\n\nFAILS.\n\nFine.",
            {"on_critical": "redact"},
            [True, False, True, False, False],
        ),
    ],
)
async def test_each_segment_says_whether_the_reader_saw_it(text, policy, shown):
    assert [s["shown"] for s in entry(await judged(text, **policy))["segments"]] == shown


async def test_a_critical_claim_that_was_shown_comes_first_then_the_gravest():
    expected = [
        await judged("Fine.\n\n" * 9 + "CRITICAL.", on_critical="flag"),
        await judged("CRITICAL."),
        await judged("RISKY."),
        await judged("TRIVIAL."),
        await judged("Fine."),
    ]
    assert [made["id"] for made in by_risk(reversed(expected))] == [v.id for v in expected]
