"""Puts the routes together."""

from contextlib import AsyncExitStack
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response, WebSocket
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import SecretStr
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from guardrail import __version__
from guardrail.answer import Answer
from guardrail.errors import GuardrailError
from guardrail.settings import Settings
from guardrail.verdict import Verdict
from streams.http.access import admit_caller
from streams.http.archive import Latest
from streams.http.bodies import described, read_body
from streams.http.conversation import converse
from streams.http.judging import Judging
from streams.http.problems import Problem, documented, problem, respond
from streams.http.proxy.chat_request import ChatRequest
from streams.http.proxy.generator import Generator
from streams.http.proxy.routes import proxy_routes
from streams.http.replies import WhileListening
from streams.http.review import review_routes


def build_app(
    settings: Settings,
    judging: Judging,
    latest: Latest,
    generator: Generator | None,
    review_token: SecretStr,
) -> FastAPI:
    # Swagger's page loads outside scripts, which must not run beside the reviewer's token.
    app = FastAPI(title="VetScore Guardrail", version=__version__, docs_url=None, redoc_url=None)

    async def admitted(request: Request) -> None:
        admit_caller(request, settings.serve)

    api = APIRouter(prefix="/v1", dependencies=[Depends(admitted)])

    @api.post(
        "/check",
        response_model=Verdict,
        responses=documented(400, 401, 403, 413, 503),
        openapi_extra=described(Answer),
    )
    async def check(request: Request) -> Response:
        """Judges a whole answer. The verdict holds withheld text: show only `released_text`."""
        answer = await read_body(request, Answer, settings.serve.body_bytes)

        async def reply(_: AsyncExitStack) -> Response:
            verdict = await judging.check(answer)
            return Response(verdict.model_dump_json(), media_type="application/json")

        return WhileListening(reply)

    @app.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        admit_caller(socket, settings.serve)
        await converse(socket, judging, settings)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", response_class=PlainTextResponse)
    @app.get("/readyz", response_class=PlainTextResponse)
    async def health() -> str:
        """The server answers only once its judge is loaded, so the two probes are one."""
        return "ok\n"

    api.include_router(proxy_routes(settings, judging, generator))
    app.include_router(api)
    app.include_router(review_routes(settings.serve, review_token, judging, latest))
    _answer_errors_in_one_shape(app)
    _complete_openapi(app.openapi(), secured=bool(settings.serve.tokens))
    return app


def _answer_errors_in_one_shape(app: FastAPI) -> None:
    app.exception_handler(Problem)(respond)

    @app.exception_handler(GuardrailError)
    async def unavailable(request: Request, error: GuardrailError) -> Response:
        return respond(request, problem(503, "unavailable", str(error)))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        message = f"{error.detail}: /openapi.json lists the routes and their methods"
        return respond(request, problem(error.status_code, "no_route", message, error.headers))


def _complete_openapi(document: dict[str, Any], secured: bool) -> None:
    """FastAPI does not see the bodies and tokens that the routes read by themselves."""
    _, bodies = models_json_schema(
        [(Answer, "validation"), (ChatRequest, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    document["components"]["schemas"] |= bodies["$defs"]
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values() if path.startswith("/v1") else ():
                operation["security"] = [{"token": []}]
