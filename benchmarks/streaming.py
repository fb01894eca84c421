"""How long the reader waits, beside NeMo Guardrails and beside the paper's sequential way.

All sides get the same tokens at the same times, and call the same scripted LLM over HTTP.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from statistics import median
from typing import Any

from benchmarks import invented
from benchmarks.rows import Row
from guardrail import Answer, Guardrail, Settings
from tests.fixtures.llm_server import MODEL, ScriptedLlm

PEERS = ["nemoguardrails==0.24.1"]

TOKENS_A_SECOND = 50
CHARACTERS_A_TOKEN = 4
CALL_SECONDS = 0.5
REPEATS = 3
# Segments and citation form, as in the median answer of ExpertQA and of the VetScore data set.
SHAPES = {"5 segments, [1] citations": (5, False), "29 segments, quotes": (29, True)}


class Generator:
    """Keeps its own clock, as a remote model does: a slow consumer does not delay its tokens."""

    def __init__(self, text: str) -> None:
        starts = range(0, len(text), CHARACTERS_A_TOKEN)
        self._tokens = [text[start : start + CHARACTERS_A_TOKEN] for start in starts]
        self.began = time.monotonic()
        self.ends = self.began + len(self._tokens) / TOKENS_A_SECOND

    async def tokens(self) -> AsyncIterator[str]:
        for count, token in enumerate(self._tokens, start=1):
            await asyncio.sleep(self.began + count / TOKENS_A_SECOND - time.monotonic())
            yield token


async def through_the_gate(guard: Guardrail, answer: Answer) -> tuple[float, float]:
    """Seconds to the first text, and from the last token to `done`."""
    generator = Generator(answer.text)
    stream = guard.stream(generator.tokens(), question=answer.question, sources=answer.sources)
    *texts, (done_at, done) = [(time.monotonic(), event) async for event in stream]
    assert done.action == "pass", done
    assert "".join(event.text for _, event in texts) == answer.text
    return texts[0][0] - generator.began, done_at - generator.ends


async def through_nemo(rails: Any, answer: Answer) -> float:
    generator = Generator(answer.text)
    messages = [
        {"role": "context", "content": {"relevant_chunks": answer.sources[0].text}},
        {"role": "user", "content": answer.question},
    ]
    stream = rails.stream_async(messages=messages, generator=generator.tokens())
    first = await anext(stream)
    seconds = time.monotonic() - generator.began
    await stream.aclose()
    assert answer.text.startswith(first), first
    return seconds


async def one_call_after_another(settings: Settings, answer: Answer) -> float:
    async with Guardrail(settings) as guard:
        began = time.monotonic()
        assert (await guard.check(answer)).action == "pass"
        return time.monotonic() - began


def nemo_rails(server: ScriptedLlm) -> Any:
    os.environ["NEMO_GUARDRAILS_NO_USAGE_STATS"] = "1"  # or it reports to its maker
    from nemoguardrails import LLMRails, RailsConfig

    parameters = {"base_url": server.base_url, "api_key": server.key}
    prompt = "Evidence: {{ evidence }}\nText: {{ response }}\nIs the text supported? yes or no:"
    streaming = {"enabled": True, "stream_first": False}
    config = {
        "models": [{"type": "main", "engine": "openai", "model": MODEL, "parameters": parameters}],
        "rails": {"output": {"flows": ["self check facts"], "streaming": streaming}},
        "prompts": [{"task": "self_check_facts", "content": prompt}],
    }
    return LLMRails(RailsConfig.from_content(config=config))


async def _repeated(
    trial: Callable[[Answer], Awaitable[Any]], shape: tuple[int, bool]
) -> list[Any]:
    """Trials mostly sleep, so they overlap. They start apart, so that their calls do not bunch."""

    async def later(number: int) -> Any:
        await asyncio.sleep(0.37 * number)
        return await trial(invented.answer(*shape, first=30 * number))

    return await asyncio.gather(*map(later, range(REPEATS)))


async def _rows(
    name: str, shape: tuple[int, bool], ours: ScriptedLlm, its: ScriptedLlm
) -> list[Row]:
    rails, warm_up = nemo_rails(its), invented.answer(1, quoted=False)
    await through_nemo(rails, warm_up)
    its.calls.clear()
    nemo = await _repeated(lambda answer: through_nemo(rails, answer), shape)
    assert len(its.calls) == REPEATS, "the rail must have checked each first chunk, once"
    serial = Settings(**ours.settings(cache_entries=0, max_in_flight=1, segment_seconds=600))
    async with Guardrail(Settings(**ours.settings(cache_entries=0))) as guard:
        await through_the_gate(guard, warm_up)
        gated, paper = await asyncio.gather(
            _repeated(lambda answer: through_the_gate(guard, answer), shape),
            _repeated(lambda answer: one_call_after_another(serial, answer), shape),
        )
    first, whole = map(median, zip(*gated, strict=True))
    return [
        Row(
            f"first checked text: {name}",
            "NeMo Guardrails",
            first,
            median(nemo),
            "s",
            "at most 0.5",
        ),
        Row(f"whole answer: {name}", "the paper's way", whole, median(paper), "s", "at most 0.1"),
    ]


def measure() -> list[Row]:
    with (
        ScriptedLlm(CALL_SECONDS) as ours,
        ScriptedLlm(CALL_SECONDS, lambda _: "yes") as its,
        asyncio.Runner() as runner,
    ):
        measured = [runner.run(_rows(*case, ours, its)) for case in SHAPES.items()]
    return [row for rows in measured for row in rows]
