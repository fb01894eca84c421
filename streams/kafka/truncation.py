"""Makes a verdict or an alert fit one message. One that did not would fail on every replay."""

from collections.abc import Iterator
from typing import Any

import orjson
from pydantic_core import PydanticSerializationError

from guardrail.verdict import Alert, Verdict

_KEPT_CHARACTERS = 500


def encode_within(value: Verdict | Alert, limit: int) -> bytes:
    """Drops evidence, then explanations, then text, until the JSON has at most `limit` bytes."""
    try:
        encoded = value.__pydantic_serializer__.to_json(value)
    except PydanticSerializationError:  # metadata nested just too deeply to be written again
        return encode_within(value.model_copy(update={"metadata": {}, "truncated": True}), limit)
    if len(encoded) > limit:
        fields = value.model_dump(mode="json") | {"truncated": True}
        for _ in _shed_verdict(fields) if isinstance(value, Verdict) else _shed_alert(fields):
            if len(encoded := _dumps(fields)) <= limit:
                break
    return encoded


def _dumps(fields: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(fields)
    except orjson.JSONEncodeError:  # metadata with a number past 64 bits, or deeply nested
        return orjson.dumps(fields | {"metadata": {}})


def _shed_verdict(verdict: dict[str, Any]) -> Iterator[None]:
    segments = verdict["segments"]
    claims = [claim for segment in segments for claim in segment["claims"]]
    citations = [citation for segment in segments for citation in segment["citations"]]
    _set(claims, evidence=[])
    yield
    _set(claims, explanation="")
    yield
    _set(citations, excerpt=None)
    _set(claims + segments, text="")
    yield
    first_of_each_code = {reason["code"]: reason for reason in reversed(verdict["reasons"])}
    reasons = [
        r | {"message": r["message"][:_KEPT_CHARACTERS]} for r in first_of_each_code.values()
    ]
    verdict.update(segments=[], reasons=reasons[::-1])
    yield
    # What the reader got is the last text to go.
    verdict.update(question=verdict["question"][:_KEPT_CHARACTERS], metadata={})
    yield
    verdict.update(released_text="", policy={})
    yield


def _shed_alert(alert: dict[str, Any]) -> Iterator[None]:
    alert.update(evidence=[])
    yield
    alert.update(explanation="")
    yield
    alert.update({name: alert[name][:_KEPT_CHARACTERS] for name in ("question", "claim")})
    yield
    alert.update(metadata={})
    yield


def _set(parts: list[dict[str, Any]], **fields: object) -> None:
    for part in parts:
        part.update(fields)
