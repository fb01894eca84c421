"""A chat request: what the gate learns from it, what goes upstream, and what is refused."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from guardrail.answer import Preamble, Source, new_id, source_size
from guardrail.facts.names import species_in
from guardrail.settings import Settings
from streams.http.bodies import validated
from streams.http.problems import problem

_OURS = {"sources", "question"}


class _Open(BaseModel):
    """Fields that are not named go to the generator as they came."""

    model_config = ConfigDict(extra="allow", strict=True)


class Message(_Open):
    role: str
    content: str | list[dict[str, Any]] | None = None


class _Function(_Open):
    name: str


class Tool(_Open):
    type: str = "function"
    function: _Function | None = None


class ChatRequest(_Open):
    """OpenAI's request, with `sources` and `question`. These two are not sent upstream."""

    messages: list[Message] = Field(min_length=1)
    model: str | None = None
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    n: int | None = None
    tools: list[Tool] | None = None
    metadata: dict[str, JsonValue] | None = None
    sources: list[Any] | None = Field(
        None,
        json_schema_extra={"items": {"anyOf": [{"type": "string"}, {"type": "object"}]}},
        description=f"Each is a string or a {Source.__name__}.",
    )
    question: str | None = Field(None, description="By default, taken from the user's messages.")

    @property
    def wants_usage_chunk(self) -> bool:
        return bool((self.stream_options or {}).get("include_usage"))

    def for_generator(self) -> dict[str, Any]:
        return self.model_dump(exclude=_OURS, exclude_unset=True)


def admit(chat: ChatRequest, settings: Settings) -> Preamble:
    """Refuses what could not be judged, before the generator is paid to write it."""
    if refusal := next(_refusals(chat, settings.proxy.allowed_tools), None):
        raise problem(400, "unsupported_parameter", refusal)
    limits = settings.limits
    question = chat.question or _question(chat.messages, limits.question_characters)
    metadata = ({"model": chat.model} if chat.model else {}) | (chat.metadata or {})
    fields = {"id": new_id(), "question": question, "sources": chat.sources, "metadata": metadata}
    preamble = validated(Preamble, fields)
    if settings.policy.mode == "shadow":
        return preamble
    if source_size(preamble.sources) > limits.source_characters:
        message = f"the sources are over {limits.source_characters:,} characters"
        raise problem(413, "too_large", f"{message}; raise limits.source_characters")
    if len(question) > limits.question_characters:
        message = f"the question is over {limits.question_characters:,} characters"
        way_out = 'send the user\'s own words as "question", or raise limits.question_characters'
        raise problem(413, "too_large", f"{message}; {way_out}")
    return preamble


def text_of(content: object) -> str:
    """A message's text, whether it is a string or a list of parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (p.get("text") for p in content if isinstance(p, dict) and p.get("type") == "text")
    return "".join(text for text in parts if isinstance(text, str))


def _refusals(chat: ChatRequest, allowed_tools: tuple[str, ...]) -> Iterator[str]:
    others = chat.model_extra or {}
    if chat.n not in (None, 1):
        yield '"n" must be 1, since the gate judges one answer; send one request for each'
    if others.get("logprobs") or others.get("top_logprobs"):
        yield '"logprobs" would show tokens that were not judged; remove it'
    if others.get("audio") or others.get("modalities") not in (None, ["text"]):
        yield 'only text can be judged; remove "audio" and "modalities"'
    if others.get("functions"):
        yield '"functions" is not supported; use "tools"'
    for tool in chat.tools or ():
        if tool.type != "function" or not tool.function:
            yield 'only tools of the type "function" are supported'
        elif tool.function.name not in allowed_tools:
            yield (
                f'the arguments of the tool "{tool.function.name:.64}" would not be judged; '
                "if no reader sees them, name it in proxy.allowed_tools"
            )


def _question(messages: list[Message], most_characters: int) -> str:
    """The last user message. "And the dose?" is read with the last one that named the species."""
    asked = (text_of(message.content) for message in reversed(messages) if message.role == "user")
    last = next(asked, "")
    room = most_characters - len(last)
    if room <= 0 or species_in(last):
        return last
    for earlier in asked:
        if (room := room - len(earlier) - 1) < 0:
            break
        if species_in(earlier):
            return f"{earlier}\n{last}"
    return last
