"""Prometheus metrics, in the default registry.

Counters start at 0 for every known label: otherwise `increase()` would miss the first event.
"""

import math
from itertools import product
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from guardrail.settings import Settings
from guardrail.verdict import Alert, Code, Verdict

_SECONDS = (0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60)
_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
_BOOLEANS = ("true", "false")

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


def start_at_zero(settings: Settings) -> None:
    mode = settings.policy.mode
    for action in ("pass", "flag", "block"):
        ANSWERS.labels(action, mode)
    for action in ("pass", "flag", "redact", "block"):
        SEGMENTS.labels(action, mode)
    for harm, supported in product("12345", _BOOLEANS):
        CLAIMS.labels(harm, supported, mode)
    for released in _BOOLEANS:
        CRITICAL_CLAIMS.labels(mode, released)
    for code in get_args(Code):
        REASONS.labels(code)
    for stage in ("decompose", "verify", "harm"):
        JUDGE_SECONDS.labels(stage)
        for direction in ("input", "output"):
            LLM_TOKENS.labels(stage, direction)
    for kind in ("internal", "unsupported_language"):
        JUDGE_ERRORS.labels(kind)


def count_alert(alert: Alert) -> None:
    CRITICAL_CLAIMS.labels(alert.mode, str(alert.released).lower()).inc()


def count_verdict(verdict: Verdict) -> None:
    ANSWERS.labels(verdict.action, verdict.mode).inc()
    if verdict.score is not None:
        ANSWER_SCORE.observe(verdict.score)
    for code in {reason.code for reason in verdict.reasons}:
        REASONS.labels(code).inc()
    for segment in verdict.segments:
        SEGMENTS.labels(segment.action, verdict.mode).inc()
        for claim in segment.claims:
            harm = math.floor(claim.harm + 0.5)
            CLAIMS.labels(harm, str(claim.supported).lower(), verdict.mode).inc()
