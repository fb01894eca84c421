import asyncio
import json

import pytest
from aiokafka import AIOKafkaProducer
from typer.testing import CliRunner

from guardrail import Answer, GuardrailError, Settings
from guardrail.cli import build_app
from guardrail.engine import Engine
from streams import commands
from streams.history import find_verdicts, hours_ago
from streams.kafka.client import generation_id
from streams.kafka.outbox import partition_of
from streams.kafka.topics import ensure_topics
from streams.kafka.wire import GROUP_HEADER
from tests.fixtures.monitoring import variables
from tests.scripted_judge import ScriptedJudge


async def judged(id, text="It helps.\n\nA CRITICAL dose.", mode="stream"):
    async with Engine(Settings(policy={"mode": mode}), ScriptedJudge()) as engine:
        return await engine.check(Answer(id=id, text=text, metadata={"model": "careless"}))


async def store(kafka, verdict, group="live", elsewhere=False, hours=0):
    await ensure_topics(kafka, [kafka.topics.verdicts])
    key, stamp = verdict.id.encode(), int(hours_ago(hours).timestamp() * 1000)
    partition = (partition_of(key, 2) + elsewhere) % 2
    value, headers = verdict.model_dump_json().encode(), [(GROUP_HEADER, group.encode())]
    async with AIOKafkaProducer(bootstrap_servers=kafka.bootstrap_servers) as producer:
        await producer.send_and_wait(kafka.topics.verdicts, value, key, partition, stamp, headers)


def find(kafka, id, hours=None):
    return find_verdicts(kafka, id, hours_ago(hours), pytest.fail)


def show(*arguments, env=None):
    return CliRunner().invoke(build_app(commands), ["show", *map(str, arguments)], env=env)


async def test_the_first_verdict_of_each_group_is_the_one_that_counts(kafka):
    first, trial = await judged("a1"), await judged("a1", mode="shadow")
    await store(kafka, await judged("a11"))
    await store(kafka, first)
    await store(kafka, await judged("a1", "Judged again."))
    await store(kafka, trial, group="trial")
    assert await find(kafka, "a1") == [first, trial]


async def test_a_verdict_is_found_on_any_partition_and_under_a_clients_suffix(kafka):
    foreign, sent = await judged("a.1"), await judged(generation_id("b"))
    await store(kafka, foreign, elsewhere=True, hours=3)
    await store(kafka, sent)
    assert await find(kafka, "a.1") == [foreign]
    assert await find(kafka, "b") == [sent]
    assert await find(kafka, "a") == []
    assert await find(kafka, "a.1", hours=2) == []


async def test_a_mistyped_prefix_is_named_and_no_topic_is_made(kafka):
    with pytest.raises(GuardrailError, match=f"no topic {kafka.topics.verdicts}"):
        await find(kafka, "a1")


async def test_the_command_reads_the_topic(kafka):
    await store(kafka, verdict := await judged("a1"))
    env = variables(kafka=kafka.model_dump(exclude_unset=True))
    result = await asyncio.to_thread(show, "a1", "--json", env=env)
    assert json.loads(result.stdout) == verdict.model_dump(mode="json")


async def test_a_file_tells_what_was_written_what_was_read_and_why(tmp_path):
    verdicts = [await judged("a0"), await judged("a1", "It helps.\n\nA CRITICAL \x1b[2Jdose.")]
    path = tmp_path / "verdicts.jsonl"
    path.write_text("{oops\n" + "".join(f"{verdict.model_dump_json()}\n" for verdict in verdicts))
    result = show("a1", path)
    assert result.exit_code == 0
    assert "line 1" in result.stderr
    written, got = result.stdout.split("BLOCK")[0].split("The reader got:")
    assert "A CRITICAL \\x1b[2Jdose." in written
    assert got.strip() == "It helps."
    assert "harm 5.0, contradicted" in result.stdout
    assert "a0" not in result.stdout


async def test_no_verdict_exits_1_and_an_unreadable_file_2(tmp_path):
    path = tmp_path / "verdicts.jsonl"
    assert show("a1", path).exit_code == 2
    path.write_text((await judged("a0")).model_dump_json())
    result = show("a1", path)
    assert result.exit_code == 1
    assert 'no verdict for "a1"' in result.stderr
