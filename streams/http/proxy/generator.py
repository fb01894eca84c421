"""Calls the generator, and turns its failures into ours."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Self

import openai
from fastapi import Response

from guardrail.settings import Settings
from streams.http.problems import Error, Problem, problem

_PASSED_HEADERS = re.compile(r"retry-after(-ms)?|x-request-id|x-should-retry|x-ratelimit-.*")
_CALLER_HEADERS = ("Authorization", "OpenAI-Organization", "OpenAI-Project")
_CONNECT_SECONDS = 10


class Generator:
    def __init__(self, base_url: str, settings: Settings) -> None:
        self._settings = settings
        self._client = openai.AsyncOpenAI(
            base_url=base_url,
            api_key="chosen for each call",  # or the client would take OPENAI_API_KEY
            max_retries=0,  # the caller's client retries
            timeout=openai.Timeout(settings.limits.answer_seconds, connect=_CONNECT_SECONDS),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    @asynccontextmanager
    async def complete(
        self, body: dict[str, Any], caller: Mapping[str, str]
    ) -> AsyncIterator[tuple[AsyncIterator[object], dict[str, str]]]:
        """Gives the reply's chunks, one if it is not streamed, and the headers to pass on."""
        with _as_problems():
            stream = await self._client.post(
                "/chat/completions",
                cast_to=object,
                body=body,
                options={"headers": self._credentials(caller)},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )

        async def chunks() -> AsyncIterator[object]:
            with _as_problems():
                if "json" in stream.response.headers.get("content-type", ""):
                    await stream.response.aread()
                    yield stream.response.json()
                else:
                    async for chunk in stream:
                        yield chunk

        async with stream:
            yield chunks(), _passed_on(stream.response.headers)

    async def models(self, model: str | None, caller: Mapping[str, str]) -> Response:
        models, headers = self._client.models.with_raw_response, self._credentials(caller)
        with _as_problems():
            if model:
                content = (await models.retrieve(model, extra_headers=headers)).content
            else:
                content = (await models.list(extra_headers=headers)).content
        return Response(content, media_type="application/json")

    def _credentials(self, caller: Mapping[str, str]) -> dict[str, str | openai.Omit]:
        headers: dict[str, str | openai.Omit] = dict.fromkeys(_CALLER_HEADERS, openai.omit)
        if key := self._settings.proxy.api_key:
            headers["Authorization"] = f"Bearer {key.get_secret_value()}"
        elif not self._settings.serve.tokens:  # or the caller's token is ours, and must stay here
            headers |= {n: caller[n] for n in _CALLER_HEADERS if caller.get(n, "é").isascii()}
        return headers


def error_in(body: object) -> Error:
    """Only OpenAI's four fields: others, such as `failed_generation`, can hold the answer."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    given = body if isinstance(body, dict) else {"message": body}
    fields = {
        name: value.encode(errors="replace").decode()
        for name in Error.model_fields
        if isinstance(value := given.get(name), str)
    }
    detail = given.get("detail")
    message = ascii(detail)[1:-1] if isinstance(detail, str) else "the generator failed"
    code = given.get("code") if isinstance(given.get("code"), int) else None
    return Error.model_validate({"message": message, "type": "server_error", "code": code} | fields)


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {n: v for n, v in headers.items() if _PASSED_HEADERS.fullmatch(n) and v.isascii()}


@contextmanager
def _as_problems() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        status = error.status_code if error.status_code >= 400 else 502
        raise Problem(status, error_in(error.body), _passed_on(error.response.headers)) from None
    except openai.APITimeoutError:
        message = "the generator did not answer in time; check proxy.base_url"
        raise problem(504, "generator_timeout", message) from None
    except openai.APIConnectionError:
        message = "the connection to the generator failed; check proxy.base_url, and that it runs"
        raise problem(502, "generator_unreachable", message) from None
    except openai.APIError as error:  # an error event inside a stream
        raise Problem(502, error_in(error.body)) from None
    except Exception as error:
        # Only the type is told: a parser's message quotes what it read.
        message = f"the generator's reply could not be read ({type(error).__name__})"
        raise problem(502, "generator_unreadable", message) from None
