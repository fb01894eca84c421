"""`guardrail worker`."""

import asyncio
from typing import Annotated

import typer

from guardrail.cli.options import Config
from guardrail.engine import Engine
from guardrail.settings import Settings


def command(
    config: Config = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 in a container.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="For /metrics, /healthz and /readyz.")] = 9464,
) -> None:
    """Judge the answers in Kafka. Run more workers to share the load."""
    from streams.kafka.worker.process import serve
    from streams.logs import log_as_json

    settings = Settings.load(config)
    log_as_json()
    asyncio.run(serve(Engine(settings), host, port))
