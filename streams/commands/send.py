"""`guardrail send`: streams answers from files through Kafka, and tells of them in order."""

import asyncio
import re
from collections import deque
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from guardrail.answer import Answer
from guardrail.cli.display import Display, print_json
from guardrail.cli.options import Config
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent
from guardrail.records import read_answers
from guardrail.settings import Settings
from guardrail.verdict import Verdict
from streams.kafka.client import GateClient, generation_id

_AT_A_TIME = 8
_TOKEN = re.compile(r"\s*\S{1,6}|\s+")


def command(
    files: Annotated[
        list[Path], typer.Argument(help=".json, .jsonl or .md, or - for standard input.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the reader's events, one a line, in input order.")
    ] = False,
    claims: Annotated[
        bool, typer.Option(help="Show unsupported claims. Needs the right to read verdicts.")
    ] = True,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for the worker.")] = 30,
    config: Config = None,
) -> None:
    """Stream answers through Kafka, as a generator would. Exits 1 if one is blocked."""
    settings, display = Settings.load(config), Display()
    client = GateClient(settings=settings, timeout=timeout)
    answers = [
        record.value.model_copy(update={"id": record.value.id or record.where[-512:]})
        for record in read_answers(files, display.problem)
    ]
    sending = _send_all(client, answers, display, as_json, claims and not as_json)
    actions = asyncio.run(sending) if answers else []
    if len(actions) > 1 and not as_json:
        display.totals(actions)
    raise typer.Exit(2 if display.problems else int("block" in actions))


class _Sending:
    """An answer on its way. What comes back waits here until it is its turn to be shown."""

    def __init__(self, client: GateClient, answer: Answer, with_verdict: bool) -> None:
        self.answer, self.wire_id = answer, generation_id(answer.id)
        self.outputs: asyncio.Queue[ReaderEvent | Verdict | GuardrailError | None] = asyncio.Queue()
        self.task = asyncio.create_task(self._send(client, with_verdict))

    async def _send(self, client: GateClient, with_verdict: bool) -> None:
        on_verdict = self.outputs.put_nowait if with_verdict else None
        try:
            # Not `stream`, which would lose the names of the fields that were ignored.
            async for event in client._stream_as(
                self.wire_id, self.answer, self._tokens(), on_verdict, False
            ):
                self.outputs.put_nowait(event)
        except GuardrailError as error:
            self.outputs.put_nowait(error)
        finally:
            self.outputs.put_nowait(None)

    async def _tokens(self) -> AsyncIterator[str]:
        for token in _TOKEN.finditer(self.answer.text):
            yield token[0]
            await asyncio.sleep(0)


async def _send_all(
    client: GateClient, answers: Sequence[Answer], display: Display, as_json: bool, claims: bool
) -> list[str]:
    actions: list[str] = []
    async with client:
        waiting, under_way = deque(answers), deque[_Sending]()
        with display.progress("Sending", len(answers), prints=True) as advance:
            while waiting or under_way:
                while waiting and len(under_way) < _AT_A_TIME:
                    under_way.append(_Sending(client, waiting.popleft(), claims))
                actions.append(await _tell(under_way.popleft(), display, as_json))
                advance()
    return actions


async def _tell(sending: _Sending, display: Display, as_json: bool) -> str:
    if not as_json:
        display.heading(sending.answer.model_copy(update={"id": sending.wire_id}))
    done = verdict = None
    while output := await sending.outputs.get():
        if isinstance(output, GuardrailError):
            display.problem(f"{sending.answer.id}: {output}")
        elif isinstance(output, Verdict):
            verdict = output
        elif as_json:
            print_json(output.model_copy(update={"id": sending.answer.id}))
        else:
            display.event(output)
        done = output if isinstance(output, DoneEvent) else done
    await sending.task
    if verdict:
        display.verdict(verdict)
    elif done and not as_json:
        display.outcome(done.action, done.score, done.codes)
    elif done and "expired" in done.codes:
        display.problem(f"{sending.answer.id}: not judged in time; is `guardrail worker` running?")
    return done.action if done else "block"
