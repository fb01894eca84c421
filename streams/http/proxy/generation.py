"""Reads the generator's reply: text for the gate, and the little else that may pass."""

import asyncio
import codecs
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from pydantic import BaseModel, ValidationError

from guardrail.settings import Settings
from streams.http.problems import Problem, problem
from streams.http.proxy.chat_request import text_of
from streams.http.proxy.generator import error_in

# Any other reason, or none, means that the text broke off.
_WHOLE = {"length": "length", "tool_calls": "tool_calls"} | dict.fromkeys(
    ("stop", "stop_sequence", "eos", "eos_token", "end_turn"), "stop"
)


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Delta(BaseModel):
    content: Any = None
    refusal: Any = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    index: int = 0
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(BaseModel):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class Generation:
    """The attributes fill in as the text is read."""

    def __init__(self, chunks: AsyncIterator[object], settings: Settings) -> None:
        self.model: str | None = None
        self.usage: dict[str, Any] | None = None
        self.finish_reason: str | None = None
        self.failure: Problem | None = None
        self._settings = settings
        self._calls: dict[int, tuple[str, list[str], list[str]]] = {}
        self._opening: list[str] = []
        self._pieces = self._read(chunks)

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return [
            {
                "id": id,
                "type": "function",
                "function": {"name": "".join(name), "arguments": "".join(arguments)},
            }
            for id, name, arguments in self._calls.values()
        ]

    async def has_answer(self) -> bool:
        """Waits for the first word. A turn of tool calls alone has nothing for the gate."""
        seconds = self._settings.limits.answer_seconds
        try:
            async with asyncio.timeout(seconds):
                async for piece in self._pieces:
                    self._opening.append(piece)
                    if piece.strip():
                        return True
        except TimeoutError:
            message = f"the generator wrote no text in {seconds:g} s; raise limits.answer_seconds"
            raise problem(504, "generator_timeout", message) from None
        return not self._calls

    async def text(self) -> AsyncGenerator[str, None]:
        """After `has_answer`. An empty piece tells the gate that the generator is alive."""
        yield "".join(self._opening)
        try:
            async for piece in self._pieces:
                yield piece
        except Problem as failure:
            self.failure = failure
            raise

    async def _read(self, chunks: AsyncIterator[object]) -> AsyncGenerator[str, None]:
        # JSON can split a character too, between the two halves of a surrogate pair.
        pairs = codecs.getincrementaldecoder("utf-16-le")(errors="replace")
        try:
            async for chunk in chunks:
                yield pairs.decode(self._take(chunk).encode("utf-16-le", "surrogatepass"))
        except Problem as failure:
            if not (self.finish_reason and failure.body.error.code == "generator_unreachable"):
                raise
        if not self.finish_reason:
            raise problem(502, "generator_broke_off", "the generator did not finish its answer")
        allowed = self._settings.proxy.allowed_tools
        if any(call["function"]["name"] not in allowed for call in self.tool_calls):
            message = "the generator called a tool that is not in proxy.allowed_tools"
            raise problem(502, "tool_not_allowed", message)

    def _take(self, given: object) -> str:
        try:
            chunk = _Chunk.model_validate(given)
        except ValidationError:
            message = "the generator's reply is not a chat completion; check proxy.base_url"
            raise problem(502, "generator_unreadable", message) from None
        if chunk.error:
            raise Problem(502, error_in(given))
        self.model, self.usage = chunk.model or self.model, chunk.usage or self.usage
        choice = next((choice for choice in chunk.choices or () if choice.index == 0), _Choice())
        if choice.finish_reason:
            self.finish_reason = _WHOLE.get(choice.finish_reason)
        elif choice.message and not choice.delta:
            self.finish_reason = "stop"  # a reply that came in one piece is whole
        delta = choice.delta or choice.message or _Delta()
        for place, call in enumerate(delta.tool_calls or ()):
            index = place if call.index is None else call.index
            _, name, arguments = self._calls.setdefault(index, (call.id or "", [], []))
            name.append(call.function.name or "")
            arguments.append(call.function.arguments or "")
        return text_of(delta.content) + text_of(delta.refusal)
