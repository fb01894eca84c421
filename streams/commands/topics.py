"""`guardrail topics`."""

import asyncio
import json
from typing import Annotated

import typer

from guardrail.cli.options import Config
from guardrail.settings import Settings
from streams.kafka.provision import as_data, as_script
from streams.kafka.topics import ensure_topics


def command(
    as_json: Annotated[bool, typer.Option("--json", help="Print data, not a script.")] = False,
    create: Annotated[
        bool, typer.Option("--create", help="Create the topics that are absent, and no ACL.")
    ] = False,
    config: Config = None,
) -> None:
    """Print the topics, their settings and the ACLs that a managed broker needs."""
    settings = Settings.load(config)
    if create:
        kafka = settings.kafka.model_copy(update={"create_topics": True})
        counts = asyncio.run(ensure_topics(kafka, kafka.topics))
        lines = (f"{topic}: {counts[topic]} partitions" for topic in kafka.topics)
        print(json.dumps(counts) if as_json else "\n".join(lines))
    else:
        print(json.dumps(as_data(settings), indent=2) if as_json else as_script(settings))
