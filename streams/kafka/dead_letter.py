"""What the worker writes about input that it cannot use."""

import base64
import hashlib
from typing import Literal

from aiokafka import ConsumerRecord
from pydantic import Field

from guardrail.answer import Value

DeadReason = Literal[
    "empty", "not_json", "unknown_type", "invalid", "no_id", "no_start", "reused_id", "internal"
]
_LONGEST_CAUSE = 1000
_OWN_FIELDS_BYTES = 10_000


class DeadLetter(Value):
    """A record that could not be used. It holds text that nobody has judged."""

    version: int = 1
    key: str = Field(description="The same when the dead letter repeats.")
    reason: str = Field(description="As in `guardrail_dead_letters_total{reason}`.")
    cause: str
    id: str | None = Field(description="The answer's id, where it could be read.")
    topic: str
    partition: int
    offset: int
    value: str | None = Field(description="The record's value. Null for a tombstone.")
    encoding: Literal["utf-8", "base64"] = "utf-8"
    truncated: bool = False


def encode_dead_letter(
    record: ConsumerRecord, reason: DeadReason, cause: str, answer_id: str | None, limit: int
) -> bytes:
    # A replay may begin at another of the events that have no start.
    place = answer_id if reason == "no_start" else record.offset
    identity = f"{record.topic}\0{record.partition}\0{reason}\0{place}"
    value, encoding = record.value, "utf-8"
    try:
        value = None if value is None else value.decode()
    except UnicodeDecodeError:
        value, encoding = base64.b64encode(value).decode(), "base64"
    letter = DeadLetter(
        key=hashlib.sha256(identity.encode()).hexdigest()[:32],
        reason=reason,
        cause=cause[:_LONGEST_CAUSE],
        id=answer_id,
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        value=value,
        encoding=encoding,
    )
    if len(encoded := letter.model_dump_json().encode()) <= limit:
        return encoded
    # A character takes up to six bytes, and base64 is cut at a multiple of four.
    kept = max(0, limit - _OWN_FIELDS_BYTES) // 24 * 4
    shorter = letter.model_copy(update={"value": (value or "")[:kept], "truncated": True})
    return shorter.model_dump_json().encode()
