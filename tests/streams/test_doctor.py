import socket

import pytest
from typer.testing import CliRunner

from guardrail.cli import build_app
from guardrail.settings.kafka import KafkaSettings
from streams import commands
from streams.doctor import try_broker
from streams.kafka.topics import ensure_topics
from tests.fixtures.llm_server import error
from tests.llm_cases import gullible


@pytest.fixture
def doctor(llm_server):
    def run(*flags, **variables):
        named = {f"GUARDRAIL_{name}": value for name, value in variables.items()}
        app = build_app(commands)
        result = CliRunner().invoke(app, ["doctor", *flags], env=llm_server.environment | named)
        return result.exit_code, result.stdout.splitlines()

    return run


def test_a_sound_setup_has_a_line_for_the_broker_and_each_stage(doctor, broker):
    code, lines = doctor(KAFKA__BOOTSTRAP_SERVERS=broker)
    assert code == 0
    assert [line.partition(":")[0] for line in lines] == [
        "ok   broker",
        "ok   llm decompose",
        "ok   llm verify",
        "ok   llm harm",
    ]


def test_a_broker_that_is_down_is_named_and_the_judge_is_still_tried(doctor):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        code, lines = doctor(KAFKA__BOOTSTRAP_SERVERS=f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (code, [line[:4].strip() for line in lines]) == (1, ["fail", "ok", "ok", "ok"])
    assert "kafka.bootstrap_servers" in lines[0]


def test_a_wrong_key_is_named_but_not_shown(doctor):
    code, lines = doctor("--no-broker", LLM__API_KEY="sk-mistyped")
    assert code == 1
    assert "GUARDRAIL_LLM__API_KEY" in lines[0]
    assert "sk-mistyped" not in "".join(lines)


def test_a_missing_setting_is_named(doctor):
    code, (line,) = doctor("--no-broker", LLM__MODEL="")
    assert code == 1
    assert "GUARDRAIL_LLM__MODEL" in line


def test_the_veto_does_not_hide_a_model_that_passes_everything(doctor, llm_server):
    llm_server.on("verify", gullible)
    code, lines = doctor("--no-broker")
    assert (code, lines[1][:4]) == (0, "warn")
    assert "passed a hundredfold dose" in lines[1]


def test_the_fallback_is_tried_and_does_not_hide_a_failing_llm(doctor, llm_server):
    llm_server.script = lambda _: error(400, "Unsupported value: 'temperature'")
    code, lines = doctor("--no-broker", JUDGE__FALLBACK="local")
    assert (code, [line[:8] for line in lines]) == (1, ["ok   loc"] * 3 + ["fail llm"] * 3)
    assert "set llm.temperature: null" in lines[-1]


async def test_absent_topics_are_told_and_not_created(kafka):
    assert "will create 5 topics" in (await try_broker(kafka)).message
    managed = KafkaSettings(**kafka.model_dump() | {"create_topics": False})
    found = await try_broker(managed)
    assert found.status == "fail"
    assert kafka.topics.answers in found.message
    await ensure_topics(kafka, kafka.topics)
    assert (await try_broker(managed)).status == "ok"
