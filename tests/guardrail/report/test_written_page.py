"""`guardrail report`, and its page in a real browser."""

import json

import pytest
from playwright.async_api import expect
from typer.testing import CliRunner

from guardrail import Answer, GuardrailError, Settings
from guardrail.cli import build_app, commands
from guardrail.engine import Engine
from guardrail.evaluation.labels import read_labels
from guardrail.policy import Judgement
from guardrail.verdict import Citation, Evidence
from tests.scripted_judge import ScriptedJudge, judge_by_words

MARKUP = (
    "</script><script>alert(1)</script><!--<script> <img src=x onerror=alert(2)> "
    "[link](javascript:alert(3))"
)
DOSE = "🐈 Rest well.\n\nGive a CRITICAL 0.5 mg/kg daily.\n\nCall tomorrow."


async def verdicts_of(*answers, evidence="🐈 Give 0.05 mg/kg daily."):
    def with_evidence(segment):
        found = {"evidence": (Evidence(source_id=evidence[:50], text=evidence),)}
        found["explanation"] = evidence[::-1] if evidence != MARKUP else MARKUP
        claims = tuple(claim.model_copy(update=found) for claim in judge_by_words(segment).claims)
        return Judgement(claims, (Citation(source_id="1", excerpt=evidence, match="exact"),))

    async with Engine(Settings(), ScriptedJudge(with_evidence)) as engine:
        return [await engine.check(answer) for answer in answers]


def report(*arguments):
    return CliRunner().invoke(build_app(commands), ["report", *map(str, arguments)])


@pytest.fixture
def show(page, tmp_path):
    async def write_and_open(verdicts):
        source, written = tmp_path / "verdicts.jsonl", tmp_path / "review.html"
        source.write_text("".join(f"{v.model_dump_json()}\n" for v in verdicts), encoding="utf-8")
        assert report(source, "-o", written).exit_code == 0
        await page.goto(written.as_uri())

    return write_and_open


async def test_a_block_shows_its_numbers_and_where_the_reader_was_cut_off(show, page):
    await show(await verdicts_of(Answer(text="Rest."), Answer(question="How much?", text=DOSE)))
    await expect(page.locator("#detail h2")).to_have_text("How much?")
    await expect(page.locator("mark")).to_have_text(["0.5 mg/kg", "0.05 mg/kg"])
    await expect(page.locator(".claim").first).to_contain_text("100% of the lost score")
    # Words alone must tell it, with no colour.
    above, below = (await page.locator(".prose").inner_text()).split("saw nothing below this line")
    assert ("Rest well." in above, "Blocked" in below, "Call tomorrow." in below) == (True,) * 3


async def test_markup_stays_text_wherever_it_stands(show, page):
    answer = Answer(
        id=MARKUP, question=MARKUP, text=f"CRITICAL \u202e{MARKUP}", metadata={MARKUP: MARKUP}
    )
    await show(await verdicts_of(answer, evidence=MARKUP))
    await page.locator(".particulars summary").click()
    for place in ("#detail h2", "#list", ".reasons", ".said", "blockquote", "dl"):
        await expect(page.locator(place).first).to_contain_text("<script>alert(1)</script>")
    await expect(page.locator(".prose")).to_contain_text(f"\\u202e{MARKUP}")
    assert await page.locator("main :is(a, img, script)").count() == 0


async def test_a_review_by_keyboard_exports_labels_that_eval_reads(show, page, tmp_path):
    answers = [Answer(id="worst", text=DOSE), Answer(id="next", text="RISKY.\n\nRest.")]
    await show(await verdicts_of(*answers))
    for key in ("/", "Enter", "ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator("#detail")).to_contain_text("Id next")
    # Past the two segments' buttons, to the first claim: supported, harm 2.
    for key in ("Tab", "Tab", "Tab", "s", "Tab", "2"):
        await page.keyboard.press(key)
    await page.reload()
    await page.locator("#export").press("Enter")
    await expect(page.locator("#rater")).to_be_focused()
    await page.keyboard.type("ana")
    async with page.expect_download() as download:
        await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
    await (await download.value).save_as(labels := tmp_path / "labels.jsonl")

    exported = json.loads(labels.read_text(encoding="utf-8"))
    rating = {"rater": "ana", "supported": True, "harm": 2}
    assert [claim["ratings"] for claim in exported["claims"]] == [[rating], []]
    (example,) = read_labels(labels)
    assert (example.answer.id, example.answer.text) == ("next", "RISKY.\n\nRest.")
    await page.locator("#only").select_option("labelled")
    await expect(page.locator("#count")).to_have_text("1 of 2 answers")


async def test_five_thousand_verdicts_are_searched_without_drawing_them_all(show, page):
    kinds = await verdicts_of(Answer(text="Rest."), Answer(text=DOSE))
    await show(kinds[n % 10 == 0].model_copy(update={"id": f"n{n}x"}) for n in range(5000))
    await expect(page.locator("#count")).to_have_text("5,000 answers")
    assert await page.locator("*").count() < 2000
    await page.locator("#list button").last.click()
    await page.keyboard.press("j")
    await expect(page.locator("#list button").nth(100)).to_be_focused()
    await page.locator("#action").select_option("block")
    await expect(page.locator("#count")).to_have_text("500 of 5,000 answers")
    await page.locator("#search").fill("N4990X")
    await expect(page.locator("#detail")).to_contain_text("Id n4990x")
    await page.locator("#reason").select_option("critical_claim")
    await page.locator("#search").fill("n4991x")
    await expect(page.locator("#detail")).to_have_text("No answer fits these filters.")


async def test_a_bad_line_is_named_and_the_rest_are_written(tmp_path):
    line = (await verdicts_of(Answer(text="Rest.")))[0].model_dump_json()
    source, written = tmp_path / "verdicts.jsonl", tmp_path / "review.html"
    source.write_text(f'{line}\r\n{{"id":\r\n{line}\r\n', encoding="utf-16")
    result = report(source, "-o", written)
    assert result.exit_code == 2
    assert "line 2" in result.stderr
    assert written.read_text(encoding="utf-8").count('"judged_at"') == 1


def test_answers_in_place_of_verdicts_get_the_way_out(tmp_path):
    (source := tmp_path / "answers.jsonl").write_text('{"text": "Rest."}')
    for output, way_out in [(tmp_path / "review.html", "check"), (source, "--output")]:
        error = report(source, "-o", output).exception
        assert isinstance(error, GuardrailError)
        assert way_out in str(error)
    assert list(tmp_path.iterdir()) == [source]
