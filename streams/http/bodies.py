"""Reads a request's body, after its token was checked and only up to the limit."""

import codecs
from typing import Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from guardrail.errors import explain
from streams.http.problems import problem

_Model = TypeVar("_Model", bound=BaseModel)


async def read_body(request: Request, model: type[_Model], most_bytes: int) -> _Model:
    too_large = problem(
        413, "too_large", f"the body is over {most_bytes:,} bytes; raise serve.body_bytes"
    )
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > most_bytes:
                raise too_large
    except ClientDisconnect:
        raise problem(400, "invalid_json", "the body broke off") from None
    try:
        # Unlike the standard parser, orjson refuses NaN and half a surrogate pair.
        fields = orjson.loads(body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise problem(400, "invalid_json", f"the body is not JSON in UTF-8: {error}") from None
    if not isinstance(fields, dict):
        raise problem(400, "invalid_body", "the body must be one JSON object")
    return validated(model, fields)


def validated(model: type[_Model], fields: dict[str, Any]) -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise problem(400, "invalid_body", explain(error)) from None


def described(model: type[BaseModel]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
