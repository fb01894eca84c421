"""Fuzzes the reader of Kafka's input records, and all that must store what it accepts.

Run by `make fuzz`.
"""

import sys
from contextlib import suppress
from datetime import datetime
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["guardrail.answer", "streams.kafka.intake"]):
    from guardrail.answer import Preamble
    from guardrail.events import Delta
    from streams.kafka.dead_letter import DeadLetter, encode_dead_letter
    from streams.kafka.intake import Unreadable, read_record
    from streams.kafka.sequence import Sequence, SequenceError
    from tests.gate_run import run

LIMIT = 20_000
OPENINGS = [
    b'{"type":"start","id":"a","seq":0',
    b'{"type":"sources","id":"a","seq":1,"sources":[]',
    b'{"type":"delta","id":"a","seq":1,"text":"t"',
    b'{"type":"end","id":"a","seq":1',
    b'{"id":"a","text":"t"',
]
NAMES = """type id seq text question sources metadata deadline aborted partial continues title url
    content user_question synthesis_content ignored_fields other""".split()
SCALARS = [
    *b"null true false 0 1 -1 1.0 1.5 1e308 -0.0 18446744073709551615 18446744073709551616".split(),
    *b'"" "1" "start" "sources" "delta" "end" "\\u0000" "\\ud83d\\udc08" "a[1]." [] {}'.split(),
    *(b'"2026-01-01T00:00:00Z"', b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:59-23:59"'),
    *(b'"%s"' % (b"x" * size) for size in (512, 513)),
]


def json_value(choices, depth=0):
    """Valid JSON, since mutated bytes alone would seldom get past the parser."""
    kind = choices.ConsumeIntInRange(0, 5 if depth < 4 else 1)
    if kind <= 1:
        return choices.PickValueInList(SCALARS)
    if kind == 2:
        return b'"%s"' % choices.ConsumeBytes(choices.ConsumeIntInRange(0, 8))
    if kind == 3:
        levels = choices.ConsumeIntInRange(1, 300)
        return b"[" * levels + b"]" * levels
    if kind == 4:
        count = choices.ConsumeIntInRange(1, 3)
        return b"[%s]" % b",".join(json_value(choices, depth + 1) for _ in range(count))
    return b"{%s}" % json_fields(choices, depth + 1)


def json_fields(choices, depth=0):
    return b",".join(
        b'"%s":%s' % (choices.PickValueInList(NAMES).encode(), json_value(choices, depth))
        for _ in range(choices.ConsumeIntInRange(1, 3))
    )


def check_record(key, value):
    event = read_record(key, value)
    if isinstance(event, Unreadable):
        record = SimpleNamespace(topic="t", partition=0, offset=0, value=value)
        letter = encode_dead_letter(record, event.reason, event.cause, event.id, LIMIT)
        assert len(letter) <= LIMIT
        assert DeadLetter.model_validate_json(letter).cause
        return
    if isinstance(event, tuple):  # the quick way must accept only what the model would
        event = Delta(id=event[0], seq=event[1], text=event[2])
    assert event.id
    if isinstance(deadline := getattr(event, "deadline", None), datetime):
        deadline.timestamp()
    if hasattr(event, "seq"):
        with suppress(SequenceError):
            Sequence().is_new(event)
    if isinstance(event, Preamble):
        result = run(f"CRITICAL {getattr(event, 'text', '')}", preamble=event)
        for stored in (result.verdict, *result.alerts):
            assert type(stored).model_validate_json(stored.model_dump_json()) == stored


def try_input(data):
    choices = atheris.FuzzedDataProvider(data)
    key = choices.PickValueInList([None, b"", b"key", b"\xff", b"k" * 513])
    if choices.ConsumeIntInRange(0, 7) == 7:
        check_record(key, choices.ConsumeBytes(len(data)))
    else:
        check_record(key, b"%s,%s}" % (choices.PickValueInList(OPENINGS), json_fields(choices)))


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
