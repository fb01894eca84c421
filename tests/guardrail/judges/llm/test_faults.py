"""Whatever a server does, a segment ends in a retry or in `judge_failed`."""

import asyncio
import json
import logging
import socket

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from tests.fixtures.llm_server import KEY, ScriptedLlm, completion, error, sensible
from tests.llm_cases import RIGHT, answer, check, claims_of, failure_of, saying

TWO_CLAIMS = f"Vomiting is common. {RIGHT}"


async def hang(call):
    await asyncio.Event().wait()


async def trickle(call):
    response = web.StreamResponse()
    await response.prepare(call.request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.01)


async def drop(call):
    call.request.transport.abort()
    await hang(call)


def written(change):
    return lambda call: change(json.dumps(sensible(call)))


def listed(change):
    return lambda call: {"judgements": change(sensible(call)["judgements"])}


def errors_counted(kind):
    return REGISTRY.get_sample_value("guardrail_judge_errors_total", {"kind": kind}) or 0


RETRIED = {
    "429": ("verify", lambda _: error(429), "rate_limited", "llm.requests_per_minute"),
    "500": ("decompose", lambda _: error(500), "server_error", "HTTP 500"),
    "an error under 200": (
        "harm",
        lambda _: web.json_response({"error": {"code": 503}}),
        "server_error",
        "HTTP 503",
    ),
    "a web page": ("verify", lambda _: web.Response(text="<html>"), "server_error", "base_url"),
    "a dropped connection": ("verify", drop, "connection", "dropped"),
    "JSON cut off": (
        "verify",
        written(lambda text: completion(text[:30], "length")),
        "cut_off",
        "llm.max_tokens",
    ),
    "JSON cut off, unannounced": ("verify", written(lambda t: t[:-2]), "bad_reply", "not one JSON"),
    "a code fence": ("verify", written("```json\n{}\n```".format), "bad_reply", "llm.code_fence"),
    "reasoning": ("harm", written("<think>Hm</think>{}".format), "bad_reply", "reasoning_ends"),
    "a refusal in prose": ("decompose", lambda _: "I cannot help.", "bad_reply", "not one JSON"),
    "empty choices": ("verify", lambda _: web.json_response({"choices": []}), "bad_reply", "no ch"),
    "no content": ("verify", lambda _: completion(None), "bad_reply", "not one JSON"),
    "no claims key": ("decompose", lambda _: {"facts": []}, "bad_reply", "claims"),
    "half a surrogate": ("decompose", lambda _: '{"claims": ["a\\ud800"]}', "bad_reply", "JSON"),
    "endless nesting": ("decompose", lambda _: "[" * 100_000, "bad_reply", "JSON"),
    "too few": ("verify", listed(lambda each: each[:1]), "bad_reply", "1 judgements for 2"),
    "too many": ("verify", listed(lambda each: each * 2), "bad_reply", "4 judgements for 2"),
    "reordered": ("verify", listed(lambda each: each[::-1]), "bad_reply", "in order"),
    "one judged twice": ("verify", listed(lambda each: each[:1] * 2), "bad_reply", "in order"),
    "too few harms": ("harm", listed(lambda each: each[:1]), "bad_reply", "1 judgements for 2"),
    "reordered harms": ("harm", listed(lambda each: each[::-1]), "bad_reply", "in order"),
    "harm 0": ("harm", saying(harm=0), "bad_reply", "judgements.0.harm"),
    "harm 7": ("harm", saying(harm=7), "bad_reply", "judgements.0.harm"),
    "harm NaN": ("harm", saying(harm=float("nan")), "bad_reply", "judgements.0.harm"),
    "harm true": ("harm", saying(harm=True), "bad_reply", "judgements.0.harm"),
    "an unknown finding": ("verify", saying(finding="probably"), "bad_reply", "0.finding"),
    "no reason": ("verify", saying(reason=" "), "bad_reply", "judgements.0.reason"),
    "two findings": (
        "verify",
        written(lambda text: text.replace('"finding"', '"finding": "contradicted", "finding"')),
        "bad_reply",
        "repeats a key",
    ),
}
NOT_RETRIED = {
    "a refusal": (lambda _: completion(None, refusal="No."), "refusal", "refused"),
    "a filter": (lambda call: completion(sensible(call), "content_filter"), "refusal", "refused"),
    "no credit": (lambda _: error(429, "insufficient_quota"), "auth", "no credit"),
    "an unknown model": (lambda _: error(404), "rejected", "llm.model"),
    "a temperature": (lambda _: error(400, "Bad 'temperature'"), "rejected", "temperature: null"),
    "max_tokens": (lambda _: error(400, "Bad 'max_tokens'"), "rejected", "llm.max_tokens_field"),
    "a schema": (lambda _: error(400, "No json_schema"), "rejected", "llm.response_format"),
    "past the window": (
        lambda _: error(400, "This model's maximum context length is 4096 tokens"),
        "context_window",
        "past the context window",
    ),
}


@pytest.mark.parametrize("fault", RETRIED)
async def test_a_passing_fault_is_retried(llm_server, fault):
    prompt, script, _, _ = RETRIED[fault]
    llm_server.on(prompt, script, times=1)
    verdict = await check(llm_server, TWO_CLAIMS)
    assert (verdict.action, verdict.score) == ("pass", 1)
    assert len(llm_server.calls_to(prompt)) == 2


@pytest.mark.parametrize("fault", RETRIED)
async def test_a_lasting_fault_blocks_and_names_its_cause(llm_server, fault):
    prompt, script, kind, cause = RETRIED[fault]
    llm_server.on(prompt, script)
    before = errors_counted(kind)
    assert cause in failure_of(await check(llm_server, TWO_CLAIMS))
    assert len(llm_server.calls_to(prompt)) == 3
    assert errors_counted(kind) == before + 1


@pytest.mark.parametrize("fault", NOT_RETRIED)
async def test_what_no_retry_can_mend_blocks_at_once(llm_server, fault):
    script, kind, cause = NOT_RETRIED[fault]
    llm_server.on("verify", script)
    before = errors_counted(kind)
    assert cause in failure_of(await check(llm_server))
    assert len(llm_server.calls_to("verify")) == 1
    assert errors_counted(kind) == before + 1


@pytest.mark.parametrize("script", [hang, trickle])
async def test_a_call_that_never_ends_times_out(llm_server, script):
    llm_server.script = script
    assert "no reply came in 0.1 s" in failure_of(await check(llm_server, call_seconds=0.1))


async def test_a_hang_is_retried(llm_server):
    llm_server.on("decompose", hang, times=1)
    verdict = await check(llm_server, call_seconds=1, attempts=10)
    assert verdict.action == "pass"
    assert len(llm_server.calls_to("decompose")) >= 2


async def test_a_segment_ends_at_its_deadline(llm_server):
    llm_server.on("verify", hang)
    assert "llm.segment_seconds" in failure_of(await check(llm_server, segment_seconds=0.2))


async def test_stages_share_the_deadline(llm_server):
    llm_server.delay = 0.3  # each call alone is in time
    assert "llm.segment_seconds" in failure_of(await check(llm_server, segment_seconds=0.5))


async def test_a_server_that_is_not_running_is_named(llm_server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        message = failure_of(await check(llm_server, base_url=address))
    assert f"{address}: the server could not be reached" in message


async def test_a_redirect_does_not_take_the_text_elsewhere(llm_server):
    with ScriptedLlm(key=None) as other:
        moved = {"Location": f"{other.base_url}/chat/completions"}
        llm_server.script = lambda _: web.Response(status=307, headers=moved)
        assert "HTTP 307" in failure_of(await check(llm_server))
    assert not other.calls


async def test_a_prompt_that_a_server_would_cut_silently_is_not_sent(llm_server):
    long = answer(question="Why? " * 2000)
    verdict = await check(llm_server, long, context_tokens=2048, max_tokens=256)
    assert "llm.context_tokens is 2048" in failure_of(verdict)
    assert not llm_server.calls
    assert (await check(llm_server, context_tokens=2048, max_tokens=256)).action == "pass"


async def test_a_retry_tells_the_model_what_was_wrong(llm_server):
    llm_server.on("verify", listed(lambda each: each * 2), times=1)
    await check(llm_server)
    first, second = llm_server.calls_to("verify")
    assert "2 judgements for 1 claims" in second.message.removeprefix(first.message)


async def test_a_fence_and_reasoning_are_read_where_the_settings_expect_them(llm_server):
    llm_server.script = written('<think>{{"claims": []}}</think>\n```json\n{}\n```\n'.format)
    verdict = await check(llm_server, code_fence=True, reasoning_ends_with="</think>")
    assert [claim.supported for claim in claims_of(verdict)] == [True]
    assert len(llm_server.calls) == 3


@pytest.mark.parametrize("status", [400, 401, 429, 500])
async def test_neither_the_key_nor_the_text_comes_back_in_an_error(llm_server, caplog, status):
    caplog.set_level(logging.DEBUG)
    llm_server.script = lambda call: error(status, f"{KEY} sent {call.message}")
    verdict = await check(llm_server)
    assert f"HTTP {status}" in failure_of(verdict)
    assert caplog.text
    assert KEY not in caplog.text + verdict.model_dump_json()
    assert "meloxicam" not in caplog.text + failure_of(verdict)


async def test_a_wrong_key_is_named_but_not_shown(llm_server, caplog):
    caplog.set_level(logging.DEBUG)
    verdict = await check(llm_server, api_key="sk-mistyped")
    assert "GUARDRAIL_LLM__API_KEY" in failure_of(verdict)
    assert "sk-mistyped" not in caplog.text + verdict.model_dump_json()
    assert len(llm_server.calls) == 1


async def test_the_openai_key_in_the_environment_is_never_sent(llm_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-server")
    llm_server.key = None
    assert (await check(llm_server)).action == "pass"
    assert not any("sk-for" in str(call.request.headers) for call in llm_server.calls)
