"""The server with a real broker: keeping its records there, and judging on a worker."""

import asyncio
import json

import pytest

from streams.kafka.connection import open_consumer
from tests.fixtures.generator import HANG, chunk, streamed
from tests.fixtures.http_server import REVIEW_TOKEN

ASKED = {"model": "m", "messages": [{"role": "user", "content": "For a cat?"}], "stream": True}


async def reviewed(served, count):
    async with asyncio.timeout(60):
        while len(entries := await served.reviewed()) < count:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return entries


@pytest.fixture(params=["process", "workers"])
async def served(request, serve, kafka, start_worker, generator):
    if request.param == "workers":
        await start_worker()
    return await serve(
        serve={"judge_in": request.param}, kafka=kafka, proxy={"base_url": generator.url}
    )


async def test_the_proxy_gates_and_its_records_reach_their_topics(served, generator, kafka):
    async def ask():
        chunks = [got async for got in await served.openai.chat.completions.create(**ASKED)]
        text = "".join(got.choices[0].delta.content or "" for got in chunks)
        return chunks[0].guardrail["id"], (text.strip(), chunks[-1].choices[0].finish_reason)

    generator.script = streamed("Rest ", "well.")
    sound_id, reply = await ask()
    assert reply == ("Rest well.", "stop")
    generator.script = [chunk("Rest.\n\nGive CRI"), chunk("TICAL mg.\n\nMore"), HANG]
    wrong_id, reply = await ask()
    assert reply == ("Rest.", "content_filter")
    await generator.caller_left.wait()

    entries = await reviewed(served, 2)
    assert {e["id"]: e["partial"] for e in entries} == {wrong_id: True, sound_id: False}
    async with open_consumer(kafka, auto_offset_reset="earliest") as consumer:
        consumer.subscribe([kafka.topics.alerts])
        assert json.loads((await asyncio.wait_for(consumer.getone(), 60)).value)["id"] == wrong_id
    assert not served.settings.serve.verdicts_file.exists()


async def test_check_the_socket_and_the_playground_run_on_the_workers(serve, kafka, start_worker):
    await start_worker()
    served = await serve(serve={"judge_in": "workers"}, kafka=kafka)
    async with served.http.post("/v1/check", json={"id": "a", "text": "CRITICAL"}) as response:
        verdict = await response.json()
    assert (verdict["id"], verdict["action"]) == ("a", "block")

    # Two sockets may use one id, though Kafka never may.
    for second, codes in [({"type": "end", "seq": 2}, []), ({"seq": 1, "text": "b"}, ["conflict"])]:
        async with served.http.ws_connect("/v1/stream") as socket:
            for event in [{"type": "start"}, {"seq": 1, "text": "Rest."}, second]:
                await socket.send_json({"type": "delta", "id": "a"} | event)
            while (done := await socket.receive_json(timeout=60))["type"] != "done":
                pass
        assert (done["id"], done["codes"]) == ("a", codes)

    trial = {"json": {"text": "CRITICAL"}, "headers": {"Authorization": f"Bearer {REVIEW_TOKEN}"}}
    async with served.http.post("/review/playground", **trial) as response:
        assert json.loads((await response.text()).splitlines()[-1])["entry"]["action"] == "block"


async def test_with_no_worker_the_proxy_blocks_and_check_says_why(serve, kafka, generator):
    served = await serve(
        serve={"judge_in": "workers"},
        kafka=kafka,
        proxy={"base_url": generator.url},
        limits={"silence_seconds": 0.3},
    )
    generator.script = streamed("Rest.")
    choices = [got.choices[0] async for got in await served.openai.chat.completions.create(**ASKED)]
    assert not any(choice.delta.content for choice in choices)
    assert choices[-1].finish_reason == "content_filter"
    async with served.http.post("/v1/check", json={"text": "Rest."}) as response:
        assert response.status == 503
        assert "guardrail worker" in await response.text()
