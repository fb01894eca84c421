"""`guardrail report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from guardrail.errors import GuardrailError


def command(
    files: Annotated[
        list[Path], typer.Argument(help="Verdicts, as `check --json` or `serve` writes them, or -.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where the page goes; - is standard output.")
    ] = Path("review.html"),
) -> None:
    """Write verdicts as one review page that needs no server. It shows withheld text."""
    from guardrail.cli.display import Display, shown
    from guardrail.records import read_records
    from guardrail.report.page import written_page
    from guardrail.verdict import Verdict

    if str(output) != "-" and any(output.resolve() == file.resolve() for file in files):
        raise GuardrailError(f"{output}: holds the verdicts; choose another --output")
    display = Display()
    records = read_records(files, Verdict, display.problem)
    # Kafka may deliver a verdict twice.
    verdicts = {(r.value.id, r.value.judged_at): r.value for r in records}.values()
    if not verdicts:
        raise GuardrailError(
            "no verdict was read; make them with `guardrail check ANSWERS --json > verdicts.jsonl`"
        )
    title = ", ".join(file.name for file in files if str(file) != "-") or "Verdicts"
    page = written_page(verdicts, title).encode(errors="replace")
    if str(output) == "-":
        sys.stdout.buffer.write(page)
    else:
        try:
            output.write_bytes(page)
        except OSError as error:
            raise GuardrailError(f"{output}: cannot be written ({error.strerror})") from None
        display.errors.print(shown(f"Wrote {output}. Verdicts: {len(verdicts):,}"), soft_wrap=True)
    if display.problems:
        raise typer.Exit(2)
