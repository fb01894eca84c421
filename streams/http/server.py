"""Opens what the routes need, serves until a signal comes, and closes it all in order."""

import secrets
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import structlog
import uvicorn
from pydantic import SecretStr

from guardrail.engine import Engine
from guardrail.errors import GuardrailError
from guardrail.judges.protocols import Judge
from guardrail.settings import Settings
from guardrail.settings.http import ServeSettings
from streams.http.access import LOOPBACK
from streams.http.app import build_app
from streams.http.archive import FileArchive, Keep, Latest, latest_in_file
from streams.http.judging import InProcess, Judging
from streams.http.over_kafka import OnWorkers, latest_in_topic
from streams.http.proxy.generator import Generator
from streams.kafka.client import GateClient
from streams.kafka.publisher import Publisher

_GRACE_SECONDS = 20  # for open answers to end, within Kubernetes' 30
_log = structlog.get_logger()


async def serve(settings: Settings) -> None:
    token = settings.serve.review_token or SecretStr(secrets.token_urlsafe(24))
    # Before the model loads, so that a port in use is told at once.
    with listen(settings.serve) as listener:
        async with opened_server(settings, token) as server:
            _announce(settings, listener, token)
            # uvicorn raises its signal again once it has stopped: too soon for the last verdicts.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, server.handle_exit)
            await server.serve([listener])


def listen(settings: ServeSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        where = f"{settings.host} port {settings.port}"
        raise GuardrailError(f"cannot listen on {where} ({cause}); see --host and --port") from None


@asynccontextmanager
async def opened_server(
    settings: Settings, review_token: SecretStr, judge: Judge | None = None
) -> AsyncIterator[uvicorn.Server]:
    _refuse_mistakes(settings, review_token)
    async with AsyncExitStack() as stack:
        judging = await _open_judging(settings, judge, stack)
        latest: Latest = (
            partial(latest_in_topic, settings.kafka)
            if _uses_kafka(settings)
            else partial(latest_in_file, settings.serve.verdicts_file)
        )
        generator = None
        if base_url := settings.proxy.base_url:
            generator = await stack.enter_async_context(Generator(base_url, settings))
        config = uvicorn.Config(
            build_app(settings, judging, latest, generator, review_token),
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws_max_size=settings.serve.body_bytes,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        yield uvicorn.Server(config)


def _refuse_mistakes(settings: Settings, review_token: SecretStr) -> None:
    if review_token in settings.serve.tokens:
        raise GuardrailError("serve.review_token is also in serve.tokens; give the page its own")
    own = (f"http://{host}:{settings.serve.port}/" for host in ("localhost", "127.0.0.1", "[::1]"))
    if f"{settings.proxy.base_url}/".startswith(tuple(own)):
        raise GuardrailError("proxy.base_url is this server itself; set it to the generator's URL")


def _uses_kafka(settings: Settings) -> bool:
    is_set = "bootstrap_servers" in settings.kafka.model_fields_set
    return is_set or settings.serve.judge_in == "workers"


async def _open_judging(settings: Settings, judge: Judge | None, stack: AsyncExitStack) -> Judging:
    if settings.serve.judge_in == "workers":
        seconds, shadow = settings.limits.silence_seconds, settings.policy.mode == "shadow"
        client = GateClient(settings=settings, timeout=seconds, shadow=shadow)
        return OnWorkers(await stack.enter_async_context(client))
    keep: Keep
    if _uses_kafka(settings):
        keep = (await stack.enter_async_context(Publisher(settings.kafka))).publish
    else:
        keep = FileArchive(settings.serve).keep
    return InProcess(await stack.enter_async_context(Engine(settings, judge)), keep)


def _announce(settings: Settings, listener: socket.socket, token: SecretStr) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    kafka, file = settings.kafka.topics.verdicts, str(settings.serve.verdicts_file)
    _log.info(
        "serving",
        url=url,
        mode=settings.policy.mode,
        verdicts=f"topic {kafka}" if _uses_kafka(settings) else file,
        proxy="on" if settings.proxy.base_url else "off: set proxy.base_url",
    )
    if host not in LOOPBACK and not settings.serve.tokens:
        _log.warning("whoever reaches this port can use the API; set serve.tokens")
    if settings.serve.review_token:
        return
    if sys.stderr.isatty():
        print(f"Review page: {url}/#token={token.get_secret_value()}", file=sys.stderr)
    else:  # a token must not reach a log
        _log.info("to open the review page, set GUARDRAIL_SERVE__REVIEW_TOKEN")
