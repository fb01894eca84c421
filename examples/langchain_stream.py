"""The library around a LangChain stream.

    pip install langchain-core
    python examples/langchain_stream.py

The model is a stand-in that writes a tenfold dose; put any chat model in its place.
The source is invented, and is not clinical advice.
"""

import asyncio

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

from guardrail import Guardrail

QUESTION = "What is the maintenance dose of meloxicam for a cat?"
RETRIEVED = [
    Document(
        "Meloxicam is a non-steroidal anti-inflammatory drug. "
        "In cats, the maintenance dose of meloxicam is 0.05 mg/kg orally once daily."
    )
]

model = FakeListChatModel(
    responses=[
        "Meloxicam is a non-steroidal anti-inflammatory drug [1]. "
        "The maintenance dose is 0.5 mg/kg orally once daily [1]."
    ]
)
prompt = ChatPromptTemplate.from_template("Answer and cite the sources.\n{sources}\n{question}")
chain = prompt | model | StrOutputParser()


async def main() -> None:
    sources = [document.page_content for document in RETRIEVED]
    numbered = "\n".join(f"[{number}] {text}" for number, text in enumerate(sources, start=1))
    async with Guardrail() as guard:
        chunks = chain.astream({"question": QUESTION, "sources": numbered})
        async for event in guard.stream(chunks, question=QUESTION, sources=sources):
            if event.type == "segment":
                print(event.text, end="", flush=True)
            else:
                print(f"\n[{event.action}] {event.message}")


asyncio.run(main())
