"""`guardrail serve`."""

from typing import Annotated

import typer

from guardrail.cli.options import Config


def command(
    host: Annotated[
        str | None, typer.Option(help="Over serve.host, which is 127.0.0.1.", show_default=False)
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Over serve.port, which is 8484.", show_default=False),
    ] = None,
    config: Config = None,
) -> None:
    """Serve the HTTP API, the OpenAI-compatible proxy and the review page."""
    import asyncio

    from guardrail.settings import Settings
    from streams.http.server import serve
    from streams.logs import log_as_json

    settings = Settings.load(config)
    given = {name: value for name, value in [("host", host), ("port", port)] if value is not None}
    settings = settings.model_copy(update={"serve": settings.serve.model_copy(update=given)})
    log_as_json()
    asyncio.run(serve(settings))
