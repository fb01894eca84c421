"""`guardrail show`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guardrail.cli.options import Config

if TYPE_CHECKING:
    from guardrail.cli.display import Display
    from guardrail.verdict import Verdict


def command(
    answer_id: Annotated[str, typer.Argument(metavar="ID", help="The answer's id.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Files of verdicts. With none, Kafka is read."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole verdict.")] = False,
    hours: Annotated[
        float | None, typer.Option(min=0, help="Read only this far back in the topic.")
    ] = None,
    config: Config = None,
) -> None:
    """Find an answer's verdict: what the reader got, what was withheld, and why.

    Exits 1 if there is none.
    """
    import asyncio

    from guardrail.cli.display import Display, print_json
    from guardrail.records import read_records
    from guardrail.settings import Settings
    from guardrail.verdict import Verdict
    from streams.history import find_verdicts, hours_ago

    display, answer_id = Display(), answer_id.strip()
    if files:
        records = read_records(files, Verdict, display.problem)
        verdicts = [record.value for record in records if record.value.id == answer_id]
        missing = f"in {', '.join(map(str, files))}"
    else:
        kafka = Settings.load(config).kafka
        verdicts = asyncio.run(find_verdicts(kafka, answer_id, hours_ago(hours), display.problem))
        limit = "the topic's retention" if hours is None else "--hours"
        missing = f"in {kafka.topics.verdicts}; the answer may still be open, or older than {limit}"
    for verdict in verdicts:
        if as_json:
            print_json(verdict)
        else:
            _print(display, verdict)
    if not verdicts:
        # What could not be read may have been the one.
        status = 2 if display.problems else 1
        display.problem(f'no verdict for "{answer_id}" {missing}')
        raise typer.Exit(status)


def _print(display: "Display", verdict: "Verdict") -> None:
    import json

    from guardrail.answer import Preamble
    from guardrail.cli.display import shown

    written = "".join(segment.text for segment in verdict.segments)
    judges = ", ".join(dict.fromkeys(verdict.judges.values()))
    fields = {
        "Judged": f"{verdict.judged_at:%Y-%m-%d %H:%M:%S %Z}, in {verdict.mode} mode",
        "By": f"guardrail {verdict.guardrail_version}; {judges}",
        "Metadata": json.dumps(verdict.metadata, ensure_ascii=False) if verdict.metadata else "",
        "Truncated": "evidence or text was dropped to fit the broker" if verdict.truncated else "",
        "The generator wrote": written if written != verdict.released_text else "",
        "The reader got": verdict.released_text or ("" if verdict.truncated else "(nothing)"),
    }
    display.heading(Preamble.model_construct(id=verdict.id, question=verdict.question))
    for name, text in fields.items():
        if text:
            # Indented, so that a line of the answer cannot pass for a field.
            body = shown(text.strip().replace("\n", "\n    "))
            display.out.print(shown(f"{name}:", "bold"), body, soft_wrap=True)
    display.verdict(verdict, every_claim=True)
