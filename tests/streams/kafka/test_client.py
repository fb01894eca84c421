import asyncio
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from deploy.kafka.broker import free_port
from guardrail import Answer, GuardrailError, Settings
from streams import GateClient
from streams.kafka.publisher import Publisher
from streams.kafka.sequence import SequenceError
from tests.kafka_wire import chunks, eventually
from tests.scripted_judge import ScriptedJudge


@pytest.fixture(scope="module")
async def client(served):
    async with GateClient(settings=Settings(kafka=served.kafka)) as connected:
        yield connected


async def read(stream):
    *segments, done = [event async for event in stream]
    return "".join(event.text for event in segments), done


def codes(verdict):
    return [reason.code for reason in verdict.reasons]


async def test_many_answers_share_one_client_and_each_reader_gets_its_own(client):
    texts = [f"Answer {n} [1]. And {n} again [2]." for n in range(50)]
    results = await asyncio.gather(*(read(client.stream(chunks(*text))) for text in texts))
    assert [(text, done.action) for text, done in results] == [(text, "pass") for text in texts]


async def test_one_answer_can_be_checked_twice_under_its_own_id(client):
    for _ in range(2):
        verdict = await client.check(Answer(id="mine", text="RISKY [1]. " + "Fine [1]. " * 9))
        assert (verdict.id, verdict.action) == ("mine", "flag")


async def test_a_generator_that_raises_ends_in_a_block_without_its_tail(client):
    async def failing():
        yield "One [1]. Give 5"
        raise RuntimeError

    text, done = await read(client.stream(failing()))
    assert (text.strip(), done.codes) == ("One [1].", ("aborted",))


@pytest.mark.parametrize("chunk", [b"bytes", None, "\ud83d"])
async def test_a_chunk_that_is_not_text_aborts(client, chunk):
    assert (await read(client.stream(chunks("A", chunk))))[1].codes == ("aborted",)


@pytest.mark.parametrize("code", ["conflict", "incomplete"])
async def test_a_fault_in_a_relayed_answer_keeps_its_code(client, code):
    async def relayed():
        yield "One"
        raise SequenceError(code, "")

    assert (await read(client.stream(relayed())))[1].codes == (code,)


@pytest.mark.parametrize("stop", [False, True])
async def test_after_a_block_the_verdict_is_whole_unless_the_generator_is_stopped(client, stop):
    blocked, verdicts = asyncio.Event(), []

    async def writing():
        yield "CRITICAL [1]. Two"
        await blocked.wait()
        yield " [1]."

    async for event in client.stream(writing(), on_verdict=verdicts.append, stop_on_block=stop):
        if event.type == "done":
            blocked.set()
    assert (verdicts[0].partial, "aborted" in codes(verdicts[0])) == (stop, False)
    assert verdicts[0].segments[-1].text.endswith("Two" if stop else "Two [1].")


async def test_a_reader_who_leaves_aborts_the_answer(client, served):
    async def endless():
        yield "One [1]. Two"
        await asyncio.Event().wait()

    stream = client.stream(endless(), id="left")
    await anext(stream)
    await stream.aclose()
    assert (await served.verdict("left"))["codes"] == ["aborted"]


async def test_a_client_with_a_part_writes_and_reads_only_its_own_partitions(served):
    async with GateClient(settings=Settings(kafka=served.kafka), part=(1, 2)) as client:
        for n in range(8):
            assert (await read(client.stream(chunks("A [1]."), id=f"part{n}")))[0] == "A [1]."
    await served.verdict("part7")
    gated = served.records[served.kafka.topics.gated]
    assert {record.partition for record in gated if record.key.startswith(b"part")} == {1}


async def test_sources_larger_than_a_message_reach_the_judge_unchanged(kafka, start_worker):
    class Noting(ScriptedJudge):
        def open_case(self, preamble):
            self.sources = preamble.sources
            return self

    await start_worker(judge := Noting())
    answer = Answer(
        text="A [1].", sources=["short", "é\x01" * 900_000, {"id": "z", "text": "last"}]
    )
    async with GateClient(settings=Settings(kafka=kafka)) as client:
        assert (await client.check(answer)).action == "pass"
    assert judge.sources == answer.sources


async def test_with_no_worker_the_answer_is_blocked_and_its_deadline_matches(kafka, wire):
    async with GateClient(settings=Settings(kafka=kafka), timeout=0.3) as client:
        text, done = await read(client.stream(chunks("One [1]."), id="a"))
        gave_up = datetime.now(UTC)
        with pytest.raises(GuardrailError, match="is `guardrail worker` running"):
            await client.check(Answer(text="One."))
    assert (text, done.action, done.codes) == ("", "block", ("expired",))
    (end,) = await eventually(lambda: wire.seen("answers", "a")[2:])
    assert datetime.fromisoformat(end["deadline"]) <= gave_up


async def test_in_shadow_chunks_come_straight_back_and_are_still_judged(served):
    async with GateClient(settings=Settings(kafka=served.kafka), shadow=True) as client:
        text, done = await read(client.stream(chunks("CRIT", "ICAL [1]."), id="shadowed"))
    assert (text, done.action) == ("CRITICAL [1].", "pass")
    assert (await served.verdict("shadowed"))["action"] == "block"


async def test_no_broker_is_a_clear_error_except_in_shadow():
    nowhere = f"127.0.0.1:{free_port()}"
    with pytest.raises(GuardrailError, match=f"{nowhere}: no broker answers"):
        await GateClient(nowhere).__aenter__()
    async with GateClient(nowhere, shadow=True) as client:
        for _ in range(2):
            assert (await read(client.stream(chunks("One."))))[0] == "One."


async def test_a_publisher_stores_a_verdict_under_its_id(client, served):
    verdict = (await client.check(Answer(text="A [1]."))).model_copy(update={"id": "published"})
    async with Publisher(served.kafka) as publisher:
        publisher.publish(verdict)
    assert await served.first("verdicts", "published") == verdict.model_dump(mode="json")


def test_importing_the_client_loads_neither_faust_nor_a_model_runtime():
    heavy = "{'faust', 'onnxruntime', 'fastapi'} & set(sys.modules)"
    program = f"import sys; from streams import GateClient; sys.exit({heavy} or None)"
    subprocess.run([sys.executable, "-c", program], check=True)
