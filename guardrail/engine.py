"""Runs answers through the gate and the judge, with asyncio.

`Engine` is what transports share. `Guardrail` is its public face.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, Self

from guardrail import metrics
from guardrail.answer import Answer, Preamble, SourceLike, new_id
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent
from guardrail.gate import Gate
from guardrail.judges.head_start import HeadStartCase
from guardrail.judges.panel import Panel
from guardrail.judges.protocols import Case, Judge
from guardrail.open_answer import BrokenCase, Emitted, OpenAnswer
from guardrail.settings import Settings
from guardrail.streaming import OnVerdict, Stream
from guardrail.verdict import Alert, Verdict

__all__ = ["Engine", "Guardrail", "OnVerdict"]


class Engine:
    def __init__(self, settings: Settings, judge: Judge | None = None) -> None:
        if judge is None:
            # Imported late: a Kafka client imports this package, and must not load a model runtime.
            from guardrail.judges.choice import choose_judge

            judge = choose_judge(settings)
        self.settings, self.judge = settings, judge
        self._started = False
        self._streams: set[Stream] = set()
        self._checks: set[OpenAnswer] = set()
        metrics.start_at_zero(settings)

    async def __aenter__(self) -> Self:
        await self.judge.start()
        self._started = True
        return self

    async def __aexit__(self, failure: object = None, *_: object) -> None:
        """Waits for verdicts that are owed after a `done`. Every other answer ends now."""
        self._started = False
        streams = list(self._streams)
        unfinished = [stream.opened for stream in streams if failure or not stream.told_done]
        for opened in [*self._checks, *unfinished]:
            opened.give_up("aborted", "the guardrail was closed")
        try:
            await asyncio.gather(*(stream.whole for stream in streams), return_exceptions=True)
        finally:
            await self.judge.close()

    def open(
        self,
        preamble: Preamble,
        emit: Callable[[Emitted], None],
        published: Iterable[ReaderEvent] = (),
        counted: bool = True,
    ) -> OpenAnswer:
        """The caller keeps the time limits. `published` is what the reader got before a replay.

        An answer that is not `counted`, such as an operator's trial, stays out of the metrics.
        """
        if not self._started:
            raise GuardrailError("the guardrail is not running; use `async with Guardrail()`")
        policy, limits = self.settings.policy, self.settings.limits
        gate = Gate(preamble.id or new_id(), preamble, policy, limits, published)
        return OpenAnswer(gate, self._open_case(preamble), emit, counted)

    async def check(
        self, answer: Answer, on_alert: Callable[[Alert], None] | None = None
    ) -> Verdict:
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()

        def emit(output: Emitted) -> None:
            if isinstance(output, Verdict) and not verdict.done():
                verdict.set_result(output)
            elif isinstance(output, Alert) and on_alert:
                on_alert(output)

        opened = self.open(answer, emit)
        timer = self._limit_time(opened)
        self._checks.add(opened)
        try:
            opened.feed(answer.text)
            opened.end()
            return await verdict
        finally:
            self._checks.discard(opened)
            timer.cancel()
            opened.drop()

    async def stream(
        self,
        preamble: Preamble,
        chunks: AsyncIterable[str],
        on_verdict: OnVerdict | None = None,
        on_alert: Callable[[Alert], None] | None = None,
        stop_on_block: bool = False,
        counted: bool = True,
    ) -> AsyncGenerator[ReaderEvent, None]:
        """After `done`, the iteration ends when `on_verdict` has been called."""
        open_answer = partial(self.open, preamble, counted=counted)
        stream = Stream(open_answer, chunks, self.settings, on_verdict, on_alert, stop_on_block)
        timer = self._limit_time(stream.opened)
        self._streams.add(stream)
        stream.whole.add_done_callback(lambda _: timer.cancel())
        stream.whole.add_done_callback(lambda _: self._streams.discard(stream))
        try:
            while not isinstance(event := await stream.next_event(), DoneEvent):
                yield event
            yield event
            if on_verdict:
                await asyncio.shield(stream.whole)
        finally:
            stream.reader_left()

    def _open_case(self, preamble: Preamble) -> Case:
        judging = self.settings.judge
        starts_early = judging.kind_of("decompose") == "llm" and judging.head_start
        try:
            if starts_early and isinstance(self.judge, Panel):
                return HeadStartCase(self.judge, preamble)
            return self.judge.open_case(preamble)
        except Exception as error:
            return BrokenCase(error)

    def _limit_time(self, opened: OpenAnswer) -> asyncio.TimerHandle:
        seconds = self.settings.limits.answer_seconds
        message = f"not whole and judged within {seconds:g} s; raise limits.answer_seconds"
        return asyncio.get_running_loop().call_later(seconds, opened.give_up, "incomplete", message)


class Guardrail:
    """Use as `async with Guardrail() as guard`. One serves any number of answers at a time."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = Engine(settings or Settings.load())

    async def __aenter__(self) -> Self:
        await self._engine.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._engine.__aexit__(*details)

    async def check(self, answer: Answer) -> Verdict:
        """Judges a whole answer. The verdict holds withheld text: show only `released_text`."""
        return await self._engine.check(answer)

    def stream(
        self,
        chunks: AsyncIterable[str],
        *,
        question: str = "",
        sources: Iterable[SourceLike] = (),
        metadata: Mapping[str, Any] | None = None,
        id: str | None = None,
        on_verdict: OnVerdict | None = None,
    ) -> AsyncGenerator[ReaderEvent, None]:
        """Yields what the reader may see, and one `done` last, even if `chunks` raises.

        A block stops the generator, unless `on_verdict` is given: a verdict needs the whole text.
        """
        if not isinstance(chunks, AsyncIterable):
            kind = type(chunks).__name__
            raise TypeError(f"chunks must be an async iterable of str, not {kind}")
        fields = {"id": id, "question": question, "sources": sources, "metadata": metadata}
        preamble = Preamble.model_validate(fields)
        return self._engine.stream(preamble, chunks, on_verdict, stop_on_block=on_verdict is None)
