"""`guardrail doctor`."""

import asyncio
import logging
from typing import Annotated

import typer

from guardrail.cli.display import Display, shown
from guardrail.cli.options import Config
from guardrail.settings import Settings

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def command(
    broker: Annotated[bool, typer.Option(help="Try Kafka.")] = True,
    judge: Annotated[bool, typer.Option(help="Try each stage on an invented dose.")] = True,
    config: Config = None,
) -> None:
    """Try the configured broker and judge, and say what is wrong. Exits 1 if one fails."""
    from streams.doctor import Diagnosis, try_broker, try_judges

    settings, display = Settings.load(config), Display()
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # the diagnosis says it better
    statuses = []

    def tell(found: Diagnosis) -> None:
        statuses.append(found.status)
        label = shown(f"{found.status:<5}", f"bold {_COLOURS[found.status]}")
        display.out.print(label + shown(f"{found.subject}: {found.message}"), soft_wrap=True)

    async def examine() -> None:
        if broker:
            tell(await try_broker(settings.kafka))
        if judge:
            async for found in try_judges(settings):
                tell(found)

    asyncio.run(examine())
    raise typer.Exit(int("fail" in statuses))
