"""Runs answers through the gate and the judge, with asyncio.

`Engine` is what transports share. `Guardrail` is its public face.
"""

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping
from typing import Any, Self

from guardrail import metrics
from guardrail.answer import Answer, Preamble, SourceLike, new_id
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent
from guardrail.gate import Gate
from guardrail.judges.protocols import Judge
from guardrail.open_answer import Emitted, OpenAnswer
from guardrail.settings import Settings
from guardrail.verdict import Alert, Verdict

OnVerdict = Callable[[Verdict], object]  # may be async


class Engine:
    def __init__(self, settings: Settings, judge: Judge | None = None) -> None:
        if judge is None:
            # Imported late: a Kafka client imports this package, and must not load a model runtime.
            from guardrail.judges.choice import choose_judge

            judge = choose_judge(settings)
        self.settings, self.judge = settings, judge
        self._started = False
        self._streams: set[asyncio.Task[None]] = set()
        metrics.start_at_zero(settings)

    async def __aenter__(self) -> Self:
        await self.judge.start()
        self._started = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._started = False
        await asyncio.gather(*self._streams, return_exceptions=True)
        await self.judge.close()

    def open(
        self,
        preamble: Preamble,
        emit: Callable[[Emitted], None],
        published: Iterable[ReaderEvent] = (),
    ) -> OpenAnswer:
        """The caller keeps the time limits. `published` is what the reader got before a replay."""
        if not self._started:
            raise GuardrailError("the guardrail is not running; use `async with Guardrail()`")
        policy, limits = self.settings.policy, self.settings.limits
        gate = Gate(preamble.id or new_id(), preamble, policy, limits, published)
        return OpenAnswer(gate, self.judge.open_case(preamble), emit)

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
        try:
            opened.feed(answer.text)
            opened.end()
            return await verdict
        finally:
            timer.cancel()
            opened.drop()

    async def stream(
        self,
        preamble: Preamble,
        chunks: AsyncIterable[str],
        on_verdict: OnVerdict | None = None,
        on_alert: Callable[[Alert], None] | None = None,
        stop_on_block: bool = False,
    ) -> AsyncGenerator[ReaderEvent, None]:
        """After `done`, the iteration ends when `on_verdict` has been called."""
        events: asyncio.Queue[ReaderEvent] = asyncio.Queue()
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        told_done = False

        def emit(output: Emitted) -> None:
            nonlocal told_done
            if isinstance(output, Verdict):
                verdict.set_result(output)
            elif isinstance(output, Alert):
                if on_alert:
                    on_alert(output)
            else:
                events.put_nowait(output)
                told_done |= isinstance(output, DoneEvent)
                if isinstance(output, DoneEvent) and output.action == "block" and stop_on_block:
                    asyncio.get_running_loop().call_soon(stop_generator)

        def stop_generator() -> None:
            reading.cancel()
            opened.cut_short()

        async def see_through() -> None:
            try:
                result = await verdict
                if self.settings.policy.mode != "shadow":
                    reading.cancel()
                await asyncio.wait([reading])
                if on_verdict and inspect.isawaitable(pending := on_verdict(result)):
                    await pending
            finally:
                timer.cancel()

        opened = self.open(preamble, emit)
        timer = self._limit_time(opened)
        reading = asyncio.create_task(self._read(chunks, opened))
        whole = asyncio.create_task(see_through())
        self._streams.add(whole)
        whole.add_done_callback(self._streams.discard)
        try:
            while not isinstance(event := await events.get(), DoneEvent):
                yield event
            yield event
            if on_verdict:
                await asyncio.shield(whole)
        finally:
            if not told_done:
                reading.cancel()
                opened.abandon("aborted", "the reader left before the answer was whole")

    def _limit_time(self, opened: OpenAnswer) -> asyncio.TimerHandle:
        seconds = self.settings.limits.answer_seconds
        message = f"not whole and judged within {seconds:g} s; raise limits.answer_seconds"
        return asyncio.get_running_loop().call_later(seconds, opened.abandon, "incomplete", message)

    async def _read(self, chunks: AsyncIterable[str], opened: OpenAnswer) -> None:
        seconds, clock = self.settings.limits.silence_seconds, asyncio.get_running_loop().time
        silence = asyncio.timeout(seconds)
        try:
            async with silence:
                async for chunk in chunks:
                    if not isinstance(chunk, str):
                        kind = type(chunk).__name__
                        opened.abort("aborted", f"a chunk is {kind}; chunks must be str")
                        return
                    chunk.encode()  # half a surrogate pair could be neither judged nor stored
                    opened.feed(chunk)
                    silence.reschedule(clock() + seconds)
            opened.end()
        except Exception as error:
            if silence.expired():
                message = f"no text for {seconds:g} s; raise limits.silence_seconds"
                opened.abort("incomplete", message)
            else:
                opened.abort("aborted", f"the generator raised {type(error).__name__}")
        except asyncio.CancelledError:
            opened.abort("aborted", "the generator was cancelled")
            raise
        finally:
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()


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
        fields = {"id": id, "question": question, "sources": sources, "metadata": metadata}
        preamble = Preamble.model_validate(fields)
        return self._engine.stream(preamble, chunks, on_verdict, stop_on_block=on_verdict is None)
