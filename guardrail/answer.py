"""What goes in: an answer, with its question and its sources."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any
from uuid import uuid4

from pydantic import (
    AfterValidator,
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
_DEEPEST_METADATA = 32


class Value(BaseModel):
    """An immutable value of the contract."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def _number_as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def _storable_text(text: str) -> str:
    """Refused at the door: later, it would be the verdict that could not be stored."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"holds half a surrogate pair, at character {error.start}") from None
    return text


def _storable_metadata(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    level: list[JsonValue] = [metadata]
    for _ in range(_DEEPEST_METADATA + 1):
        inner: list[JsonValue] = []
        for value in level:
            if isinstance(value, str):
                _storable_text(value)
            elif isinstance(value, dict):
                inner += [*value, *value.values()]
            elif isinstance(value, list):
                inner += value
        if not (level := inner):
            return metadata
    raise ValueError(f"is nested more than {_DEEPEST_METADATA} deep; flatten it")


_IdText = Annotated[str, Field(min_length=1, max_length=512)]
Id = Annotated[_IdText, BeforeValidator(_number_as_text, json_schema_input_type=_IdText | float)]
_Text = Annotated[str, AfterValidator(_storable_text)]


def new_id() -> str:
    return uuid4().hex


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Source(Value):
    """A document that an answer may cite. Without an id, it is known by its place, from 1."""

    id: Id | None = None
    title: _Text = ""
    url: _Text = ""
    text: _Text = Field("", validation_alias=AliasChoices(*_SOURCE_TEXT_NAMES))

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: value for name, value in given.items() if value not in (None, "")}
        return given


def _read_bare_text(given: object) -> object:
    return {"text": given} if isinstance(given, str) else given


SourceLike = Source | str | Mapping[str, Any]
Sources = tuple[
    Annotated[Source, BeforeValidator(_read_bare_text, json_schema_input_type=Source | str)], ...
]


class Preamble(Value):
    """All that is known of an answer before its first character."""

    id: Id | None = None
    question: _Text = Field("", validation_alias=AliasChoices("question", "user_question"))
    sources: Sources = ()
    metadata: Annotated[dict[str, JsonValue], AfterValidator(_storable_metadata)] = {}
    ignored_fields: tuple[Annotated[str, Field(max_length=60)], ...] = Field(
        (),
        max_length=_MOST_IGNORED_FIELDS,
        description="Filled in on reading, so that `no_sources` can name a misspelt field.",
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

    text: _Text = Field(validation_alias=AliasChoices("text", "synthesis_content"))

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
