"""`guardrail alerts`"""

from typing import TYPE_CHECKING, Annotated

import typer

from guardrail.cli.options import Config

if TYPE_CHECKING:
    from guardrail.cli.display import Display
    from streams.alerts.notice import Notice


def command(
    config: Config = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object a line, and post nothing.")
    ] = False,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print, and post nothing, whatever the settings say.")
    ] = False,
    follow: Annotated[
        bool, typer.Option(help="--no-follow prints what the topic holds now, and ends.")
    ] = True,
    hours: Annotated[
        float, typer.Option(min=0, help="How far back to print, or to begin for a new receiver.")
    ] = 24,
    host: Annotated[str, typer.Option(help="Where /metrics listens, when posting.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port of /metrics.")] = 9465,
) -> None:
    """Follow critical claims: post them to Alertmanager or a webhook, or print them.

    It posts where alerts.alertmanager_urls or alerts.webhook_url is set.
    """
    import asyncio
    import signal
    import sys
    from contextlib import suppress
    from functools import partial

    from prometheus_client import start_http_server

    from guardrail.cli.display import Display, print_json
    from guardrail.errors import GuardrailError
    from guardrail.settings import Settings
    from streams.alerts.following import forward, watch
    from streams.alerts.receivers import REGISTRY, receivers_in
    from streams.history import hours_ago
    from streams.logs import log_as_json

    settings, since = Settings.load(config), hours_ago(hours)
    receivers = [] if as_json or only_print or not follow else receivers_in(settings)
    log_as_json()

    async def run() -> None:
        show = print_json if as_json else partial(_print, Display())
        jobs = [forward(settings.kafka, since, receiver) for receiver in receivers]
        work = asyncio.gather(*jobs or [watch(settings.kafka, since, follow, show)])
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, work.cancel)
        await work

    if receivers:
        try:
            start_http_server(port, host, REGISTRY)
        except OSError as error:
            raise GuardrailError(f"{host}:{port}: {error.strerror}; change --port") from None
    elif follow:
        print(f"Printing {settings.kafka.topics.alerts}; Ctrl-C stops.", file=sys.stderr)
    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(run())


def _print(display: "Display", notice: "Notice") -> None:
    from guardrail.answer import Preamble
    from guardrail.cli.display import shown
    from guardrail.verdict import Claim

    assert notice.text
    display.heading(Preamble.model_construct(id=notice.id, question=notice.text.question))
    line = f"{notice.found_at:%Y-%m-%d %H:%M:%S} UTC  {notice.severity.upper()}  {notice.summary}"
    display.out.print(shown(line, "bold"))
    claim = Claim.model_construct(
        text=notice.text.claim,
        supported=False,
        support=0,
        harm=notice.harm,
        finding=notice.finding,
        evidence=notice.text.evidence,
        explanation=notice.text.explanation,
    )
    display.claim(claim, "block" if notice.severity == "page" else "flag")
