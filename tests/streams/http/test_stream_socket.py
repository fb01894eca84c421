"""The WebSocket at /v1/stream."""

import json

import aiohttp
import pytest

from tests.fixtures.http_server import eventually
from tests.scripted_judge import ScriptedJudge

START = {"type": "start", "id": "a", "seq": 0}


def delta(seq, text, id="a"):
    return {"type": "delta", "id": id, "seq": seq, "text": text}


def end(seq, id="a", **fields):
    return {"type": "end", "id": id, "seq": seq, **fields}


async def talk(served, messages, dones=1):
    events = []
    async with served.http.ws_connect("/v1/stream") as socket:
        for message in messages:
            await socket.send_str(message if isinstance(message, str) else json.dumps(message))
        while sum(event["type"] == "done" for event in events) < dones:
            events.append(await socket.receive_json(timeout=60))
    return events


def outcome(events, id="a"):
    *segments, done = (e for e in events if e["id"] == id and e["type"] != "error")
    return "".join(event["text"] for event in segments).strip(), done["action"], done["codes"][:1]


async def test_interleaved_answers_are_gated_apart(serve):
    messages = [
        *[START, START | {"id": 7}, delta(1, "Rest.\n\nGive CRI"), delta(1, "All is ", id=7)],
        *[delta(2, "TICAL mg."), delta(2, "well.", id=7), end(3), end(3, id=7)],
    ]
    events = await talk(await serve(), messages, dones=2)
    assert outcome(events) == ("Rest.", "block", ["critical_claim"])
    assert outcome(events, "7") == ("All is well.", "pass", [])


async def test_a_whole_answer_is_one_message(serve):
    served = await serve()
    events = await talk(served, [{"id": "a", "text": "Rest.", "metadata": {"model": "m"}}])
    assert outcome(events) == ("Rest.", "pass", [])
    assert (await served.verdict()).metadata == {"model": "m"}


async def test_sources_may_come_in_several_messages(serve):
    judge, preambles = ScriptedJudge(), []
    judge.open_case = lambda preamble: preambles.append(preamble) or judge
    more = {"type": "sources", "id": "a", "seq": 1, "sources": ["ne", "two"], "continues": True}
    await talk(await serve(judge), [START | {"sources": ["o"]}, more, delta(2, "Rest."), end(3)])
    assert [source.text for source in preambles[0].sources] == ["one", "two"]


async def test_a_repeat_is_dropped(serve):
    messages = [START, START, delta(1, "Rest."), delta(1, "Rest."), end(2)]
    assert outcome(await talk(await serve(), messages)) == ("Rest.", "pass", [])


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (delta(1, "Give 2"), "conflict"),
        ({"type": "sources", "id": "a", "seq": 2, "sources": []}, "conflict"),
        (delta(3, " mg."), "incomplete"),
        (end(2, aborted=True), "aborted"),
    ],
)
async def test_a_fault_blocks_with_its_code(serve, fault, code):
    served = await serve()
    assert outcome(await talk(served, [START, delta(1, "Give 1"), fault])) == ("", "block", [code])
    assert [reason.code for reason in (await served.verdict()).reasons] == [code]


@pytest.mark.parametrize("messages", [[START], [START, delta(1, "Give 1")]])
async def test_silence_blocks(serve, messages):
    served = await serve(limits={"silence_seconds": 0.05})
    assert outcome(await talk(served, messages)) == ("", "block", ["incomplete"])


async def test_an_answer_past_its_deadline_releases_nothing(serve):
    messages = [START | {"deadline": "2020-01-01T00:00:00Z"}, delta(1, "Rest."), end(2)]
    assert outcome(await talk(await serve(), messages)) == ("", "block", ["expired"])


async def test_a_bad_message_is_named_and_the_next_answer_still_runs(serve):
    bad = [
        "{",
        "[]",
        {"type": ["x"]},
        {"type": "delta", "id": "b", "seq": 1},
        delta(1, "x", id="c"),
    ]
    events = await talk(await serve(), [*bad, delta(2, "x", id="c"), {"id": "a", "text": "Ok."}], 3)
    errors = [event["message"] for event in events if event["type"] == "error"]
    for error, cause in zip(errors, ["JSON", "object", '"type"', '"text"', '"start"'], strict=True):
        assert cause in error
    assert outcome(events, "b") == outcome(events, "c") == ("", "block", ["incomplete"])
    assert outcome(events) == ("Ok.", "pass", [])


async def test_an_id_serves_once(serve):
    async with (await serve()).http.ws_connect("/v1/stream") as socket:
        await socket.send_json({"id": "a", "text": "CRITICAL"})
        assert (await socket.receive_json())["type"] == "done"
        await socket.send_json({"id": "a", "text": "Rest."})
        assert "used before" in (await socket.receive_json())["message"]


async def test_too_many_open_answers_are_refused(serve):
    events = await talk(await serve(serve={"answers_per_socket": 1}), [START | {"id": "b"}, START])
    assert outcome(events) == ("", "block", ["too_large"])


async def test_closing_the_socket_aborts_what_is_open(serve):
    served = await serve()
    async with served.http.ws_connect("/v1/stream") as socket:
        await socket.send_json(START)
        await socket.send_json(delta(1, "Rest.\n\nGive 1"))
        assert (await socket.receive_json())["type"] == "segment"
    (verdict,) = await eventually(served.stored)
    assert [reason.code for reason in verdict.reasons] == ["aborted"]


async def test_the_socket_needs_a_token_and_keeps_the_size_limit(serve):
    served = await serve(serve={"tokens": ["t"], "body_bytes": 100})
    with pytest.raises(aiohttp.WSServerHandshakeError) as raised:
        await served.http.ws_connect("/v1/stream")
    assert raised.value.status == 401
    async with served.http.ws_connect(
        "/v1/stream", headers={"Authorization": "Bearer t"}
    ) as socket:
        await socket.send_json({"text": "x" * 100})
        assert (await socket.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
