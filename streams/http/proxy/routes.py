"""The routes that an OpenAI client calls."""

from contextlib import AsyncExitStack

from fastapi import APIRouter, Request, Response

from guardrail.settings import Settings
from streams.http.bodies import described, read_body
from streams.http.judging import Judging
from streams.http.problems import documented, problem
from streams.http.proxy.chat_request import ChatRequest, admit
from streams.http.proxy.completion import Completion
from streams.http.proxy.generation import Generation
from streams.http.proxy.generator import Generator
from streams.http.replies import Streamed, WhileListening

_COMPLETION = {
    "description": "OpenAI's completion or its chunks, each with a `guardrail` field.",
    "content": {"application/json": {}, "text/event-stream": {}},
}


def proxy_routes(settings: Settings, judging: Judging, configured: Generator | None) -> APIRouter:
    routes = APIRouter(tags=["proxy"], responses=documented("default"))

    def generator() -> Generator:
        if not configured:
            message = "no generator is set; set proxy.base_url (GUARDRAIL_PROXY__BASE_URL)"
            raise problem(404, "proxy_off", message)
        return configured

    @routes.post(
        "/chat/completions", responses={200: _COMPLETION}, openapi_extra=described(ChatRequest)
    )
    async def chat_completions(request: Request) -> Response:
        """Calls the generator and returns only judged text. A block ends in `content_filter`."""
        upstream = generator()
        chat = await read_body(request, ChatRequest, settings.serve.body_bytes)
        preamble = admit(chat, settings)

        async def reply(stack: AsyncExitStack) -> Response:
            call = upstream.complete(chat.for_generator(), request.headers)
            chunks, headers = await stack.enter_async_context(call)
            completion = Completion(chat, preamble, Generation(chunks, settings), judging, settings)
            if chat.stream:
                return Streamed(completion.chunks(), "text/event-stream", b": judging\n\n", headers)
            return Response(await completion.whole(), 200, headers, "application/json")

        return WhileListening(reply)

    @routes.get("/models")
    async def models(request: Request) -> Response:
        """The generator's models."""
        return await generator().models(None, request.headers)

    @routes.get("/models/{model:path}")
    async def model(request: Request, model: str) -> Response:
        """One of the generator's models."""
        if not model.strip("."):
            raise problem(404, "model_not_found", "the path names no model")
        return await generator().models(model, request.headers)

    return routes
