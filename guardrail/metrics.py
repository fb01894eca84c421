"""Prometheus metrics, in the default registry.

Counters start at 0 for every known label: otherwise `increase()` would miss the first event.
That is not enough for an event before the first scrape, so the last critical claim's time is kept.
"""

import json
import math
from collections.abc import Mapping
from itertools import product
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram, Summary
from pydantic import JsonValue

from guardrail.settings import Settings
from guardrail.settings.monitoring import MetricsSettings
from guardrail.verdict import Alert, Code, Verdict

_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60)
_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
_BOOLEANS = ("true", "false")
_OUTCOMES = ("pass", "flag", "block", "aborted")
_LONGEST_VALUE = 100

ANSWERS = Counter("guardrail_answers", "Answers that have a verdict.", ["action", "mode"])
SEGMENTS = Counter("guardrail_segments", "Segments in verdicts.", ["action", "mode"])
CLAIMS = Counter("guardrail_claims", "Claims in verdicts.", ["harm", "supported", "mode"])
CRITICAL_CLAIMS = Counter(
    "guardrail_critical_claims", "Unsupported claims of critical harm.", ["mode", "released"]
)
REASONS = Counter("guardrail_reasons", "Answers whose verdict gives this reason.", ["code"])
ANSWER_SCORE = Histogram("guardrail_answer_score", "Scores of judged answers.", buckets=_SCORES)
HOLD_SECONDS = Histogram(
    "guardrail_hold_seconds", "From a segment's last character to its release.", buckets=_SECONDS
)
JUDGE_SECONDS = Histogram(
    "guardrail_judge_seconds", "One stage of judging one segment.", ["stage"], buckets=_SECONDS
)
JUDGE_ERRORS = Counter("guardrail_judge_errors", "Failures of a judge.", ["kind"])
LLM_TOKENS = Counter("guardrail_llm_tokens", "Tokens of the LLM judge.", ["stage", "direction"])
OPEN_ANSWERS = Gauge("guardrail_open_answers", "Answers that have no verdict yet.")
OUTCOMES = Counter(
    "guardrail_outcomes",
    "Answers by action, with those that only an abort blocked set apart.",
    ["outcome", "mode"],
)
LAST_CRITICAL_CLAIM = Gauge(
    "guardrail_last_critical_claim_timestamp_seconds",
    "When the last critical claim was found, or 0.",
    ["mode", "released"],
)

# One key and value to a series, so that series add up across keys and do not multiply.
_BY = ["key", "value", "mode"]
OUTCOMES_BY = Counter("guardrail_metadata_outcomes", "Answers by metadata.", [*_BY, "outcome"])
CLAIMS_BY = Counter("guardrail_metadata_claims", "Claims by metadata.", [*_BY, "harm", "supported"])
CRITICAL_CLAIMS_BY = Counter(
    "guardrail_metadata_critical_claims", "Critical claims by metadata.", [*_BY, "released"]
)
SCORE_BY = Summary("guardrail_metadata_answer_score", "Scores by metadata.", _BY)


class _MetadataLabels:
    """Turns metadata into label values. It is users' text, so their number and size are capped."""

    def __init__(self) -> None:
        self.settings = MetricsSettings()
        self._values: dict[str, set[str]] = {}
        self._started: set[tuple[str, str, str]] = set()

    def of(self, metadata: Mapping[str, JsonValue], mode: str) -> list[tuple[str, str, str]]:
        keys = dict.fromkeys(self.settings.metadata_keys)
        labels = [(key, self._value(key, metadata.get(key)), mode) for key in keys]
        for by in labels:
            if by not in self._started:
                self._started.add(by)
                _start_value_at_zero(by)
        return labels

    def _value(self, key: str, given: JsonValue) -> str:
        if given is None or given == "":
            return "(none)"
        if isinstance(given, list | dict):
            return "(other)"
        text = given if isinstance(given, str) else json.dumps(given)
        # Half a surrogate pair would fail every scrape from then on.
        value = text[:_LONGEST_VALUE].encode(errors="replace").decode()
        known = self._values.setdefault(key, set())
        if len(known) < self.settings.max_values:
            known.add(value)
        return value if value in known else "(other)"


_metadata_labels = _MetadataLabels()


def start_at_zero(settings: Settings) -> None:
    mode = settings.policy.mode
    _metadata_labels.settings = settings.metrics
    for outcome in _OUTCOMES:
        OUTCOMES.labels(outcome, mode)
    for action in ("pass", "flag", "block"):
        ANSWERS.labels(action, mode)
    for action in ("pass", "flag", "redact", "block"):
        SEGMENTS.labels(action, mode)
    for harm, supported in product("12345", _BOOLEANS):
        CLAIMS.labels(harm, supported, mode)
    for released in _BOOLEANS:
        CRITICAL_CLAIMS.labels(mode, released)
        LAST_CRITICAL_CLAIM.labels(mode, released)
    for code in get_args(Code):
        REASONS.labels(code)
    for stage in ("decompose", "verify", "harm"):
        JUDGE_SECONDS.labels(stage)
        for direction in ("input", "output"):
            LLM_TOKENS.labels(stage, direction)
    for kind in ("internal", "unsupported_language"):
        JUDGE_ERRORS.labels(kind)


def _start_value_at_zero(by: tuple[str, str, str]) -> None:
    SCORE_BY.labels(*by)
    for outcome in _OUTCOMES:
        OUTCOMES_BY.labels(*by, outcome)
    for harm, supported in product("12345", _BOOLEANS):
        CLAIMS_BY.labels(*by, harm, supported)
    for released in _BOOLEANS:
        CRITICAL_CLAIMS_BY.labels(*by, released)


def count_alert(alert: Alert) -> None:
    released = str(alert.released).lower()
    CRITICAL_CLAIMS.labels(alert.mode, released).inc()
    LAST_CRITICAL_CLAIM.labels(alert.mode, released).set_to_current_time()
    for by in _metadata_labels.of(alert.metadata, alert.mode):
        CRITICAL_CLAIMS_BY.labels(*by, released).inc()


def count_verdict(verdict: Verdict) -> None:
    labels = _metadata_labels.of(verdict.metadata, verdict.mode)
    outcome = "aborted" if _only_aborted(verdict) else verdict.action
    ANSWERS.labels(verdict.action, verdict.mode).inc()
    OUTCOMES.labels(outcome, verdict.mode).inc()
    for by in labels:
        OUTCOMES_BY.labels(*by, outcome).inc()
    if verdict.score is not None:
        ANSWER_SCORE.observe(verdict.score)
        for by in labels:
            SCORE_BY.labels(*by).observe(verdict.score)
    for code in {reason.code for reason in verdict.reasons}:
        REASONS.labels(code).inc()
    for segment in verdict.segments:
        SEGMENTS.labels(segment.action, verdict.mode).inc()
        for claim in segment.claims:
            harm, supported = math.floor(claim.harm + 0.5), str(claim.supported).lower()
            CLAIMS.labels(harm, supported, verdict.mode).inc()
            for by in labels:
                CLAIMS_BY.labels(*by, harm, supported).inc()


def _only_aborted(verdict: Verdict) -> bool:
    """Whether the reader or the generator stopped an answer that the gate had not blocked.

    A low score does not count as a block here: it was waiting for claims that never came.
    """
    blocked = {segment.index for segment in verdict.segments if segment.action == "block"}
    of_whole = {reason.code for reason in verdict.reasons if reason.segment is None}
    return (
        verdict.action == "block"
        and of_whole - {"low_score"} == {"aborted"}
        and not any(reason.segment in blocked for reason in verdict.reasons)
    )
