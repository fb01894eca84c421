"""A RAG service that streams its answers through the Kafka workers.

    make kafka & guardrail worker &
    OPENAI_API_KEY=... MODEL=... uvicorn --app-dir examples rag_service:app
    curl -N 'localhost:8000/ask?question=Meloxicam+for+a+cat'

The formulary is invented, and is not clinical advice.
"""

import os
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI

from streams import GateClient

FORMULARY = {
    "meloxicam": "In cats, the maintenance dose of meloxicam is 0.05 mg/kg orally once daily.",
    "carprofen": "In dogs, the dose of carprofen is 4.4 mg/kg orally once daily.",
}

gate, llm = GateClient("localhost:9092"), AsyncOpenAI()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with gate, llm:  # one client serves every request
        yield


app = FastAPI(lifespan=lifespan)


def retrieve(question: str) -> list[str]:
    words = re.findall(r"\w+", question.lower())
    return [text for drug, text in FORMULARY.items() if drug in words]


async def generate(question: str, sources: list[str]) -> AsyncIterator[str]:
    numbered = "\n".join(f"[{number}] {text}" for number, text in enumerate(sources, start=1))
    stream = await llm.chat.completions.create(
        model=os.environ["MODEL"],
        messages=[
            {"role": "system", "content": f"Answer from these sources, and cite them.\n{numbered}"},
            {"role": "user", "content": question},
        ],
        stream=True,
    )
    async with stream:
        async for chunk in stream:
            for choice in chunk.choices:
                yield choice.delta.content or ""


@app.get("/ask")
async def ask(question: str) -> StreamingResponse:
    sources = retrieve(question)
    events = gate.stream(generate(question, sources), question=question, sources=sources)

    async def to_reader() -> AsyncIterator[str]:
        async with aclosing(events):
            async for event in events:  # they never hold withheld text
                yield f"data: {event.model_dump_json()}\n\n"

    return StreamingResponse(to_reader(), media_type="text/event-stream")
