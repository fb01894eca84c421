"""The served review page, its verdicts and its playground. These routes are the page's own."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, aclosing
from functools import lru_cache

import orjson
import structlog
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import SecretStr, ValidationError

from guardrail.answer import Answer
from guardrail.errors import GuardrailError
from guardrail.report.entries import Entry, entry
from guardrail.report.page import served_page
from guardrail.settings.http import ServeSettings
from guardrail.verdict import Verdict
from streams.http.access import admit_reviewer
from streams.http.archive import Latest
from streams.http.bodies import read_body
from streams.http.judging import Judging
from streams.http.replies import Streamed, WhileListening

_TOKEN = re.compile(r"\s*\w{1,6}|.", re.DOTALL)
_SECONDS_A_TOKEN = 0.04
_LONGEST_WRITING_SECONDS = 8
_log = structlog.get_logger()


def review_routes(
    settings: ServeSettings, token: SecretStr, judging: Judging, latest: Latest
) -> APIRouter:
    routes, page = APIRouter(include_in_schema=False), served_page()
    # Finding the highlights takes milliseconds a verdict; a refresh pays only for the new ones.
    entry_of = lru_cache(maxsize=2 * settings.review_verdicts)(_entry_of)

    @routes.get("/")
    async def review_page() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})

    @routes.get("/review/verdicts")
    async def verdicts(request: Request) -> Response:
        admit_reviewer(request, token)
        records = await latest(settings.review_verdicts)
        entries = await asyncio.to_thread(lambda: list(filter(None, map(entry_of, records))))
        return Response(
            orjson.dumps(entries), 200, {"Cache-Control": "no-store"}, "application/json"
        )

    @routes.post("/review/playground")
    async def playground(request: Request) -> Response:
        admit_reviewer(request, token)
        answer = await read_body(request, Answer, settings.body_bytes)

        async def reply(_: AsyncExitStack) -> Response:
            return Streamed(_trial(answer, judging), "application/jsonl", b" ")

        return WhileListening(reply)

    return routes


def _entry_of(record: bytes) -> Entry | None:
    try:
        return entry(Verdict.model_validate_json(record))
    except ValidationError:
        _log.warning("the review page leaves out a record that is not a verdict")
        return None


async def _trial(answer: Answer, judging: Judging) -> AsyncGenerator[bytes, None]:
    """What the model writes, what the reader gets, and last the verdict, each as it happens."""
    lines: asyncio.Queue[object] = asyncio.Queue()
    tell = lines.put_nowait

    def on_verdict(verdict: Verdict) -> None:
        tell({"type": "verdict", "entry": entry(verdict)})

    async def run() -> None:
        events = judging.try_out(answer, _written(answer.text, tell), on_verdict)
        try:
            async with aclosing(events):
                async for event in events:
                    tell(event.model_dump())
        except GuardrailError as error:
            tell({"type": "error", "message": str(error)})

    running = asyncio.create_task(run())
    running.add_done_callback(lambda _: tell(None))
    try:
        while line := await lines.get():
            yield orjson.dumps(line) + b"\n"
        await running
    finally:
        running.cancel()


async def _written(text: str, tell: Callable[[object], None]) -> AsyncGenerator[str, None]:
    """At a model's pace, and cut inside numbers as a model cuts them."""
    tokens = _TOKEN.findall(text)
    at_once = 1 + int(len(tokens) * _SECONDS_A_TOKEN / _LONGEST_WRITING_SECONDS)
    for start in range(0, len(tokens), at_once):
        piece = "".join(tokens[start : start + at_once])
        tell({"type": "written", "text": piece})
        yield piece
        await asyncio.sleep(_SECONDS_A_TOKEN)
