"""What goes in: an answer, with its question and its sources."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any
from uuid import uuid4

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

_SOURCE_TEXT_NAMES = ("text", "content", "page_content", "pageContent")
_SOURCE_NAMES = {"id", "title", "url", *_SOURCE_TEXT_NAMES}
_PAPER_NAMES = {"user_question", "synthesis_content"}
_MOST_IGNORED_FIELDS = 20


class Value(BaseModel):
    """An immutable value of the contract."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


Id = Annotated[str, Field(min_length=1, max_length=512), BeforeValidator(_number_as_text)]


def new_id() -> str:
    return uuid4().hex


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Source(Value):
    """A document that an answer may cite. Without an id, it is known by its place, from 1."""

    id: Id | None = None
    title: str = ""
    url: str = ""
    text: str = Field("", validation_alias=AliasChoices(*_SOURCE_TEXT_NAMES))

    @model_validator(mode="before")
    @classmethod
    def _read_bare_text(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"text": given}
        if isinstance(given, Mapping):
            return {name: value for name, value in given.items() if value not in (None, "")}
        return given


SourceLike = Source | str | Mapping[str, Any]


class Preamble(Value):
    """All that is known of an answer before its first character."""

    id: Id | None = None
    question: str = Field("", validation_alias=AliasChoices("question", "user_question"))
    sources: tuple[Source, ...] = ()
    metadata: dict[str, JsonValue] = {}
    ignored_fields: tuple[str, ...] = Field(
        (), description="Filled in on reading, so that `no_sources` can name a misspelt field."
    )

    @model_validator(mode="before")
    @classmethod
    def _note_ignored_fields(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields = _without_nulls(given)
        ignored = [name for name in fields if name not in {*cls.model_fields, *_PAPER_NAMES}]
        if isinstance(sources := fields.get("sources"), list | tuple):
            described = (source for source in sources if isinstance(source, Mapping))
            names = {name: None for source in described for name in source}
            ignored += [f"sources[].{name}" for name in names if name not in _SOURCE_NAMES]
        if ignored:
            fields["ignored_fields"] = [f"{name!s:.60}" for name in ignored[:_MOST_IGNORED_FIELDS]]
        return fields


class Answer(Preamble):
    """A whole answer. Only `text` is required."""

    text: str = Field(validation_alias=AliasChoices("text", "synthesis_content"))

    @model_validator(mode="before")
    @classmethod
    def _refuse_events(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("type") is not None:
            raise ValueError('an answer has no "type" (only events do); remove the field')
        return given

    @field_validator("text")
    @classmethod
    def _refuse_empty(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty; there is nothing to check")
        return text


def source_size(sources: Iterable[Source]) -> int:
    """The characters that count toward the limit on sources."""
    return sum(len(source.title) + len(source.url) + len(source.text) for source in sources)


def pool(sources: Iterable[Source]) -> dict[str, Source]:
    """Sources by id: those without one are numbered by place, those that share one are joined."""
    groups: dict[str, list[Source]] = {}
    for place, source in enumerate(sources, start=1):
        groups.setdefault(source.id or str(place), []).append(source)
    return {
        source_id: Source(
            id=source_id,
            title="; ".join(dict.fromkeys(part.title for part in parts if part.title)),
            url=next((part.url for part in parts if part.url), ""),
            text="\n\n".join(dict.fromkeys(part.text for part in parts if part.text)),
        )
        for source_id, parts in groups.items()
    }
