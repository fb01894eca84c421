import asyncio

import pytest

from guardrail import Answer, Guardrail, Settings
from tests.fixtures.llm_server import error

SOURCES = ["Rest helps a lame dog. Walks should be short."]
OPENING = 'Walks should be short [1].\n\n- Rest helps a lame dog ["Rest helps'


async def stream_and_check(server, rest, opening=OPENING):
    """The generator waits inside the quote until the decomposer has been asked about it."""

    def asked():
        return [c for c in server.calls_to("decompose") if "Rest" in c.data["sentences"][0]]

    async def chunks():
        yield opening
        while not asked():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        yield rest

    verdicts = []
    settings = Settings(**server.settings(cache_entries=0, attempts=1))
    async with asyncio.timeout(30), Guardrail(settings) as guard:
        async for _ in guard.stream(chunks(), sources=SOURCES, on_verdict=verdicts.append):
            pass
        calls = len(asked())
        whole = await guard.check(Answer(text=opening + rest, sources=SOURCES))
    assert verdicts[0].segments == whole.segments
    return calls, whole


async def test_a_sentence_is_decomposed_once_while_its_quote_is_written(llm_server):
    calls, verdict = await stream_and_check(llm_server, ' a lame dog"](1). ')
    assert (calls, verdict.action) == (1, "pass")


@pytest.mark.parametrize("rest", [' a lame dog"](1) unless it is old.', " and 500 mg of it"])
async def test_a_wrong_guess_changes_no_verdict(llm_server, rest):
    calls, _ = await stream_and_check(llm_server, rest)
    assert calls == 2


async def test_a_guess_that_fails_is_asked_again(llm_server):
    llm_server.on("decompose", lambda _: error(500), times=1)
    calls, verdict = await stream_and_check(llm_server, '"](1).', 'Rest helps ["Rest helps')
    assert (calls, verdict.action) == (2, "pass")
