"""Asks one endpoint for one checked reply. Every call ends in that reply or in a `JudgeError`."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic

import httpx2
import openai
from cachetools import LRUCache
from pydantic import BaseModel, NonNegativeInt, ValidationError

from guardrail.errors import JudgeError
from guardrail.judges.llm import failures
from guardrail.judges.llm.failures import LARGER_WINDOW, Failure
from guardrail.judges.llm.prompt import Prompt, quoted
from guardrail.judges.llm.replies import Expected, Shape
from guardrail.judges.llm.traffic import Admission, Breaker
from guardrail.settings.llm import Endpoint
from guardrail.verdict import Tokens

_log = logging.getLogger(__name__)

_BYTES_PER_TOKEN = 3  # prose has about 4; JSON full of figures has fewer
_LONGEST_BACKOFF = 8


@dataclass(frozen=True)
class Request(Generic[Shape]):
    prompt: Prompt
    data: Mapping[str, object]
    expected: Expected[Shape]
    due: float
    deadline: float  # on time.monotonic
    on_cost: Callable[[str, Tokens], None]  # with the model that the server says it ran


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Error(BaseModel):
    code: int | str | None = None


class _Completion(BaseModel):
    """The openai client checks nothing in a reply, so what we use of it is checked here."""

    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: _Error | None = None  # a gateway may report its provider's failure under HTTP 200


@dataclass(slots=True)
class _Progress:
    """How far a call had come, for the message when its deadline passes."""

    failure: Failure | None = None
    sent_at: float | None = None


class Client:
    def __init__(self, endpoint: Endpoint, admission: Admission) -> None:
        self.endpoint, self._admission = endpoint, admission
        self._breaker = Breaker(endpoint.breaker_failures, endpoint.breaker_seconds)
        self._cache: LRUCache[bytes, Any] = LRUCache(endpoint.cache_entries)

    async def start(self) -> None:
        key, most = self.endpoint.api_key, self.endpoint.max_in_flight
        self._openai = openai.AsyncOpenAI(
            base_url=self.endpoint.base_url,
            # With no key, the client would send OPENAI_API_KEY to whatever server this is.
            api_key=key.get_secret_value() if key else "none",
            max_retries=0,  # its own retries would go behind the throttle's back
            timeout=None,  # its own is for each read, which a trickle of bytes never trips
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=most),
            ),
        )

    async def close(self) -> None:
        await self._openai.close()

    async def ask(self, request: Request[Shape], sample: int = 0) -> Shape:
        data = quoted(request.data)
        key = sha256(f"{request.prompt.revision} {sample} {data}".encode()).digest()
        reply: Shape | None = self._cache.get(key)
        if reply is None:
            try:
                reply = await self._ask_in_time(request, data)
            except Failure as failure:
                who = f"{request.prompt.name} on {self.endpoint.model} at {self.endpoint.base_url}"
                raise JudgeError(failure.kind, f"{who}: {failure}") from None
            if self._cache.maxsize:
                self._cache[key] = reply
        return reply

    async def _ask_in_time(self, request: Request[Shape], data: str) -> Shape:
        self._check_size(request.prompt.instructions + data)
        progress = _Progress()
        if (left := request.deadline - time.monotonic()) <= 0:
            raise _late(progress)
        if self._admission.paused_until >= request.deadline:
            cause = "the server asked for a pause that outlasts the segment's deadline"
            raise Failure("rate_limited", cause, "set or lower llm.requests_per_minute")
        if not self._breaker.allows():
            raise Failure("circuit_open", f"not tried, as lately {self._breaker.last_cause}")
        try:
            async with asyncio.timeout(left):
                reply = await self._ask_with_retries(request, data, progress)
        except TimeoutError:
            # Time in our own queue says nothing about the server. A long silence does.
            silent = progress.sent_at and time.monotonic() - progress.sent_at > left / 2
            self._tell_breaker(Failure("timeout", "no reply came") if silent else progress.failure)
            raise _late(progress) from None
        except Failure as failure:
            self._tell_breaker(failure)
            raise
        self._breaker.served()
        return reply

    def _tell_breaker(self, failure: Failure | None) -> None:
        if failure and failure.kind in failures.OUTAGES:
            self._breaker.failed(failure.cause)
        elif failure:
            self._breaker.served()

    def _check_size(self, prompt: str) -> None:
        window = self.endpoint.context_tokens
        needed = len(prompt.encode()) // _BYTES_PER_TOKEN + (self.endpoint.max_tokens or 0)
        if window and needed > window:
            cause = f"prompt and reply may take {needed} tokens, and llm.context_tokens is {window}"
            raise Failure("context_window", cause, LARGER_WINDOW)

    async def _ask_with_retries(
        self, request: Request[Shape], data: str, progress: _Progress
    ) -> Shape:
        attempt, message = 1, data
        while True:
            try:
                async with self._admission.turn(request.due):
                    progress.sent_at = time.monotonic()
                    response = await self._post(self._body(request, message))
                    return request.expected.read(self._content(response, request), self.endpoint)
            except Failure as failure:
                progress.failure, progress.sent_at = failure, None
                self._admission.pause(failure.retry_after)
                hopeless = self._admission.paused_until >= request.deadline
                last = attempt == self.endpoint.attempts
                if last or hopeless or failure.kind not in failures.WORTH_RETRYING:
                    raise
                _log.info("%s is tried again: %s", request.prompt.name, failure.cause)
                if failure.kind not in failures.OUTAGES:
                    # At temperature 0, the same prompt would get the same reply.
                    message = f"{data}\n\nLast time {failure.cause}. Reply briefly, in bare JSON."
            pause = min(self.endpoint.backoff_seconds * 2 ** (attempt - 1), _LONGEST_BACKOFF)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            attempt += 1

    def _body(self, request: Request[Shape], message: str) -> dict[str, object]:
        endpoint = self.endpoint
        schema = {"name": request.prompt.name, "strict": True, "schema": request.expected.schema}
        formats = {
            "json_schema": {"type": "json_schema", "json_schema": schema},
            "json_object": {"type": "json_object"},
        }
        fields = {
            "model": endpoint.model,
            "messages": [
                {"role": "system", "content": request.prompt.instructions},
                {"role": "user", "content": message},
            ],
            "response_format": formats.get(endpoint.response_format),
            "temperature": endpoint.temperature,
            endpoint.max_tokens_field: endpoint.max_tokens,
        }
        return {name: value for name, value in fields.items() if value is not None} | dict(
            endpoint.extra_body
        )

    async def _post(self, body: dict[str, object]) -> httpx2.Response:
        seconds = self.endpoint.call_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._openai.post(
                    "/chat/completions", body=body, cast_to=httpx2.Response
                )
        except TimeoutError:
            advice = "raise llm.call_seconds if the model is slow"
            raise Failure("timeout", f"no reply came in {seconds:g} s", advice) from None
        except openai.APIStatusError as error:
            raise failures.of_status(error.status_code, error.response) from None
        except openai.APIConnectionError as error:
            raise failures.of_connection(error) from None

    def _content(self, response: httpx2.Response, request: Request[Shape]) -> str:
        try:
            completion = _Completion.model_validate_json(response.content)
        except ValidationError:
            cause = "the reply is not a chat completion"
            raise Failure("server_error", cause, "check llm.base_url") from None
        usage = completion.usage or _Usage()
        cost = Tokens(input=usage.prompt_tokens or 0, output=usage.completion_tokens or 0)
        request.on_cost(completion.model or "", cost)
        if completion.error:
            code = completion.error.code
            raise failures.of_status(code if isinstance(code, int) else 502, response)
        if not completion.choices:
            raise Failure("bad_reply", "the reply has no choices")
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Failure("refusal", "the model refused", "try another model")
        if choice.finish_reason == "length":
            advice = "raise llm.max_tokens, or the model's context window"
            raise Failure("cut_off", "the reply was cut off at the token limit", advice)
        return choice.message.content or ""


def _late(progress: _Progress) -> Failure:
    if progress.sent_at:
        why = "waiting for the reply"
    elif progress.failure:
        why = f"after {progress.failure.cause}"
    else:
        why = "before the call's turn came (llm.requests_per_minute, llm.max_in_flight)"
    return Failure("deadline", f"the segment's time ran out {why}", "raise llm.segment_seconds")
