"""Who may call what. The API's tokens and the reviewer's token never stand in for each other."""

import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import HTTPConnection

from guardrail.settings.http import ServeSettings
from streams.http.problems import problem

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def admit_caller(connection: HTTPConnection, settings: ServeSettings) -> None:
    if settings.tokens:
        _require(connection, settings.tokens, "one of serve.tokens")
    elif (origin := connection.headers.get("origin")) and not _is_local(origin):
        # Else any site that the operator visits could spend the generator's key through loopback.
        raise problem(403, "foreign_origin", "a web page is calling an open API; set serve.tokens")


def admit_reviewer(connection: HTTPConnection, token: SecretStr) -> None:
    _require(connection, [token], "serve.review_token")


def _require(connection: HTTPConnection, tokens: Iterable[SecretStr], which: str) -> None:
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    offered = given.strip().encode() if scheme.lower() == "bearer" else b""
    if not any(secrets.compare_digest(offered, t.get_secret_value().encode()) for t in tokens):
        message = f"the bearer token is missing or wrong; it must be {which}"
        raise problem(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})


def _is_local(origin: str) -> bool:
    try:
        return urlsplit(origin).hostname in LOOPBACK
    except ValueError:
        return False
