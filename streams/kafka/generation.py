"""One answer, as its client sees it: events go out, the reader's events and a verdict come back."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable

from aiokafka import ConsumerRecord
from pydantic import ValidationError

from guardrail.answer import Preamble
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent
from guardrail.settings import Settings
from guardrail.verdict import Code, Verdict
from streams.kafka.outbox import Stored
from streams.kafka.reading import HoleError, Reading
from streams.kafka.sequence import SequenceError
from streams.kafka.wire import GROUP_HEADER, EventWriter

log = logging.getLogger("streams")


class Generation:
    def __init__(
        self,
        answer_id: str,
        put: Callable[[bytes], Stored],
        settings: Settings,
        timeout: float,
        has_deadlines: bool,
    ) -> None:
        self.id, self._put, self._settings = answer_id, put, settings
        self._timeout, self._has_deadlines = timeout, has_deadlines
        self._writer = EventWriter(answer_id, settings.kafka.max_message_bytes)
        self._reading = Reading()
        self._events: asyncio.Queue[ReaderEvent | GuardrailError] = asyncio.Queue()
        self._verdicts: asyncio.Queue[Verdict | GuardrailError] = asyncio.Queue()
        self._last_stored: Stored | None = None
        self._last_chunk_at = time.monotonic()
        self._ended = self.heard_done = False

    def start(self, preamble: Preamble) -> None:
        # When the last chunk will come is not known yet: `end` brings the deadline forward.
        longest = self._settings.limits.answer_seconds + self._timeout
        self._send(self._writer.start(preamble, longest if self._has_deadlines else None))
        self._watch_clock()

    async def forward(self, chunks: AsyncIterable[str]) -> None:
        """Goes on after a block, so that the stored verdict is whole."""
        limits, size, whole = self._settings.limits, 0, False
        try:
            async with asyncio.timeout(limits.answer_seconds):
                async for chunk in chunks:
                    self._send(self._writer.deltas(chunk))
                    self._last_chunk_at = time.monotonic()
                    size += len(chunk)
                    if self.heard_done and size > limits.text_characters:
                        return
            whole = True
        except SequenceError as error:
            self._send([self._writer.fault(error.code)])
        except Exception as error:
            log.warning("answer %r: the generator raised %s", self.id, type(error).__name__)
        finally:
            self.end(aborted=not whole)
            if isinstance(chunks, AsyncGenerator):
                await chunks.aclose()

    def end(self, aborted: bool, partial: bool = False) -> None:
        if not self._ended:
            self._ended = True
            left = self._last_chunk_at + self._timeout - time.monotonic()
            self._send([self._writer.end(aborted, partial, left if self._has_deadlines else None)])

    async def next_event(self) -> ReaderEvent:
        if isinstance(event := await self._events.get(), GuardrailError):
            raise event
        return event

    async def verdict(self) -> Verdict:
        if isinstance(verdict := await self._verdicts.get(), GuardrailError):
            raise verdict
        return verdict

    def hear_event(self, record: ConsumerRecord | GuardrailError) -> None:
        if isinstance(record, GuardrailError):
            return self._fail(record)
        try:
            if event := self._reading.take(record.value):
                self.heard_done = isinstance(event, DoneEvent)
                self._events.put_nowait(event)
        except HoleError:
            self._block("conflict")
        return None

    def hear_verdict(self, record: ConsumerRecord | GuardrailError) -> None:
        if isinstance(record, GuardrailError):
            return self._fail(record)
        try:
            verdict = Verdict.model_validate_json(record.value or b"")
        except ValidationError:
            return None
        # A trial group may judge the same input in shadow. Its verdict is not the one asked for.
        ours = (GROUP_HEADER, self._settings.kafka.group_id.encode()) in record.headers
        if ours or verdict.mode != "shadow" or not self._has_deadlines:
            self._verdicts.put_nowait(verdict)
        return None

    def stop_clock(self) -> None:
        self._timer.cancel()

    def _send(self, values: Iterable[bytes]) -> None:
        for value in values:
            if (stored := self._put(value)) is not self._last_stored:
                self._last_stored = stored
                stored.add_done_callback(self._note_refusal)

    def _note_refusal(self, stored: Stored) -> None:
        if isinstance(error := stored.exception(), GuardrailError):
            log.warning("answer %r was not sent: %s", self.id, error)
            self._fail(error)

    def _watch_clock(self) -> None:
        if (left := self._last_chunk_at + self._timeout - time.monotonic()) > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._watch_clock)
            return
        self._block("expired")
        cause = f"no verdict within {self._timeout:g} s; is `guardrail worker` running?"
        self._verdicts.put_nowait(GuardrailError(cause))

    def _block(self, code: Code) -> None:
        policy = self._settings.policy
        self._events.put_nowait(
            DoneEvent(
                id=self.id,
                mode=policy.mode,
                action="block",
                codes=(code,),
                message=policy.block_message,
            )
        )

    def _fail(self, error: GuardrailError) -> None:
        self._events.put_nowait(error)
        self._verdicts.put_nowait(error)
