"""The official client, through the proxy, to a real llama.cpp server."""

import openai
import pytest

from tests.scripted_judge import ScriptedJudge, judge_by_words

ASKED = {"messages": [{"role": "user", "content": "Is a cat a mammal?"}], "temperature": 0}


def writing(text):
    """A grammar makes the model's words known in advance; its tokens and chunks are its own."""
    return {"grammar": f'root ::= "{text}"', "sources": ["A cat is a mammal."]}


@pytest.fixture
async def served(serve, llama):
    proxy = {"base_url": llama.base_url, "api_key": llama.api_key}
    return await serve(ScriptedJudge(judge_by_words), proxy=proxy)


async def test_free_text_arrives_as_it_was_judged_with_its_usage(served, llama):
    assert llama.model in [model.id async for model in served.openai.models.list()]
    stream = await served.openai.chat.completions.create(
        **ASKED,
        model=llama.model,
        max_tokens=6,
        stream=True,
        stream_options={"include_usage": True},
    )
    *chunks, last = [chunk async for chunk in stream]
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert text.strip()
    assert text == (await served.verdict()).released_text
    assert last.usage.completion_tokens > 0
    reply = await served.openai.chat.completions.create(
        **ASKED, model=llama.model, extra_body=writing("5 µg")
    )
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("5 µg", "stop")


async def test_a_block_stops_the_real_generator(served, llama):
    stream = await served.openai.chat.completions.create(
        **ASKED,
        model=llama.model,
        stream=True,
        extra_body=writing("Yes.\\n\\nCRITICAL.\\n\\n" + "And so on. " * 50),
    )
    choices = [chunk.choices[0] async for chunk in stream]
    assert "".join(choice.delta.content or "" for choice in choices).strip() == "Yes."
    assert choices[-1].finish_reason == "content_filter"
    assert (await served.verdict()).partial


async def test_its_refusal_of_a_wrong_key_passes_through(serve, llama):
    served = await serve(proxy={"base_url": llama.base_url})
    with pytest.raises(openai.AuthenticationError):
        await served.openai.chat.completions.create(**ASKED, model=llama.model)
