import asyncio

import pytest
from prometheus_client import REGISTRY

from guardrail import Answer, DoneEvent, Guardrail, GuardrailError, Settings
from guardrail.answer import Preamble
from guardrail.engine import Engine
from guardrail.errors import TextError
from tests.scripted_judge import ScriptedJudge

SOUND = "Sound [1]. "


class Generator:
    """Yields its steps. An exception is raised, and an event is waited for."""

    def __init__(self, *steps):
        self.steps, self.cleaned_up = steps, asyncio.Event()

    async def __call__(self):
        try:
            for step in self.steps:
                if isinstance(step, BaseException):
                    raise step
                if isinstance(step, asyncio.Event):
                    await step.wait()
                else:
                    yield step
        finally:
            await asyncio.sleep(0.01)  # as closing a connection does
            self.cleaned_up.set()


def never():
    return asyncio.Event()


def engine_with(judge=None, mode="stream", **limits):
    return Engine(Settings(policy={"mode": mode}, limits=limits), judge or ScriptedJudge())


async def read(engine, generator, **options):
    verdicts = []
    async with asyncio.timeout(20), engine:
        stream = engine.stream(Preamble(), generator(), verdicts.append, **options)
        *segments, done = [event async for event in stream]
    assert isinstance(done, DoneEvent)
    (verdict,) = verdicts
    return "".join(event.text for event in segments), done, verdict


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"guardrail_{name}", labels)


@pytest.fixture(autouse=True)
def no_answer_is_left_open():
    before = metric("open_answers")
    yield
    assert metric("open_answers") == before


@pytest.fixture
def guard(monkeypatch):
    monkeypatch.setattr("guardrail.judges.choice.choose_judge", lambda _: ScriptedJudge())
    return Guardrail()


async def test_text_is_released_while_the_generator_still_writes():
    go_on = asyncio.Event()
    async with engine_with() as engine:
        stream = engine.stream(Preamble(), Generator(SOUND, go_on, "End.")())
        assert (await anext(stream)).text == SOUND
        go_on.set()
        assert [event.action async for event in stream] == ["pass", "pass"]


async def test_segments_are_judged_together_but_one_answer_cannot_fill_the_judge():
    class Counting(ScriptedJudge):
        now = most = 0

        async def judge(self, segment, context):
            self.now += 1
            self.most = max(self.most, self.now)
            await asyncio.sleep(0)
            self.now -= 1
            return self.script(segment)

    async with engine_with(judge := Counting()) as engine:
        assert (await engine.check(Answer(text=SOUND * 100))).released_text == SOUND * 100
    assert judge.most == 32


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (RuntimeError("key sk-1"), "raised RuntimeError"),
        (TimeoutError(), "raised TimeoutError"),
        (asyncio.CancelledError(), "cancelled"),
        (TextError("aborted", "the socket closed"), "the socket closed"),
        (b"bytes", "bytes; chunks must be str"),
        (None, "NoneType; chunks must be str"),
        ("\ud83d", "surrogate"),
    ],
)
async def test_a_failing_generator_ends_in_a_block_without_its_tail(step, cause):
    generator = Generator(SOUND, "Give 0.", step, "5 mg [1]. ")
    text, done, verdict = await read(engine_with(), generator)
    assert (text, done.action, done.codes) == (SOUND, "block", ("aborted",))
    assert cause in verdict.reasons[0].message
    assert "sk-1" not in verdict.model_dump_json()
    assert generator.cleaned_up.is_set()


@pytest.mark.parametrize("limit", ["silence_seconds", "answer_seconds"])
async def test_a_time_limit_blocks_and_stops_the_generator(limit):
    generator = Generator("Give 0.", never())
    text, done, verdict = await read(engine_with(**{limit: 0.05}), generator)
    assert (text, done.codes) == ("", ("incomplete",))
    assert limit in verdict.reasons[0].message
    assert generator.cleaned_up.is_set()


async def test_a_judge_that_hangs_is_given_up_on():
    async with engine_with(ScriptedJudge(delay=3600), answer_seconds=0.05) as engine:
        verdict = await engine.check(Answer(text=SOUND))
    assert (verdict.action, verdict.score, verdict.released_text) == ("block", None, "")


@pytest.mark.parametrize(("chunk", "code"), [("word ", "too_large"), ("", "incomplete")])
async def test_an_endless_generator_that_never_waits_is_stopped(chunk, code):
    async def endless():
        while True:
            yield chunk

    engine = engine_with(text_characters=100, answer_seconds=600 if chunk else 0.05)
    assert (await read(engine, endless))[1].codes == (code,)


@pytest.mark.parametrize("error", [ValueError("clinical text"), asyncio.CancelledError()])
@pytest.mark.parametrize("method", ["script", "open_case"])
async def test_a_judge_that_breaks_fails_closed_and_is_not_quoted(method, error):
    def broken(_):
        raise error if method == "script" else ValueError("clinical text")

    setattr(judge := ScriptedJudge(), method, broken)
    text, done, verdict = await read(engine_with(judge), Generator(SOUND))
    assert (text, done.codes) == ("", ("judge_failed",))
    assert "clinical text" not in verdict.model_dump_json()


async def test_a_failing_alert_listener_does_not_cost_the_reader_the_done():
    _, done, _ = await read(engine_with(), Generator("CRITICAL [1]."), on_alert=lambda _: 1 / 0)
    assert "critical_claim" in done.codes


@pytest.mark.parametrize("mode", ["stream", "shadow"])
@pytest.mark.parametrize("how", ["closes", "is cancelled"])
async def test_a_reader_who_leaves_stops_the_generator_and_there_is_a_verdict(how, mode):
    generator, verdicts = Generator(SOUND, never()), []
    async with engine_with(mode=mode) as engine:
        stream = engine.stream(Preamble(), generator(), verdicts.append)
        await anext(stream)
        if how == "closes":
            await stream.aclose()
        else:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(stream), 0.01)
        await asyncio.wait_for(generator.cleaned_up.wait(), 20)
    assert "reader left" in verdicts[0].reasons[0].message


async def test_a_cancelled_check_cancels_its_judging():
    async with engine_with(ScriptedJudge(delay=3600)) as engine:
        before = asyncio.all_tasks()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(engine.check(Answer(text=SOUND)), 0.01)
        await asyncio.sleep(0)
        assert asyncio.all_tasks() <= before


async def test_closing_the_engine_ends_what_is_open_without_waiting_for_it():
    class StuckOnSlow(ScriptedJudge):
        async def judge(self, segment, context):
            return await never().wait() if "Slow" in segment.text else self.script(segment)

    async with asyncio.timeout(20), engine_with(StuckOnSlow()) as engine:
        checking = asyncio.create_task(engine.check(Answer(text="Slow.")))
        stream = engine.stream(Preamble(), Generator(SOUND, never())())
        await anext(stream)
    assert [event.codes async for event in stream] == [("aborted",)]
    assert (await checking).action == "block"


async def test_a_dropped_answer_emits_nothing_more():
    emitted = []
    async with engine_with() as engine:
        opened = engine.open(Preamble(), emitted.append)
        opened.feed(SOUND)
        opened.drop()
        opened.abandon("incomplete", "too late")
        await asyncio.sleep(0)
    assert emitted == []


@pytest.mark.parametrize(
    ("limits", "step", "code"),
    [
        ({"text_characters": 20}, "", "too_large"),
        ({"silence_seconds": 0.05}, "pause", "incomplete"),
        ({"answer_seconds": 0.05}, "pause", "incomplete"),
        ({}, None, "aborted"),
    ],
)
async def test_in_shadow_all_text_passes_whatever_stops_the_judging(limits, step, code):
    verdicts, judged = [], asyncio.Event()
    generator = Generator(SOUND, "Give 0.", judged if step == "pause" else step, "5 mg. ", "End.")
    async with asyncio.timeout(20), engine_with(mode="shadow", **limits) as engine:
        stream = engine.stream(
            Preamble(), generator(), lambda v: verdicts.append(v) or judged.set()
        )
        *segments, done = [event async for event in stream]
    assert f"{SOUND}Give 0.5 mg. End.".startswith(verdicts[0].released_text)
    assert "".join(event.text for event in segments) == f"{SOUND}Give 0.5 mg. End."
    assert (done.action, done.codes, verdicts[0].reasons[0].code) == ("pass", (), code)


async def test_in_shadow_the_reader_does_not_wait_for_the_judge():
    async with engine_with(ScriptedJudge(delay=3600), "shadow", answer_seconds=0.2) as engine:
        events = [event async for event in engine.stream(Preamble(), Generator("CRITICAL.")())]
        assert metric("open_answers") > 0
    assert [event.action for event in events] == ["pass", "pass"]


async def test_in_shadow_a_failed_generator_keeps_its_tail_and_is_told_of():
    text, done, _ = await read(engine_with(mode="shadow"), Generator("Give 0.", OSError()))
    assert (text, done.action, done.codes) == ("Give 0.", "pass", ("aborted",))


@pytest.mark.parametrize("counted", [True, False])
async def test_only_a_counted_answer_reaches_the_metrics(counted):
    def counts():
        critical = metric("critical_claims_total", mode="stream", released="false")
        return critical + metric("answers_total", mode="stream", action="block")

    engine = engine_with()
    before = counts()
    await read(engine, Generator("CRITICAL [1]."), counted=counted)
    assert counts() - before == 2 * counted


async def test_the_library_stops_the_generator_on_a_block(guard):
    generator = Generator("CRITICAL [1]. ", never())
    async with asyncio.timeout(20), guard:
        assert [event.action async for event in guard.stream(generator())] == ["block"]
    assert generator.cleaned_up.is_set()


async def test_with_on_verdict_the_library_reads_on_after_a_block(guard):
    go_on, verdicts = asyncio.Event(), []

    async def store(verdict):
        verdicts.append(verdict)

    async with guard:
        chunks = Generator("CRITICAL [1]. ", go_on, "RISKY [1].")()
        stream = guard.stream(chunks, id=7, metadata={"a": 1}, sources=["s"], on_verdict=store)
        assert (await anext(stream)).action == "block"
        await stream.aclose()
        go_on.set()
    (verdict,) = verdicts
    assert (verdict.id, verdict.metadata, len(verdict.segments)) == ("7", {"a": 1}, 2)


async def test_misuse_of_the_library_is_named(guard):
    with pytest.raises(GuardrailError, match="async with"):
        await guard.check(Answer(text="Text."))
    with pytest.raises(TypeError, match="async iterable of str, not list"):
        guard.stream(["Text."])
