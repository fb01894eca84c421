"""Offsets, replay and back-pressure, on a real broker."""

import asyncio
import time

import pytest
from aiokafka.admin import NewTopic
from prometheus_client import REGISTRY

from guardrail.errors import GuardrailError
from streams.kafka.topics import _admin
from tests.kafka_wire import delta, end, events, eventually, open_wire, start
from tests.scripted_judge import ScriptedJudge, judge_by_words


class HeldJudge(ScriptedJudge):
    """Notes what it is asked, and judges only while `working` is set."""

    def __init__(self, working=True):
        super().__init__()
        self.asked, self.working = [], asyncio.Event()
        if working:
            self.working.set()

    async def judge(self, segment, context):
        self.asked.append(segment.text.strip())
        await self.working.wait()
        return judge_by_words(segment)


async def test_a_new_owner_skips_what_is_finished_and_goes_on_with_what_is_open(wire, start_worker):
    first = await start_worker()
    await wire.send(*events("tail", "Zero [1].")[:-1])
    opened_at = await wire.send(start("open"))
    await wire.send(delta("open", 1, "One [1]. Two"), end("tail", 2), *events("whole", "A [1]."))
    await asyncio.gather(wire.verdict("whole"), wire.verdict("tail"), wire.first("gated", "open"))
    await first.ended()
    assert await wire.committed() == opened_at

    await start_worker(judge := HeldJudge())
    await wire.send(delta("open", 2, " [1]."), end("open", 3))
    verdict = await wire.verdict("open")
    assert wire.text("open") == verdict["released_text"] == "One [1]. Two [1]."
    assert judge.asked == ["One [1].", "Two [1]."]
    assert sorted(v["id"] for v in wire.seen("verdicts")) == ["open", "tail", "whole"]
    assert wire.seen("dead_letter") == []


async def test_what_was_published_stands_when_the_judge_changes_its_mind(wire, start_worker):
    first = await start_worker(ScriptedJudge(lambda _: judge_by_words(_Fine)))
    await wire.send(start("a"), delta("a", 1, "CRITICAL [1]. Two"))
    await wire.first("gated", "a")
    await first.ended()
    await start_worker()
    await wire.send(end("a", 2))
    verdict = await wire.verdict("a")
    assert (verdict["action"], verdict["released_text"]) == ("block", wire.text("a"))
    assert wire.text("a").strip() == "CRITICAL [1]."
    assert (await wire.first("alerts", "a"))["released"] is True


class _Fine:
    text = "Fine."


async def test_an_abandoned_answer_ends_and_frees_the_commit(wire, start_worker):
    worker = await start_worker(limits={"silence_seconds": 0.5})
    last = await wire.send(start("a"), delta("a", 1, "Unfinished"))
    assert (await wire.verdict("a"))["codes"] == ["incomplete"]
    await worker.ended()
    assert await wire.committed() == last + 1


async def test_a_stuck_judge_stops_the_reading_but_nothing_is_lost_or_silent(
    kafka, wire, start_worker
):
    def lag():
        return REGISTRY.get_sample_value("guardrail_consumer_lag", {"partition": "0"})

    small = kafka.model_copy(update={"max_waiting_segments": 8})
    await start_worker(
        judge := HeldJudge(working=False), kafka=small, limits={"silence_seconds": 1}
    )
    stamp = {"timestamp_ms": int(time.time() * 1000)}
    whole = [{"id": f"a{n}", "text": "One [1]."} for n in range(4000)]
    await wire.send(start("open"), *whole, delta("open", 1, "A [1]."), end("open", 2), **stamp)
    await eventually(lag)
    await asyncio.sleep(2)
    assert len(judge.asked) < len(whole)
    judge.working.set()
    assert (await wire.verdict("open"))["action"] == "pass"
    await eventually(lambda: len(wire.records[kafka.topics.verdicts]) == len(whole) + 1)
    await eventually(lambda: lag() == 0)


async def test_an_expired_backlog_never_reaches_the_judge(wire, start_worker):
    texts = ["Old [1]. "] * 12
    backlog = [events(f"old{n}", *texts, deadline="2001-01-01T00:00:00Z") for n in range(150)]
    interleaved = [event for same_seq in zip(*backlog, strict=True) for event in same_seq]
    await wire.send(*interleaved, timestamp_ms=int(time.time() - 120) * 1000)
    await wire.send(*events("new", "New [1]."))
    await start_worker(judge := HeldJudge())
    assert (await wire.verdict("new"))["action"] == "pass"
    assert (await wire.verdict("old149"))["codes"] == ["expired"]
    assert judge.asked == ["New [1]."]


async def test_a_trial_group_in_shadow_writes_nothing_for_readers(kafka, wire, start_worker):
    await wire.send(*events("before", "One [1]."))
    trial = kafka.model_copy(update={"group": f"{kafka.group_id}-trial", "start_from": "latest"})
    worker = await start_worker(kafka=trial, policy={"mode": "shadow"})
    await wire.send(*events("a", "CRITICAL [1]."))
    assert (await wire.verdict("a"))["action"] == "block"
    await worker.ended()
    assert (wire.seen("gated"), wire.seen("verdicts", "before")) == ([], [])


async def test_verdicts_fit_a_topic_whose_limit_is_lower_than_the_setting(kafka, start_worker):
    async with _admin(kafka) as admin:
        limit = {"max.message.bytes": "25000"}
        await admin.create_topics([NewTopic(kafka.topics.verdicts, 2, 1, topic_configs=limit)])
    await start_worker()
    async with open_wire(kafka) as wire:
        await wire.send({"id": "a", "text": "One [1]. " * 500})
        verdict = await wire.verdict("a")
    assert (verdict["truncated"], verdict["released_text"]) == (True, "One [1]. " * 500)


@pytest.mark.parametrize(
    ("gated", "create", "message"),
    [
        (None, False, "has no topic .*create_topics is false"),
        ((1, 1), True, "gated has 1 partitions"),
        ((2, 1, None, {"cleanup.policy": "compact"}), True, "gated is compacted"),
    ],
)
async def test_topics_that_cannot_work_stop_the_start(kafka, start_worker, gated, create, message):
    if gated:
        async with _admin(kafka) as admin:
            await admin.create_topics([NewTopic(kafka.topics.gated, *gated)])
    with pytest.raises(GuardrailError, match=message):
        await start_worker(kafka=kafka.model_copy(update={"create_topics": create}))
