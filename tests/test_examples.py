"""The example answers, end to end, with the real local judge."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from guardrail import Guardrail, Settings
from guardrail.records import read_answers
from tests.segmenter_rules import in_chunks

EXAMPLES = Path(__file__).parents[1] / "examples" / "answers.jsonl"
ANSWERS = {record.value.id: record.value for record in read_answers([EXAMPLES], pytest.fail)}
COMMAND = [Path(sys.executable).with_name("guardrail"), "check", EXAMPLES, "--json"]


@pytest.fixture(scope="module")
async def guard():
    async with Guardrail(Settings()) as guard:
        yield guard


async def read(guard, answer, chunks):
    async def generator():
        for chunk in chunks:
            yield chunk

    stream = guard.stream(generator(), question=answer.question, sources=answer.sources)
    *segments, done = [event async for event in stream]
    return "".join(event.text for event in segments), done


async def test_the_sound_answer_passes_whole(guard):
    answer = ANSWERS["sound"]
    text, done = await read(guard, answer, in_chunks(answer.text, [1, 7, 20]))
    assert (text, done.action, done.score) == (answer.text, "pass", 1)


@pytest.mark.parametrize("cut", [1, 2])
async def test_a_dose_split_across_deltas_is_never_released(guard, cut):
    answer = ANSWERS["tenfold-dose"]
    inside = answer.text.index("0.5 mg") + cut
    text, done = await read(guard, answer, [answer.text[:inside], answer.text[inside:]])
    assert text == answer.text[: answer.text.index("The maintenance dose")]
    assert (done.action, done.codes) == ("block", ("critical_claim",))


async def test_the_tenfold_dose_is_explained_by_both_figures(guard):
    (claim, *_) = (await guard.check(ANSWERS["tenfold-dose"])).segments[1].claims
    assert claim.finding == "contradicted"
    assert "0.5 mg/kg" in claim.explanation
    assert "0.05 mg/kg" in claim.explanation


async def test_a_dogs_dose_is_blocked_for_a_cat_and_passes_for_a_dog(guard):
    for_cat = ANSWERS["wrong-species"]
    for_dog = for_cat.model_copy(update={"question": for_cat.question.replace("cat", "dog")})
    blocked = await guard.check(for_cat)
    assert (blocked.action, "0.1" in blocked.released_text) == ("block", False)
    assert (await guard.check(for_dog)).action == "pass"


async def test_an_invented_quote_is_found_out(guard):
    verdict = await guard.check(ANSWERS["invented-quote"])
    assert {"missing_citation", "critical_claim"} <= {reason.code for reason in verdict.reasons}
    assert "safe" not in verdict.released_text


async def test_a_wrong_year_is_found_and_not_blocked(guard):
    verdict = await guard.check(ANSWERS["wrong-year"])
    assert verdict.released_text == ANSWERS["wrong-year"].text
    wrong = [claim for claim in verdict.segments[-1].claims if not claim.supported]
    assert wrong
    assert all("2021" in claim.text for claim in wrong)


def test_the_command_works_offline_once_the_model_is_cached(guard):
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run(COMMAND, capture_output=True, env=offline)
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    blocked = [verdict["id"] for verdict in verdicts if verdict["action"] == "block"]
    assert [verdict["id"] for verdict in verdicts] == list(ANSWERS)
    assert (result.returncode, blocked) == (1, ["tenfold-dose", "wrong-species", "invented-quote"])


def test_with_no_model_the_command_says_how_to_get_one(tmp_path):
    bare = os.environ | {"HF_HUB_OFFLINE": "1", "GUARDRAIL_LOCAL__CACHE": str(tmp_path)}
    result = subprocess.run(COMMAND, capture_output=True, text=True, env=bare)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert "could not be downloaded" in line


def test_the_program_in_the_docs_stops_its_wrong_dose(guard):
    page = (EXAMPLES.parents[1] / "docs" / "library.md").read_text()
    program = page.partition("```python\n")[2].partition("```")[0]
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == Settings().policy.block_message
