"""`worker`, `send` and `topics`, as processes."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from deploy.kafka.broker import free_port
from deploy.kafka.demo import GUARDRAIL, running_worker
from guardrail import GuardrailError, Settings


def variables(kafka):
    given = kafka.model_dump(exclude_unset=True)
    return {f"GUARDRAIL_KAFKA__{name.upper()}": str(value) for name, value in given.items()}


async def guardrail(kafka, *arguments):
    options = {"env": os.environ | variables(kafka), "capture_output": True, "text": True}
    return await asyncio.to_thread(subprocess.run, [*GUARDRAIL, *map(str, arguments)], **options)


@pytest.fixture
def answers(tmp_path):
    lines = [
        '{"id": 1, "text": "Secret [1]. CRITICAL [1]."}',
        "{oops",
        '{"id": 3, "text": "A [1]."}',
    ]
    (path := tmp_path / "answers.jsonl").write_text("\n".join(lines))
    return path


async def test_a_worker_serves_probes_logs_no_text_and_ends_on_sigterm(kafka, answers, tmp_path):
    command, log = [sys.executable, "-m", "tests.scripted_worker"], tmp_path / "worker.log"
    with running_worker(command, variables(kafka), log) as worker:
        sent = await guardrail(kafka, "send", answers, "--json")
        assert worker.get("/healthz")
        metrics = worker.get("/metrics")
        worker.process.terminate()
        assert worker.process.wait(60) == 0
    assert (sent.returncode, "answers.jsonl line 2" in sent.stderr) == (2, True)
    events = [json.loads(line) for line in sent.stdout.splitlines()]
    told = [(event["id"], event.get("text", event["action"]).strip()) for event in events]
    assert told == [("1", "Secret [1]."), ("1", "block"), ("3", "A [1]."), ("3", "pass")]
    assert 'guardrail_dead_letters_total{reason="not_json"} 0.0' in metrics
    assert 'guardrail_consumer_lag{partition="1"}' in metrics
    assert "Secret" not in log.read_text()
    assert [json.loads(line)["event"] for line in log.read_text().splitlines()].count(
        "verdict"
    ) == 2


async def test_send_shows_people_the_claim_that_was_withheld(served, answers):
    assert (
        "harm 5.0, contradicted: CRITICAL"
        in (await guardrail(served.kafka, "send", answers)).stdout
    )


async def test_a_worker_with_no_broker_says_so_in_one_line(kafka):
    nowhere = kafka.model_copy(update={"bootstrap_servers": f"127.0.0.1:{free_port()}"})
    ended = await guardrail(nowhere, "worker", "--port", free_port())
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)
    assert "no broker answers" in ended.stderr


async def test_topics_prints_a_script_that_a_shell_runs(kafka):
    script = (await guardrail(kafka.model_copy(update={"group": "a b;"}), "topics")).stdout
    tools = 'kafka-topics.sh() { echo "$@"; }; kafka-acls.sh() { echo "$@"; }\n'
    options = {"capture_output": True, "text": True, "check": True}
    calls = (
        await asyncio.to_thread(subprocess.run, ["bash", "-ec", tools + script], **options)
    ).stdout
    assert [topic for topic in kafka.topics if f"exists --topic {topic} " not in calls] == []
    assert "--group a b; --operation Read" in calls
    assert f"guardrail-client --topic {kafka.topics.verdicts}" not in calls


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("bootstrap_servers: kafka://a:9092", "with no scheme"),
        ("verdicts_topic: guardrail.gated", "same name"),
        ("sasl_password: hunter2", "does not log in"),
        ("security_protocol: sasl_ssl", "needs sasl_username"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, section, message):
    (path := tmp_path / "settings.yaml").write_text(f"kafka:\n  {section}\n")
    with pytest.raises(GuardrailError, match=message) as refusal:
        Settings.load(path)
    assert "hunter2" not in str(refusal.value)
