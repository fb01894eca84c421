"""The command's logic, with a scripted judge. tests/test_examples.py runs it with the real one."""

import asyncio
import json

import pytest
from typer.testing import CliRunner

from guardrail.cli import build_app, commands
from tests.scripted_judge import ScriptedJudge


class LastIsFirst(ScriptedJudge):
    """Judges "First" only after "Last", so answers that ran one by one would never end."""

    def __init__(self):
        super().__init__()
        self.preambles, self._last_judged = [], asyncio.Event()

    def open_case(self, preamble):
        self.preambles.append(preamble)
        return self

    async def judge(self, segment, context):
        if "First" in segment.text:
            await asyncio.wait_for(self._last_judged.wait(), 20)
        elif "Last" in segment.text:
            self._last_judged.set()
        return self.script(segment)


@pytest.fixture
def judge(monkeypatch):
    judge = LastIsFirst()
    monkeypatch.setattr("guardrail.judges.choice.choose_judge", lambda _: judge)
    return judge


@pytest.fixture
def check(judge):
    def check(answers, *options):
        lines = (json.dumps(answer) if isinstance(answer, dict) else answer for answer in answers)
        app, text = build_app(commands), "\n".join(lines)
        return CliRunner().invoke(app, ["check", "-", *options], text, catch_exceptions=False)

    return check


@pytest.mark.parametrize(("text", "status"), [("Sound.", 0), ("TRIVIAL.", 0), ("CRITICAL.", 1)])
def test_only_a_block_exits_1(check, text, status):
    assert check([{"text": text}]).exit_code == status


def test_answers_are_judged_together_and_printed_in_input_order(check):
    texts = ["First.", "Last.", *(f"Number {number}." for number in range(20))]
    result = check([{"text": text} for text in texts], "--json")
    assert [json.loads(line)["released_text"] for line in result.stdout.splitlines()] == texts


def test_a_bad_line_exits_2_and_the_rest_still_run(check):
    result = check([{"id": 1, "text": "CRITICAL."}, "{broken", {"text": "Sound."}], "--json")
    ids = [json.loads(line)["id"] for line in result.stdout.splitlines()]
    assert (result.exit_code, ids) == (2, ["1", "standard input line 3"])
    assert "standard input line 2: not valid JSON" in result.stderr


def test_people_see_the_released_text_then_each_unsupported_claim(check):
    shown = check([{"question": "Why?", "text": "Sound [1]. CRITICAL [1]. Later [1]."}]).stdout
    reader, _, operator = shown.partition("BLOCK")
    assert "Why?\nSound [1]. \nThis answer was stopped" in reader
    assert "harm 5.0, contradicted: CRITICAL [1]." in operator
    assert "Later" not in shown


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_users_text_is_neither_markup_nor_an_escape(check, options):
    text = "[bold]:cat:[/nope] \x1b[2J \x9b \u202e"
    answer = {"id": text, "question": text, "text": f"{text} [1]. TRIVIAL {text}"}
    shown = check([answer], *options).stdout
    assert shown.count("[bold]:cat:[/nope]") >= 4
    assert not {"\x1b", "\x9b", "\u202e"} & set(shown)
    assert not options or json.loads(shown)["question"] == text


def test_an_ascii_terminal_is_no_reason_to_fail(judge):
    answer = json.dumps({"text": "Give 5 µg."})
    result = CliRunner(charset="ascii").invoke(build_app(commands), ["check", "-"], answer)
    assert result.exit_code == 0
    assert "Give 5 \\xb5g." in result.stdout


def test_a_question_and_sources_can_be_given_to_plain_markdown(check, judge, tmp_path):
    (source := tmp_path / "source.txt").write_text("The source.")
    assert check(["Sound [1]."], "--question", "Why?", "--source", str(source)).exit_code == 0
    (preamble,) = judge.preambles
    assert (preamble.question, preamble.sources[0].text) == ("Why?", "The source.")
