"""`guardrail check`: judges answers from files, several at a time, and tells of them in order."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from guardrail.answer import Answer, Source
from guardrail.cli.display import Display, print_json
from guardrail.cli.options import Config
from guardrail.engine import Engine
from guardrail.events import ReaderEvent
from guardrail.files import read_text
from guardrail.records import read_answers
from guardrail.settings import Settings
from guardrail.verdict import Verdict

_AT_A_TIME = 8


def command(
    files: Annotated[
        list[Path], typer.Argument(help=".json, .jsonl or .md, or - for standard input.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one verdict a line, in input order.")
    ] = False,
    question: Annotated[str, typer.Option(help="The question, for answers that have none.")] = "",
    source: Annotated[
        list[Path] | None,
        typer.Option(
            help="A text file, for answers that have no sources. The first is cited as 1."
        ),
    ] = None,
    config: Config = None,
) -> None:
    """Check answers against their sources. Exits 1 if one is blocked, and 2 on bad input."""
    settings, display = Settings.load(config), Display()
    sources = tuple(Source(text=read_text(path)) for path in source or ())
    answers = [
        record.value.model_copy(
            update={
                "id": record.value.id or record.where[-512:],
                "question": record.value.question or question,
                "sources": record.value.sources or sources,
            }
        )
        for record in read_answers(files, display.problem)
    ]
    actions = asyncio.run(_check_all(answers, settings, display, as_json)) if answers else []
    if len(actions) > 1 and not as_json:
        display.totals(actions)
    raise typer.Exit(2 if display.problems else int("block" in actions))


class _Checking:
    """An answer that is being judged. Its events wait here until it is its turn to be shown."""

    def __init__(self, engine: Engine, answer: Answer) -> None:
        self.answer = answer
        self.outputs: asyncio.Queue[ReaderEvent | Verdict] = asyncio.Queue()
        self._task = asyncio.create_task(self._judge(engine))

    async def _judge(self, engine: Engine) -> None:
        verdicts: list[Verdict] = []
        async for event in engine.stream(self.answer, self._text(), verdicts.append):
            self.outputs.put_nowait(event)
        self.outputs.put_nowait(verdicts[0])

    async def _text(self) -> AsyncIterator[str]:
        yield self.answer.text


async def _check_all(
    answers: Sequence[Answer], settings: Settings, display: Display, as_json: bool
) -> list[str]:
    actions: list[str] = []
    async with Engine(settings) as engine:
        waiting = deque(answers)
        under_way: deque[_Checking] = deque()
        with display.progress("Checking", len(answers), prints=True) as advance:
            while waiting or under_way:
                while waiting and len(under_way) < _AT_A_TIME:
                    under_way.append(_Checking(engine, waiting.popleft()))
                actions.append(await _tell(under_way.popleft(), display, as_json))
                advance()
    return actions


async def _tell(checking: _Checking, display: Display, as_json: bool) -> str:
    if not as_json:
        display.heading(checking.answer)
    while not isinstance(output := await checking.outputs.get(), Verdict):
        if not as_json:
            display.event(output)
    if as_json:
        print_json(output)
    else:
        display.verdict(output)
    return output.action
