"""What the routes need of a gate, and the gate that runs in the server's own process."""

from collections.abc import AsyncGenerator
from typing import Protocol

from guardrail.answer import Answer, Preamble
from guardrail.engine import Engine, OnVerdict
from guardrail.events import ReaderEvent
from guardrail.verdict import Verdict
from streams.http.archive import Keep

Chunks = AsyncGenerator[str, None]
Events = AsyncGenerator[ReaderEvent, None]


class Judging(Protocol):
    async def check(self, answer: Answer) -> Verdict: ...

    def stream(self, preamble: Preamble, chunks: Chunks) -> Events:
        """A block stops `chunks`. They may raise `SequenceError`, whose code the verdict gives."""

    def try_out(self, preamble: Preamble, chunks: Chunks, on_verdict: OnVerdict) -> Events:
        """For the playground: all of the text is judged, even after a block."""


class InProcess:
    def __init__(self, engine: Engine, keep: Keep) -> None:
        self._engine, self._keep = engine, keep

    async def check(self, answer: Answer) -> Verdict:
        verdict = await self._engine.check(answer, on_alert=self._keep)
        self._keep(verdict)
        return verdict

    def stream(self, preamble: Preamble, chunks: Chunks) -> Events:
        return self._engine.stream(preamble, chunks, self._keep, self._keep, stop_on_block=True)

    def try_out(self, preamble: Preamble, chunks: Chunks, on_verdict: OnVerdict) -> Events:
        # Neither kept nor counted: trying a tenfold dose must page no one.
        return self._engine.stream(preamble, chunks, on_verdict, counted=False)
