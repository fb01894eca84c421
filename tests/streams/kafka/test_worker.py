"""The protocol, as seen from the topics of a real broker."""

import base64
import json
import time

import pytest
from prometheus_client import REGISTRY

from tests.kafka_wire import delta, end, events, eventually, start


async def test_a_whole_answer_takes_its_id_from_the_key(served):
    await served.send({"text": "One [1]. Two [1].", "metadata": {"m": 1}}, key=b"keyed")
    verdict = await served.verdict("keyed")
    assert (verdict["action"], verdict["metadata"]) == ("pass", {"m": 1})
    assert served.text("keyed") == verdict["released_text"] == "One [1]. Two [1]."


async def test_text_leaves_while_the_answer_is_still_being_written(served):
    await served.send(start("live"), delta("live", 1, "One [1]. Two"))
    assert (await served.first("gated", "live"))["text"].strip() == "One [1]."
    await served.send(end("live", 2))
    assert (await served.verdict("live"))["action"] == "pass"


async def test_a_critical_claim_split_across_deltas_is_withheld_and_alerted(served):
    await served.send(*events("dose", "Fine [1]. Give 0.", "5 CRIT", "ICAL [1]. More [1]."))
    assert (await served.verdict("dose"))["action"] == "block"
    assert served.text("dose").strip() == "Fine [1]."
    assert (await served.first("alerts", "dose"))["released"] is False


async def test_output_goes_to_the_partition_number_of_the_input(served):
    for partition in (0, 1):
        await served.send(*events(f"on{partition}", "One [1]."), partition=partition)
        await served.verdict(f"on{partition}")
        outputs = served.records[served.kafka.topics.gated]
        assert {r.partition for r in outputs if r.key == b"on%d" % partition} == {partition}


@pytest.mark.parametrize(
    ("id", "rest", "codes"),
    [
        ("repeat", lambda i: [start(i), delta(i, 1, "One [1]. Tail"), end(i, 2), end(i, 2)], []),
        ("differs", lambda i: [delta(i, 1, "Other"), end(i, 2)], ["conflict"]),
        ("restart", lambda i: [start(i, question="Other?")], ["conflict"]),
        ("late", lambda i: [{"type": "sources", "id": i, "seq": 2, "sources": []}], ["conflict"]),
        ("gap", lambda i: [delta(i, 3, " not"), end(i, 4)], ["incomplete"]),
        ("abort", lambda i: [end(i, 2, aborted=True)], ["aborted"]),
    ],
)
async def test_a_fault_in_the_sequence_keeps_the_tail_from_the_reader(served, id, rest, codes):
    await served.send(start(id), delta(id, 1, "One [1]. Tail"), *rest(id))
    assert (await served.verdict(id))["codes"] == codes
    assert served.text(id).strip() == ("One [1]." if codes else "One [1]. Tail")


async def test_pauses_are_measured_between_timestamps_so_that_a_backlog_is_not_silent(served):
    long_ago = int(time.time() - 3600) * 1000
    for id, pause in (("steady", 59_000), ("paused", 61_000)):
        await served.send(start(id), delta(id, 1, "One [1]."), timestamp_ms=long_ago)
        await served.send(end(id, 2), timestamp_ms=long_ago + pause)
    assert (await served.verdict("steady"))["codes"] == []
    assert (await served.verdict("paused"))["codes"] == ["incomplete"]


async def test_an_answer_that_drips_past_the_time_limit_is_incomplete(served):
    long_ago = int(time.time() - 3600) * 1000
    for place, event in enumerate(events("drip", *["word "] * 13)):
        await served.send(event, timestamp_ms=long_ago + place * 50_000)
    assert "answer_seconds" in (await served.verdict("drip"))["reasons"][0]["message"]


async def test_an_answer_past_its_deadline_releases_nothing(served):
    await served.send(start("old", deadline="2001-01-01T00:00:00Z"), *events("old", "A [1].")[1:])
    assert (await served.verdict("old"))["codes"] == ["expired"]
    assert served.text("old") == ""


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "empty"),
        (b'{"text": "cut', "not_json"),
        (b"\xff\xfe\x00", "not_json"),
        (b"[1]", "invalid"),
        (b'{"answer": "A."}', "invalid"),
        (b'{"text": " "}', "invalid"),
        (b'{"type": "later", "seq": 1}', "unknown_type"),
        (b'{"type": "delta", "seq": 1, "text": "A."}', "no_start"),
    ],
)
async def test_bad_input_is_kept_as_a_dead_letter_and_the_next_record_runs(served, value, reason):
    def counted():
        return REGISTRY.get_sample_value("guardrail_dead_letters_total", {"reason": reason})

    id, before = f"bad{hash(value)}", counted()
    offset = await served.send(value, key=id.encode())
    await served.send(*events(f"after {id}", "One [1]."))
    assert (await served.verdict(f"after {id}"))["action"] == "pass"
    letter = await served.first("dead_letter", id)
    assert (letter["reason"], letter["offset"], counted()) == (reason, offset, before + 1)
    decode = base64.b64decode if letter["encoding"] == "base64" else str.encode
    assert (letter["value"] and decode(letter["value"])) == value


async def test_events_with_no_start_give_one_dead_letter(served):
    await served.send(*events("orphan", "a", "b", "c")[1:])
    await served.send(b"{", key=b"marker")
    await served.first("dead_letter", "marker")
    assert len(served.seen("dead_letter", "orphan")) == 1


async def test_a_reused_id_is_a_dead_letter_and_its_text_never_leaves(served):
    await served.send(*events("twice", "One [1]."))
    await served.verdict("twice")
    await served.send(*events("twice", "Two [1]."), *events("later", "Three [1]."))
    assert (await served.first("dead_letter", "twice"))["reason"] == "reused_id"
    await served.verdict("later")
    assert served.text("twice") == "One [1]."


async def test_a_verdict_and_a_segment_too_large_for_one_message_still_arrive(served):
    words = ["éééé " * 1000] * 4
    await served.send(*events("long", *words, "[1]. Next [1]."))
    verdict = await served.verdict("long")
    assert (verdict["action"], verdict["truncated"]) == ("pass", True)
    assert served.text("long") == "".join(words) + "[1]. Next [1]."
    *segments, _ = served.seen("gated", "long")
    assert [event["index"] for event in segments] == list(range(len(segments)))
    assert [event["start"] for event in segments[1:]] == [event["end"] for event in segments[:-1]]


async def test_text_past_the_limit_is_refused_before_its_end(served):
    await served.send(*events("huge", *["word " * 5000] * 5)[:-1])
    assert (await served.verdict("huge"))["codes"] == ["too_large"]


@pytest.mark.parametrize("depth", [100, 254, 255, 256, 900])
async def test_metadata_of_any_depth_gives_a_verdict_or_a_dead_letter(served, depth):
    id, nested = f"deep{depth}", "[" * depth + "]" * depth
    value = json.dumps({"text": "CRITICAL [1].", "metadata": {"a": "NESTED"}})
    await served.send(value.replace('"NESTED"', nested).encode(), key=id.encode())
    assert await eventually(
        lambda: served.seen("verdicts", id) + served.seen("dead_letter", id), 20
    )
