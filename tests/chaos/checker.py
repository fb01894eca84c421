"""Reads the topics after a run, and names every broken promise.

It shares no code with the worker or the client. Its reader follows the documented rule and no
more: drop a repeated `index`, and the first `done` or verdict wins.
"""

import json
import re
from collections import defaultdict

from tests.chaos.load import UNREADABLE

_CLAIM = re.compile(r"c\d+x\d+")
_BLOCKED_AS = {"drop": "incomplete", "abandon": "incomplete", "conflict": "conflict"}


def by_id(records):
    values = defaultdict(list)
    for record in records:
        values[record.key.decode()].append(json.loads(record.value))
    return values


def check(all_sent, gated, verdicts, dead_letters, journal):
    """Yields (promise, id). `journal` is the text that some judge found fit to leave."""
    gated, verdicts, dead_letters = by_id(gated), by_id(verdicts), by_id(dead_letters)
    judged = set(_CLAIM.findall(journal))
    for sent in all_sent:
        if sent.kind in (*UNREADABLE, "reuse") and not dead_letters[sent.id]:
            yield "no dead letter", sent.id
        if sent.kind not in UNREADABLE:
            verdict = next(iter(verdicts[sent.id]), None)
            for broken in _check_answer(sent, gated[sent.id], verdict, judged):
                yield broken, sent.id
        if sent.is_live and dead_letters[sent.id]:
            yield "a dead letter for sound input", sent.id


def _check_answer(sent, events, verdict, judged):
    segments, done = _as_read(events)
    text = "".join(segment["text"] for segment in segments)
    if not sent.text.startswith(text):
        yield "reordered or doubled text"
    if not set(_CLAIM.findall("".join(event.get("text", "") for event in events))) <= judged:
        yield "unjudged text"
    if not verdict:
        yield "no verdict"
    if not done:
        yield "no done"
    if not (verdict and done):
        return
    codes = {reason["code"] for reason in verdict["reasons"]}
    if verdict["released_text"] != text:
        yield "released_text is not what the reader got"
    if verdict["action"] != done["action"]:
        yield "the verdict is not what the reader was told"
    if done["action"] != "block" and text != sent.text:
        yield "text is missing from an answer that passed"
    if sent.kind in _BLOCKED_AS and (
        _BLOCKED_AS[sent.kind] not in codes or done["action"] != "block"
    ):
        yield "a broken answer was not blocked"
    if sent.kind in ("clean", "whole", "repeat", "reuse", "wordy") and codes - {"judge_failed"}:
        yield "a sound answer was blocked"
    if sent.is_live and [event.model_dump(mode="json") for _, event in sent.heard] != [
        *segments,
        done,
    ]:
        yield "the live reader got something else"


def _as_read(events):
    segments = {}
    for event in events:
        if event["type"] == "done":
            return list(segments.values()), event
        segments.setdefault(event["index"], event)
    return list(segments.values()), None
