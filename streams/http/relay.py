"""One answer on a WebSocket: its numbered events become the chunks that a gate reads."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Any

from guardrail.answer import Preamble, new_id, source_size
from guardrail.errors import GuardrailError
from guardrail.events import Delta, DoneEvent, End, InputEvent, MoreSources, Start
from guardrail.settings import Settings
from guardrail.verdict import Code
from streams.http.judging import Chunks, Judging
from streams.kafka.sequence import Sequence, SequenceError

Send = Callable[[dict[str, Any]], Awaitable[None]]


def blocked(id: str, code: Code, settings: Settings) -> DoneEvent:
    """For an answer that ends where no gate can say so."""
    mode, message = settings.policy.mode, settings.policy.block_message
    return DoneEvent(id=id, mode=mode, action="block", codes=(code,), message=message)


class Relay:
    def __init__(self, start: Start, settings: Settings) -> None:
        self._start, self._settings = start, settings
        self._sequence = Sequence()
        self._sequence.is_new(start)
        self._sources, self._source_size = list(start.sources), source_size(start.sources)
        self._text: asyncio.Queue[Delta | End | SequenceError] = asyncio.Queue()
        self._deadline = start.deadline
        self._timeout: asyncio.Timeout | None = None

    def take(self, event: InputEvent) -> None:
        try:
            if not self._sequence.is_new(event):
                return
        except SequenceError as error:
            self._text.put_nowait(error)
            return
        if isinstance(event, MoreSources):
            self._add_sources(event)
        elif not isinstance(event, Start):
            self._text.put_nowait(event)
        if isinstance(event, End) and event.deadline:
            self._deadline = event.deadline
            self._watch_deadline()

    async def run(self, judging: Judging, send: Send) -> None:
        """Sends one `done`, and sends it last."""
        id = self._start.id
        try:
            async with asyncio.timeout(None) as self._timeout:
                self._watch_deadline()
                done = await self._gate(judging, send)
        except TimeoutError:
            done = blocked(id, "expired", self._settings)
        except GuardrailError as error:
            await send({"type": "error", "id": id, "message": str(error)})
            done = blocked(id, "judge_failed", self._settings)
        finally:
            self._timeout = None
        await send(done.model_dump() | {"id": id})

    async def _gate(self, judging: Judging, send: Send) -> DoneEvent:
        # The sources are whole only when the text begins.
        seconds = self._settings.limits.silence_seconds
        try:
            async with asyncio.timeout(seconds):
                first = await self._text.get()
        except TimeoutError:
            cause = f"no text for {seconds:g} s; raise limits.silence_seconds"
            first = SequenceError("incomplete", cause)
        await asyncio.sleep(0)  # a deadline that has passed strikes here, before any judging
        async with aclosing(judging.stream(self._preamble(), self._chunks(first))) as events:
            while not isinstance(event := await anext(events), DoneEvent):
                await send(event.model_dump() | {"id": self._start.id})
        return event

    def _preamble(self) -> Preamble:
        id = self._start.id
        if self._settings.serve.judge_in == "workers":
            id = f"{id:.400}.{new_id()}"  # on Kafka, another socket's "a1" would be this one
        return self._start.model_copy(update={"id": id, "sources": tuple(self._sources)})

    async def _chunks(self, item: Delta | End | SequenceError) -> Chunks:
        while isinstance(item, Delta):
            yield item.text
            item = await self._text.get()
        if isinstance(item, SequenceError):
            raise item
        if item.aborted or item.partial:
            raise GeneratorFailed

    def _add_sources(self, event: MoreSources) -> None:
        if self._source_size > self._settings.limits.source_characters:
            return  # the gate will refuse what there is
        sources = list(event.sources)
        self._source_size += source_size(sources)
        if event.continues and sources and self._sources:
            last = self._sources.pop()
            sources[0] = last.model_copy(update={"text": last.text + sources[0].text})
        self._sources += sources

    def _watch_deadline(self) -> None:
        is_enforced = self._settings.policy.mode != "shadow"
        if is_enforced and self._deadline and self._timeout and not self._timeout.expired():
            left = (self._deadline - datetime.now(UTC)).total_seconds()
            self._timeout.reschedule(asyncio.get_running_loop().time() + left)


class GeneratorFailed(Exception):
    """The caller ended its answer as aborted."""
