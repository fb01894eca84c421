"""Settings of `guardrail serve`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from guardrail.settings.section import Section


def _split(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _fits_a_header(token: SecretStr) -> SecretStr:
    value = token.get_secret_value().strip()
    if not re.fullmatch(r"[!-~]+", value):
        raise ValueError("must be ASCII with no spaces, since it travels in a header")
    return SecretStr(value)


def _is_http(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError("must be a URL such as http://localhost:8000/v1")
    return url


Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]
_WITH_COMMAS = BeforeValidator(_split)


class ServeSettings(Section):
    """The HTTP server."""

    host: str = "127.0.0.1"
    """The address to listen on. 0.0.0.0 is every interface: set tokens too."""
    port: int = Field(8484, ge=0, le=65535)
    """The port to listen on. 0 takes a free one."""
    tokens: Annotated[tuple[Token, ...], NoDecode, _WITH_COMMAS] = ()
    """Bearer tokens for /v1, as a list or parted by commas. With none, /v1 is open."""
    review_token: Token | None = None
    """The token of the review page, which shows withheld text.
    If not set, one is made at start, and printed only to a terminal."""
    review_verdicts: int = Field(1000, ge=1, le=100_000)
    """How many of the latest verdicts the review page loads."""
    body_bytes: int = Field(16_000_000, gt=0)
    """The largest request body or WebSocket message."""
    answers_per_socket: int = Field(100, gt=0)
    """How many answers one WebSocket may have open."""
    judge_in: Literal["process", "workers"] = "process"
    """process: the server judges. workers: answers go through Kafka to `guardrail worker`."""
    verdicts_file: Path = Path("verdicts.jsonl")
    """Where verdicts are appended, unless kafka.bootstrap_servers is set."""
    alerts_file: Path = Path("alerts.jsonl")
    """Where alerts are appended, unless kafka.bootstrap_servers is set."""


class ProxySettings(Section):
    """The generator behind /v1/chat/completions."""

    base_url: Annotated[str, AfterValidator(_is_http)] | None = None
    """An OpenAI-compatible endpoint, with its /v1. Without it, the proxy is off."""
    api_key: Token | None = None
    """The generator's key. If neither this nor serve.tokens is set, the caller's is passed on."""
    allowed_tools: Annotated[tuple[str, ...], NoDecode, _WITH_COMMAS] = ()
    """Functions that the model may call. Their arguments are not judged,
    so name only those whose arguments no reader sees."""
    block_message_in_content: bool = False
    """End a blocked reply's text with policy.block_message, for apps that ignore finish_reason."""
