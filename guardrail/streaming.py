"""One answer read from an async generator, and what becomes of it when something goes wrong.

The generator runs in a task of its own, so neither a slow judge nor a slow reader holds it up.
In shadow only the generator's end or the reader's leaving stops the text: a limit or a bad chunk
stops the judging alone.
"""

import asyncio
import inspect
import re
from collections.abc import AsyncGenerator, AsyncIterable, Callable
from contextlib import suppress

from guardrail.errors import TextError
from guardrail.events import DoneEvent, ReaderEvent
from guardrail.open_answer import Emitted, OpenAnswer
from guardrail.settings import Settings
from guardrail.verdict import Alert, Code, Verdict

OnVerdict = Callable[[Verdict], object]  # may be async

_SURROGATE = re.compile("[\ud800-\udfff]")


class Stream:
    def __init__(
        self,
        open_answer: Callable[[Callable[[Emitted], None]], OpenAnswer],
        chunks: AsyncIterable[str],
        settings: Settings,
        on_verdict: OnVerdict | None,
        on_alert: Callable[[Alert], None] | None,
        stop_on_block: bool,
    ) -> None:
        self._limits, self._shadow = settings.limits, settings.policy.mode == "shadow"
        self._on_verdict, self._on_alert, self._stop_on_block = on_verdict, on_alert, stop_on_block
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[ReaderEvent] = asyncio.Queue()
        self._verdict: asyncio.Future[Verdict] = self._loop.create_future()
        self._wants_text = True
        self.told_done = False
        self.opened = open_answer(self._emit)
        self._last_heard = self._loop.time()
        self._silence = self._loop.call_later(self._limits.silence_seconds, self._check_silence)
        self._reading = asyncio.create_task(self._read(chunks))
        self.whole = asyncio.create_task(self._see_through())

    async def next_event(self) -> ReaderEvent:
        return await self._events.get()

    def reader_left(self) -> None:
        if not self.told_done:
            self._stop_reading()
            self.opened.abandon("aborted", "the reader left before the answer was whole")

    def _emit(self, output: Emitted) -> None:
        if isinstance(output, Verdict):
            if not self._verdict.done():
                self._verdict.set_result(output)
        elif isinstance(output, Alert):
            if self._on_alert:
                self._on_alert(output)
        else:
            self._events.put_nowait(output)
            if isinstance(output, DoneEvent):
                self.told_done = True
                if output.action == "block" and self._stop_on_block:
                    self._loop.call_soon(self._cut_short)

    def _cut_short(self) -> None:
        self._stop_reading()
        self.opened.cut_short()

    def _stop_reading(self) -> None:
        # At most once: a second cancellation would interrupt the generator's own clean-up.
        if self._wants_text:
            self._wants_text = False
            self._reading.cancel()

    def _fail(self, code: Code, message: str) -> None:
        if self._shadow:
            self.opened.give_up(code, message)
        else:
            self.opened.abort(code, message)

    def _check_silence(self) -> None:
        seconds = self._limits.silence_seconds
        if (left := self._last_heard + seconds - self._loop.time()) > 0:
            self._silence = self._loop.call_later(left, self._check_silence)
        elif self._wants_text:
            self._fail("incomplete", f"no text for {seconds:g} s; raise limits.silence_seconds")
            if not self._shadow:
                self._stop_reading()

    async def _read(self, chunks: AsyncIterable[str]) -> None:
        try:
            async for chunk in chunks:
                self._last_heard = self._loop.time()
                if not self._take(chunk) and not self._shadow:
                    return
                # A generator that never waits would starve the judge, the reader and the timers.
                await asyncio.sleep(0)
                if not self._wants_text:
                    return
            self.opened.end()
        except TextError as error:
            self.opened.abort(error.code, str(error))
        except Exception as error:
            # Only the type is told: the message could hold a key.
            self.opened.abort("aborted", f"the generator raised {type(error).__name__}")
        except asyncio.CancelledError:
            self.opened.abort("aborted", "the generator was cancelled")
            raise
        finally:
            self._wants_text = False
            if isinstance(chunks, AsyncGenerator):
                with suppress(Exception):  # the answer's fate is settled
                    await chunks.aclose()

    def _take(self, chunk: object) -> bool:
        if not isinstance(chunk, str):
            self._fail("aborted", f"a chunk is {type(chunk).__name__}; chunks must be str")
            return False
        text, halves = _SURROGATE.subn("\ufffd", chunk)
        if halves:
            self._fail("aborted", "a chunk holds half a surrogate pair; cut between characters")
        self.opened.feed(text)
        return not halves

    async def _see_through(self) -> None:
        try:
            verdict = await self._verdict
        finally:
            self._silence.cancel()
        if not self._shadow:
            self._stop_reading()
            await asyncio.wait([self._reading], timeout=self._limits.silence_seconds)
        if self._on_verdict and inspect.isawaitable(pending := self._on_verdict(verdict)):
            await pending
