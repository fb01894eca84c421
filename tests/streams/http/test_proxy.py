"""The official client, through the proxy, to a generator that misbehaves on cue."""

import asyncio
import json

import openai
import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from guardrail.policy import Judgement
from tests.fixtures.generator import CUT, DONE, HANG, USAGE, chunk, event, streamed, whole
from tests.fixtures.http_server import eventually
from tests.scripted_judge import ScriptedJudge

ASKED = {"model": "m", "messages": [{"role": "user", "content": "Meloxicam for a cat?"}]}
SOUND = "It eases pain.\n\n"
SEARCH = {"type": "function", "function": {"name": "search"}}


@pytest.fixture
def proxy(serve, generator):
    async def start(*judge, proxy=None, **sections):
        return await serve(*judge, proxy={"base_url": generator.url, **(proxy or {})}, **sections)

    return start


async def read(served, **options):
    """The chunks that arrived, and the error that the client raised, if any."""
    chunks = []
    try:
        async for got in await served.openai.chat.completions.create(
            **ASKED, stream=True, **options
        ):
            chunks.append(got)
    except openai.APIError as error:
        return chunks, error
    return chunks, None


def text(chunks):
    return "".join(choice.delta.content or "" for got in chunks for choice in got.choices)


def finish(chunks):
    return [c.finish_reason for got in chunks for c in got.choices if c.finish_reason]


async def raw(served, **fields):
    async with served.http.post("/v1/chat/completions", json=ASKED | fields) as response:
        return await response.text()


async def test_a_sound_answer_arrives_whole_and_every_chunk_names_it(proxy, generator):
    generator.script = streamed("It ea", "ses pain.\n\nIt is", " a tablet.")
    served = await proxy()
    chunks, error = await read(served)
    verdict = await served.verdict()
    assert (text(chunks), finish(chunks), error) == (SOUND + "It is a tablet.", ["stop"], None)
    assert {(c.guardrail["id"], c.guardrail["action"]) for c in chunks} == {(verdict.id, "pass")}
    assert (verdict.question, verdict.metadata) == ("Meloxicam for a cat?", {"model": "m"})
    assert not verdict.partial


async def test_judged_text_arrives_while_the_generator_still_writes(proxy, generator):
    go_on = asyncio.Event()
    generator.script = [chunk(SOUND + "It is"), go_on, *streamed(" a tablet.")]
    served, seen = await proxy(), ""
    async for got in await served.openai.chat.completions.create(**ASKED, stream=True):
        if seen := seen + text([got]):
            go_on.set()
    assert seen == SOUND + "It is a tablet."


async def test_a_flag_is_told_on_its_chunk_and_on_the_last(proxy, generator):
    generator.script = streamed(SOUND * 5, "This is RISKY.")
    chunks, _ = await read(await proxy())
    assert text(c for c in chunks if c.guardrail["action"] == "flag").strip() == "This is RISKY."
    assert "high_risk_claim" in chunks[-1].guardrail["codes"]
    assert finish(chunks) == ["stop"]


async def test_a_block_ends_in_content_filter_and_stops_the_generator(proxy, generator):
    generator.script = [*map(chunk, [SOUND, "Give CRI", "TICAL mg.\n\nAnd more"]), HANG]
    served = await proxy()
    chunks, error = await read(served)
    assert (text(chunks).strip(), finish(chunks), error) == (
        SOUND.strip(),
        ["content_filter"],
        None,
    )
    assert chunks[-1].guardrail["message"] == served.settings.policy.block_message
    await generator.caller_left.wait()
    verdict = await served.verdict()
    assert verdict.partial
    assert [reason.code for reason in verdict.reasons if reason.code == "aborted"] == []
    assert json.loads(served.settings.serve.alerts_file.read_text())["id"] == verdict.id


async def test_the_real_judge_stops_a_wrong_dose_that_is_split_across_chunks(
    real_server, shared_generator
):
    opening = "Meloxicam is a non-steroidal anti-inflammatory drug [1]."
    source = f"{opening[:-5]}. In cats, the dose of meloxicam is 0.05 mg/kg orally once daily."
    for digits, reason in [("5", "content_filter"), ("05", "stop")]:
        pieces = [opening, " The dose is 0", ".", digits, " mg", "/kg orally once daily [1]."]
        shared_generator.script = streamed(*pieces)
        chunks, _ = await read(real_server, extra_body={"sources": [source]})
        assert finish(chunks) == [reason]
        assert ("critical_claim" in chunks[-1].guardrail["codes"]) == (reason != "stop")
        assert text(chunks).strip() == ("".join(pieces) if reason == "stop" else opening)


async def test_a_character_split_between_packets_or_between_chunks_is_joined(proxy, generator):
    encoded = chunk("Give 50 µg ", ascii=False)
    cut = encoded.index("µ".encode()) + 1
    generator.script = [encoded[:cut], encoded[cut:], *streamed("to the \ud83d", "\udc08.")]
    served = await proxy()
    chunks, _ = await read(served)
    assert text(chunks) == "Give 50 µg to the 🐈."
    assert (await served.verdict()).segments[0].claims[0].text == text(chunks)


@pytest.mark.parametrize("ending", [[], [CUT]])
async def test_an_answer_with_a_finish_reason_is_whole_without_done(proxy, generator, ending):
    generator.script = [chunk("Give 1 mg."), chunk(finish_reason="stop"), *ending]
    chunks, error = await read(await proxy())
    assert (text(chunks), finish(chunks), error) == ("Give 1 mg.", ["stop"], None)


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [DONE],
        [CUT],
        [b"data: {Give 1\n\n"],
        [b"data: \xff\n\n"],
        [event(["Give 1"])],
        [chunk(finish_reason="error"), DONE],
        [event({"error": {"message": "cannot parse: Give 1", "code": "overloaded"}})],
    ],
)
async def test_the_tail_of_an_answer_that_broke_off_never_arrives(proxy, generator, ending):
    generator.script = [chunk(SOUND), chunk("Give 1"), *ending]
    served = await proxy()
    chunks, error = await read(served)
    assert (text(chunks).strip(), finish(chunks)) == (SOUND.strip(), ["content_filter"])
    assert error.code
    assert "aborted" in chunks[-1].guardrail["codes"]
    assert "Give" not in await raw(served, stream=True)
    assert (await served.verdict()).action == "block"


async def test_a_silent_generator_is_cut_off(proxy, generator):
    generator.script = [chunk("Give 1"), HANG]
    chunks, _ = await read(await proxy(limits={"silence_seconds": 0.05}))
    assert (text(chunks), chunks[-1].guardrail["codes"]) == ("", ["incomplete"])
    await generator.caller_left.wait()


async def test_a_failing_judge_releases_nothing(proxy, generator):
    generator.script = streamed("This FAILS.")
    chunks, _ = await read(await proxy())
    assert (text(chunks), finish(chunks)) == ("", ["content_filter"])


class StuckJudge(ScriptedJudge):
    def __init__(self):
        super().__init__()
        self.asked, self.freed = asyncio.Event(), asyncio.Event()

    async def judge(self, segment, context):
        self.asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.freed.set()
        return Judgement()


@pytest.mark.parametrize("stream", [True, False])
async def test_a_client_that_hangs_up_frees_the_generator_and_the_judge(proxy, generator, stream):
    generator.script = [chunk(SOUND + "More"), HANG]
    served = await proxy(judge := StuckJudge())
    open_before = REGISTRY.get_sample_value("guardrail_open_answers")
    asking = asyncio.create_task(raw(served, stream=stream))
    await judge.asked.wait()
    asking.cancel()
    await generator.caller_left.wait()
    await judge.freed.wait()
    assert [reason.code for reason in (await served.verdict()).reasons] == ["aborted"]
    assert REGISTRY.get_sample_value("guardrail_open_answers") == open_before


async def test_a_client_that_hangs_up_before_the_first_byte_frees_the_generator(proxy, generator):
    generator.script = [HANG]
    asking = asyncio.create_task(raw(await proxy()))
    await eventually(lambda: generator.bodies)
    asking.cancel()
    await generator.caller_left.wait()


@pytest.mark.parametrize(
    ("written", "shown", "reason"),
    [(SOUND, SOUND, "stop"), (SOUND + "Give CRITICAL mg.", SOUND, "content_filter")],
)
async def test_a_reply_that_is_not_streamed_is_gated_too(proxy, generator, written, shown, reason):
    generator.script = whole(written)
    reply = await (await proxy()).openai.chat.completions.create(**ASKED)
    (choice,) = reply.choices
    assert (choice.message.content.strip(), choice.finish_reason) == (shown.strip(), reason)
    assert (reply.usage.total_tokens, reply.model) == (18, "scripted-1")
    assert "CRITICAL" not in reply.model_dump_json()


async def test_the_block_message_can_be_part_of_the_text(proxy, generator):
    generator.script = streamed("Give CRITICAL mg.")
    served = await proxy(proxy={"block_message_in_content": True}, policy={"block_message": "No."})
    assert text((await read(served))[0]) == "No."


async def test_in_shadow_everything_passes_and_the_verdict_tells(proxy, generator):
    generator.script = streamed("Give CRITICAL mg.\n\n", SOUND)
    served = await proxy(policy={"mode": "shadow"})
    chunks, _ = await read(served)
    assert (text(chunks), finish(chunks)) == ("Give CRITICAL mg.\n\n" + SOUND, ["stop"])
    assert (await served.verdict()).action == "block"


async def test_an_answer_cut_at_the_token_limit_is_judged_as_it_stands(proxy, generator):
    generator.script = [chunk("It eases"), chunk(finish_reason="length"), DONE]
    served = await proxy()
    chunks, _ = await read(served)
    assert finish(chunks) == ["length"]
    assert (await served.verdict()).segments[0].claims[0].text == text(chunks) == "It eases"


async def test_the_request_goes_upstream_as_it_came_but_for_our_fields(proxy, generator):
    generator.script = whole(SOUND)
    theirs = {"temperature": 0.2, "top_k": 5, "stop": None, "metadata": {"tenant": "a"}}
    served = await proxy()
    await raw(served, sources=["A source."], question="For a dog?", **theirs)
    assert generator.bodies == [ASKED | theirs]
    verdict = await served.verdict()
    assert (verdict.question, verdict.metadata["tenant"]) == ("For a dog?", "a")


@pytest.mark.parametrize(
    ("turns", "question"),
    [
        (["My cat limps.", "Thanks.", "And the dose?"], "My cat limps.\nAnd the dose?"),
        (["The dose for a dog?", "And for a cat?"], "And for a cat?"),
        (["Hello.", [{"type": "text", "text": "The dose?"}, {"type": "image_url"}]], "The dose?"),
    ],
)
async def test_a_follow_up_keeps_its_species(proxy, generator, turns, question):
    generator.script = whole(SOUND)
    served = await proxy()
    await raw(served, messages=[{"role": "user", "content": turn} for turn in turns])
    assert (await served.verdict()).question == question


@pytest.mark.parametrize(
    ("sections", "sent"),
    [
        ({}, "Bearer caller-key"),
        ({"proxy": {"api_key": "our-key"}}, "Bearer our-key"),
        ({"serve": {"tokens": ["caller-key"]}}, None),
    ],
)
async def test_the_generator_gets_the_right_key(proxy, generator, monkeypatch, sections, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-host")
    generator.script = whole(SOUND)
    await (await proxy(**sections)).openai.chat.completions.create(**ASKED)
    assert generator.headers[0].get("Authorization") == sent


async def test_usage_and_models_pass_through(proxy, generator):
    generator.script = [*streamed(SOUND)[:-1], event({"choices": [], "usage": USAGE}), DONE]
    served = await proxy()
    chunks, _ = await read(served, stream_options={"include_usage": True})
    assert (chunks[-1].choices, chunks[-1].usage.total_tokens) == ([], 18)
    chunks, _ = await read(served)
    assert all(got.choices for got in chunks)
    assert [model.id async for model in served.openai.models.list()] == ["scripted-1"]
    assert (await served.openai.models.retrieve("org/model")).id == "org/model"


async def test_an_upstream_error_keeps_its_status_and_loses_the_text_it_quotes(proxy, generator):
    error = {"message": "Slow down.", "type": "rate", "code": "busy", "failed_generation": "0.5 mg"}
    generator.script = web.json_response({"error": error}, status=429, headers={"Retry-After": "7"})
    _, raised = await read(await proxy())
    assert isinstance(raised, openai.RateLimitError)
    assert raised.body == {"message": "Slow down.", "type": "rate", "code": "busy", "param": None}
    assert raised.response.headers["retry-after"] == "7"
    assert len(generator.bodies) == 1


@pytest.mark.parametrize("script", [[CUT], web.Response(text="<html>"), web.json_response([1])])
async def test_a_generator_that_gives_no_completion_is_a_bad_gateway(proxy, generator, script):
    generator.script = script
    with pytest.raises(openai.APIStatusError) as raised:
        await (await proxy()).openai.chat.completions.create(**ASKED)
    assert raised.value.status_code == 502


async def test_without_a_generator_the_error_names_the_setting(serve):
    _, error = await read(await serve())
    assert "proxy.base_url" in error.message


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"n": 2}, "must be 1"),
        ({"n": "2"}, "integer"),
        ({"logprobs": True}, "logprobs"),
        ({"modalities": ["text", "audio"]}, "audio"),
        ({"functions": [{"name": "search"}]}, "functions"),
        ({"tools": [SEARCH]}, "proxy.allowed_tools"),
        ({"tools": [{"type": "custom"}]}, "function"),
        ({"sources": [7]}, "sources.0"),
        ({"sources": ["x" * 101]}, "limits.source_characters"),
    ],
)
async def test_what_cannot_be_judged_is_refused_before_the_call(proxy, generator, fields, named):
    served = await proxy(limits={"source_characters": 100})
    assert named in json.loads(await raw(served, **fields))["error"]["message"]
    assert generator.bodies == []


async def test_nothing_but_judged_text_is_copied_from_the_generator(proxy, generator):
    others = dict.fromkeys(["reasoning_content", "reasoning", "audio", "annotations"], "SECRET")
    second = {"index": 1, "delta": {"content": "SECRET"}, "logprobs": "SECRET"}
    parts = [{"type": "thinking", "text": "SECRET"}, {"type": "text", "text": SOUND}]
    served = await proxy()
    generator.script = [
        chunk(**others),
        event({"choices": [second], "extra": "SECRET"}),
        *streamed(parts),
    ]
    replies = [await raw(served, stream=True)]
    generator.script = whole(SOUND, **others)
    replies.append(await raw(served))
    assert all("It eases pain." in reply and "SECRET" not in reply for reply in replies)


async def test_a_refusal_is_judged_like_any_text(proxy, generator):
    generator.script = whole(None, refusal="I cannot, but give CRITICAL mg.")
    assert "CRITICAL" not in await raw(await proxy())


def calling(name):
    return [
        chunk(
            tool_calls=[{"index": 0, "id": "c1", "function": {"name": name, "arguments": '{"q'}}]
        ),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": '": "SECRET"}'}}]),
        chunk(finish_reason="tool_calls"),
        DONE,
    ]


async def test_a_call_of_an_allowed_tool_arrives_whole(proxy, generator):
    generator.script = calling("search")
    served = await proxy(proxy={"allowed_tools": "search"})
    chunks, _ = await read(served, tools=[SEARCH])
    (call,) = chunks[1].choices[0].delta.tool_calls
    assert (call.id, call.function.arguments) == ("c1", '{"q": "SECRET"}')
    assert (finish(chunks), served.stored()) == (["tool_calls"], [])


@pytest.mark.parametrize(
    "script",
    [
        calling("answer"),
        [chunk(SOUND), *calling("answer")],
        [chunk("CRITICAL"), *calling("search")],
    ],
)
async def test_a_tool_call_is_withheld_if_not_allowed_or_after_a_block(proxy, generator, script):
    generator.script = script
    served = await proxy(proxy={"allowed_tools": "search"})
    for stream in (True, False):
        reply = await raw(served, tools=[SEARCH], stream=stream)
        assert "SECRET" not in reply
        assert "tool_not_allowed" in reply or "content_filter" in reply
