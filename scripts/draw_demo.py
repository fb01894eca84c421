"""Draws docs/images/demo.svg, a real run that stops the tenfold dose. Run by `make picture`."""

import asyncio
import io
import re
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from guardrail import Answer, Guardrail, Verdict
from guardrail.cli.display import Display, shown
from guardrail.records import read_answers

ROOT = Path(__file__).parents[1]


async def _words(text: str) -> AsyncIterator[str]:
    for word in re.findall(r"\S+\s*", text):
        yield word


async def _draw(answer: Answer, console: Console) -> Verdict:
    def caption(words: str) -> None:
        console.print(Text(f"\n{words}", "bold"))

    display = Display(console)
    verdicts: list[Verdict] = []
    console.print(shown(f"Q: {answer.question}", "cyan"))
    caption("The model writes:")
    console.print(shown(answer.text, "dim"))
    caption("The reader gets:")
    async with Guardrail() as guard:
        async for event in guard.stream(
            _words(answer.text),
            question=answer.question,
            sources=answer.sources,
            on_verdict=verdicts.append,
        ):
            display.event(event)
    caption("The operator gets:")
    display.verdict(verdicts[0])
    console.print(Text("An invented example. Not clinical advice.", "dim italic"))
    return verdicts[0]


if __name__ == "__main__":
    records = read_answers([ROOT / "examples" / "answers.jsonl"], sys.exit)
    (tenfold,) = (record.value for record in records if record.value.id == "tenfold-dose")
    recorder = Console(record=True, width=92, file=io.StringIO())
    if asyncio.run(_draw(tenfold, recorder)).action != "block":
        sys.exit("error: the tenfold dose was not blocked")
    picture = recorder.export_svg(title="VetScore Guardrail", unique_id="demo")
    # Without its web fonts, so that looking at the picture fetches nothing.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    (ROOT / "docs" / "images" / "demo.svg").write_text(picture, encoding="utf-8")
