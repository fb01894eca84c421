import asyncio
import time
from email.utils import formatdate

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.judges.llm import failures, traffic
from guardrail.judges.llm.traffic import Admission, Breaker
from tests.fixtures.llm_server import error, sensible
from tests.llm_cases import RIGHT, WRONG, answer, check, failure_of, guardrail_on

MANY = answer(" ".join(f"Trial {n} had cats [1]." for n in range(8)))


async def test_retries_count_toward_the_requests_of_a_minute(llm_server):
    llm_server.script = lambda _: error(500)
    verdict = await check(llm_server, requests_per_minute=2, attempts=10, segment_seconds=0.5)
    assert "the segment's time ran out" in failure_of(verdict)
    assert len(llm_server.calls) <= 2


async def test_calls_over_the_rate_wait_and_then_go(llm_server, monkeypatch):
    monkeypatch.setattr(traffic, "MINUTE", 0.2)
    began = time.monotonic()
    verdict = await check(llm_server, requests_per_minute=1, verify={"model": "other"})
    assert verdict.action == "pass"
    assert llm_server.calls[2].at - began >= 0.4


async def test_no_more_calls_are_in_flight_than_the_cap(llm_server):
    together = asyncio.Barrier(3)

    async def in_threes(call):
        await together.wait()
        return sensible(call)

    llm_server.delay = 0.02
    llm_server.on("decompose", in_threes, times=3)
    await check(llm_server, MANY, max_in_flight=3)
    assert (llm_server.most_in_flight, len(llm_server.calls)) == (3, 24)


async def test_retry_after_is_waited_out(llm_server):
    llm_server.on("decompose", lambda _: error(429, headers={"Retry-After": "0.3"}), times=1)
    assert (await check(llm_server)).action == "pass"
    assert llm_server.calls[1].at - llm_server.calls[0].at >= 0.3


async def test_retry_after_past_the_deadline_fails_now_and_holds_back_other_calls(llm_server):
    llm_server.script = lambda _: error(429, headers={"Retry-After": "200"})
    async with guardrail_on(llm_server) as guard:
        for text in (RIGHT, WRONG):
            assert "llm.requests_per_minute" in failure_of(await guard.check(answer(text)))
    assert len(llm_server.calls) == 1


async def test_the_pause_before_a_retry_doubles(llm_server):
    llm_server.on("decompose", lambda _: error(500), times=2)
    await check(llm_server, backoff_seconds=0.1)
    first, second, third = (call.at for call in llm_server.calls_to("decompose"))
    assert second - first >= 0.05
    assert third - second >= 0.1


def wait_for(header):
    return failures.of_status(
        429, httpx2.Response(429, headers={"Retry-After": header})
    ).retry_after


def test_retry_after_may_be_a_date():
    assert 60 < wait_for(formatdate(time.time() + 200, usegmt=True)) <= 200


@given(st.floats().map(str) | st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_no_retry_after_stops_judging_for_good(header):
    assert 0 <= wait_for(header) <= 300


async def test_an_open_breaker_spares_the_server_and_tells_why(llm_server):
    llm_server.script = lambda _: error(503)
    async with guardrail_on(llm_server, breaker_failures=2, breaker_seconds=600) as guard:
        messages = [failure_of(await guard.check(answer())) for _ in range(3)]
    assert "not tried, as lately the server failed (HTTP 503)" in messages[2]
    assert len(llm_server.calls) == 6


async def test_the_breaker_closes_when_the_server_is_back(llm_server):
    """With the claims in the cache, the trial is two calls at once."""
    llm_server.on("verify", lambda _: error(503))
    llm_server.on("harm", lambda _: error(503))
    async with guardrail_on(llm_server, breaker_failures=1, breaker_seconds=0.05) as guard:
        failure_of(await guard.check(answer()))
        llm_server.script = sensible
        await asyncio.sleep(0.06)
        assert (await guard.check(answer())).action == "pass"


async def test_bad_replies_do_not_open_the_breaker_on_other_answers(llm_server):
    llm_server.on("decompose", lambda _: "nonsense", times=3)
    async with guardrail_on(llm_server, breaker_failures=1, breaker_seconds=600) as guard:
        failure_of(await guard.check(answer()))
        assert (await guard.check(answer())).action == "pass"


def test_an_open_breaker_tries_the_server_for_a_moment_in_each_period():
    now = 0
    breaker = Breaker(1, 10, clock=lambda: now)
    breaker.failed("down")
    allowed = []
    for now in (9, 10, 10.1, 11, 19, 20):  # noqa: B007 (the clock reads it)
        allowed.append(breaker.allows())
    assert allowed == [False, True, True, False, False, True]


@pytest.mark.parametrize(("entries", "calls"), [(100, 6), (3, 9), (0, 9)])
async def test_the_cache_answers_text_that_comes_again_within_its_bound(llm_server, entries, calls):
    async with guardrail_on(llm_server, cache_entries=entries) as guard:
        verdicts = [await guard.check(answer(text)) for text in (RIGHT, WRONG, RIGHT)]
    assert [verdict.action for verdict in verdicts] == ["pass", "block", "pass"]
    assert len(llm_server.calls) == calls
    assert bool(verdicts[2].tokens) == (calls == 9)


async def test_the_cache_does_not_carry_support_to_other_sources(llm_server):
    async with guardrail_on(llm_server, {"fact_veto": False}) as guard:
        assert (await guard.check(answer())).action == "pass"
        other = answer(sources=["The dose of meloxicam for cats is 0.01 mg/kg once daily."])
        assert (await guard.check(other)).action == "block"


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=8))
async def test_the_oldest_call_goes_first_and_a_cancelled_one_loses_no_slot(waiting):
    admission, went = Admission(1, None), []

    async def call(due):
        async with admission.turn(due):
            went.append(due)

    async with admission.turn(0):
        calls = [asyncio.create_task(call(due)) for due, _ in waiting]
        await asyncio.sleep(0)
    for task, (_, cancelled) in zip(calls, waiting, strict=True):
        if cancelled:
            task.cancel()
    async with asyncio.timeout(60):
        await asyncio.gather(*calls, return_exceptions=True)
        await call(9)
    assert went == [*sorted(due for due, cancelled in waiting if not cancelled), 9]
