"""Why a call failed, and what to do about it.

A server's own words may echo the key or the prompt, so they are read but never repeated.
"""

import math
import re
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

import httpx2

Kind = Literal[
    "rate_limited",
    "server_error",
    "timeout",
    "connection",
    "auth",
    "rejected",
    "context_window",
    "cut_off",
    "refusal",
    "bad_reply",
    "deadline",
    "circuit_open",
]
WORTH_RETRYING = {"rate_limited", "server_error", "timeout", "connection", "cut_off", "bad_reply"}
OUTAGES = {"rate_limited", "server_error", "timeout", "connection", "auth"}

_LONGEST_RETRY_AFTER = 300  # so that one wrong header cannot stop judging for a day
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum model length|prompt is too long", re.IGNORECASE
)
_ADVICE_BY_WORD = {
    "max_completion_tokens": "check llm.max_tokens_field and llm.max_tokens",
    "max_tokens": "check llm.max_tokens_field and llm.max_tokens",
    "temperature": "set llm.temperature: null",
    "response_format": "set llm.response_format to json_object or none",
    "schema": "set llm.response_format to json_object or none",
}
LARGER_WINDOW = "give the model a larger window, or lower llm.max_tokens"


class Failure(Exception):
    def __init__(self, kind: Kind, cause: str, advice: str = "", retry_after: float = 0) -> None:
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.kind, self.cause, self.retry_after = kind, cause, retry_after


def of_status(status: int, response: httpx2.Response) -> Failure:
    said, answered = response.text, f"HTTP {status}"
    if status in (401, 403):
        return Failure("auth", f"the key was refused ({answered})", "check GUARDRAIL_LLM__API_KEY")
    if status == 402 or (status == 429 and "insufficient_quota" in said):
        return Failure("auth", f"the account has no credit ({answered})", "see to its billing")
    if status == 429:
        advice = "set or lower llm.requests_per_minute"
        return Failure("rate_limited", f"too many requests ({answered})", advice, _wait(response))
    if status == 413 or _TOO_LONG.search(said):
        return Failure("context_window", "the prompt is past the context window", LARGER_WINDOW)
    if status >= 500 or status in (408, 409):
        return Failure("server_error", f"the server failed ({answered})", "", _wait(response))
    advice = "check llm.model, and llm.base_url, which often ends in /v1"
    if status in (400, 422):
        named = (advice for word, advice in _ADVICE_BY_WORD.items() if word in said)
        advice = next(named, "check llm.model and llm.extra_body")
    return Failure("rejected", f"the request was rejected ({answered})", advice)


def of_connection(error: BaseException) -> Failure:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        advice = "set SSL_CERT_FILE to its authority's certificate"
        return Failure("connection", "the server's certificate is not trusted", advice)
    if any(isinstance(cause, httpx2.ConnectError) for cause in causes):
        advice = "check llm.base_url, and that the server runs"
        return Failure("connection", "the server could not be reached", advice)
    return Failure("connection", "the connection was dropped")


def _wait(response: httpx2.Response) -> float:
    """Retry-After is a number of seconds or a date."""
    given, seconds = response.headers.get("retry-after", ""), 0.0
    try:
        seconds = float(given)
    except ValueError:
        with suppress(ValueError, OverflowError):
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
    return 0 if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_RETRY_AFTER)
