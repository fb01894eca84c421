"""Reads one record of the answers topic. Whatever the bytes, it gives an event or says why not."""

import codecs
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import ValidationError

from guardrail.answer import Answer
from guardrail.errors import explain
from guardrail.events import Delta, End, MoreSources, Start
from streams.kafka.dead_letter import DeadReason

_LONGEST_ID = 512
_MODELS: dict[str | None, type[Answer | Start | MoreSources | Delta | End]] = {
    None: Answer,
    "start": Start,
    "sources": MoreSources,
    "delta": Delta,
    "end": End,
}

# Nearly every record is a delta, and a model would cost more than all else that is done with it.
PlainDelta = tuple[str, int, str]  # id, seq, text


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: DeadReason
    cause: str
    id: str | None


def read_record(
    key: bytes | None, value: bytes | None
) -> PlainDelta | Answer | Start | MoreSources | End | Unreadable:
    """An `Answer` that is returned has an id."""
    if not value:
        return Unreadable("empty", "the record has no value", _as_id(key))
    try:
        fields: Any = orjson.loads(value.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        return Unreadable("not_json", f"not valid JSON in UTF-8 ({error})", _as_id(key))
    if not isinstance(fields, dict):
        return Unreadable("invalid", "must be one JSON object", _as_id(key))
    if fields.get("type") == "delta":
        delta: Any = fields.get("id"), fields.get("seq"), fields.get("text")
        id, seq, text = delta
        if (
            type(id) is type(text) is str
            and type(seq) is int
            and seq >= 0
            and 0 < len(id) <= _LONGEST_ID
        ):
            return id, seq, text
    return _validate(key, fields)


def _validate(
    key: bytes | None, fields: dict[str, Any]
) -> PlainDelta | Answer | Start | MoreSources | End | Unreadable:
    if fields.get("id") is None:
        fields["id"] = _as_id(key)
    kind, id = fields.get("type"), fields["id"]
    known_id = str(id)[:_LONGEST_ID] if type(id) in (str, int) else _as_id(key)
    if not isinstance(kind, str | None) or kind not in _MODELS:
        cause = '"type" must be start, sources, delta or end; a whole answer has none'
        return Unreadable("unknown_type", cause, known_id)
    if id is None:
        return Unreadable("no_id", 'there is no "id", and no key that could stand for it', None)
    try:
        event = _MODELS[kind].model_validate(fields)
    except ValidationError as error:
        return Unreadable("invalid", explain(error), known_id)
    return (event.id, event.seq, event.text) if isinstance(event, Delta) else event


def _as_id(key: bytes | None) -> str | None:
    try:
        return key.decode() if key and len(key) <= _LONGEST_ID else None
    except UnicodeDecodeError:
        return None
