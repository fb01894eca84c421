"""Every error of the server has OpenAI's shape, so that one client understands them all."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import HTTPConnection


class Error(BaseModel):
    message: str
    type: str
    code: str | int | None = None
    param: str | None = None


class ErrorBody(BaseModel):
    error: Error


class Problem(Exception):
    """Ends a request with this status and error."""

    def __init__(self, status: int, error: Error, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(error.code)
        self.status, self.body, self.headers = status, ErrorBody(error=error), headers


def problem(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Problem:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return Problem(status, Error(message=message, type=kind, code=code), headers)


def respond(_: HTTPConnection, raised: Problem) -> JSONResponse:
    return JSONResponse(raised.body.model_dump(), raised.status, raised.headers)


def documented(*statuses: int | str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {status: {"model": ErrorBody} for status in statuses}
