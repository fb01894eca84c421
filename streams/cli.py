"""The entry point: the library's commands, and those of the transports."""

import sys

from guardrail.cli import build_app
from guardrail.cli import commands as library_commands
from guardrail.errors import GuardrailError
from streams import commands


def main() -> None:
    try:
        build_app(library_commands, commands)(prog_name="guardrail")
    except GuardrailError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
