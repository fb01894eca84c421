"""The guardrail's two calls, through Kafka. With no word from a worker, an answer is blocked."""

import asyncio
import inspect
import logging
from collections.abc import AsyncGenerator, AsyncIterable, Coroutine, Iterable, Mapping
from typing import Any, Self

from guardrail.answer import Answer, Preamble, SourceLike, new_id
from guardrail.engine import OnVerdict
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent, SegmentEvent
from guardrail.settings import Settings
from guardrail.settings.kafka import KafkaSettings
from guardrail.verdict import Verdict
from streams.kafka.generation import Generation
from streams.kafka.listener import Listener
from streams.kafka.outbox import Outbox, partition_of
from streams.kafka.topics import ensure_topics

_MOST_UNSENT_BYTES = 2**26
_KEPT_OF_ID = 400

log = logging.getLogger("streams")


def generation_id(name: str | None) -> str:
    """An id that has not been used, and that begins with the caller's own."""
    return f"{name[:_KEPT_OF_ID]}.{new_id()[:12]}" if name else new_id()


class GateClient:
    """Use as `async with GateClient("localhost:9092") as client`. One serves many answers at once.

    `settings` give the topics and the login; by default they come from the environment.
    `timeout` is how long to wait, in seconds, after the latest chunk.
    `shadow` hands the chunks straight back, and sends a copy to be judged.
    `part=(i, n)` uses only every n-th partition from i, so that each of n clients reads an n-th.
    """

    def __init__(
        self,
        bootstrap_servers: str | None = None,
        *,
        settings: Settings | None = None,
        timeout: float = 30,
        shadow: bool = False,
        part: tuple[int, int] = (0, 1),
    ) -> None:
        if not 0 <= part[0] < part[1]:
            raise GuardrailError(f"part={part}: give (i, n), with i from 0 to n - 1")
        if not 0 < timeout < 1e9:
            raise GuardrailError(f"timeout={timeout}: give a number of seconds above 0")
        self._settings = settings or Settings.load()
        self._kafka = self._settings.kafka
        if bootstrap_servers:
            fields = dict(self._kafka) | {"bootstrap_servers": bootstrap_servers}
            self._kafka = KafkaSettings.model_validate(fields)
        self._timeout, self._shadow, self._part = timeout, shadow, part
        self._tasks: set[asyncio.Task[None]] = set()
        self._connection: asyncio.Task[list[int]] | None = None

    async def __aenter__(self) -> Self:
        self._outbox = Outbox(self._kafka)
        self._gated = Listener(self._kafka, self._kafka.topics.gated)
        self._verdicts = Listener(self._kafka, self._kafka.topics.verdicts)
        self._connection = asyncio.create_task(self._connect())
        try:
            if not self._shadow:
                await self._connection
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        """Waits for generators that are still writing after a block, so that verdicts are whole."""
        assert self._connection
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5 if self._shadow else self._timeout)
        for task in (tasks := [*self._tasks, self._connection]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._connection = None
        await asyncio.gather(self._outbox.close(), self._gated.close(), self._verdicts.close())

    async def check(self, answer: Answer) -> Verdict:
        """For operators: it reads the verdicts topic. Raises `GuardrailError` if none comes."""

        async def whole() -> AsyncGenerator[str, None]:
            yield answer.text

        wire_id = generation_id(answer.id)
        generation = await self._begin(wire_id, answer, read_gated=False, read_verdict=True)
        try:
            await generation.forward(whole())
            verdict = await generation.verdict()
        finally:
            self._forget(generation)
        return verdict.model_copy(update={"id": answer.id or wire_id})

    def stream(
        self,
        chunks: AsyncIterable[str],
        *,
        question: str = "",
        sources: Iterable[SourceLike] = (),
        metadata: Mapping[str, Any] | None = None,
        id: str | None = None,
        on_verdict: OnVerdict | None = None,
        stop_on_block: bool = False,
    ) -> AsyncGenerator[ReaderEvent, None]:
        """Yields what the reader may see, and one `done` last, even if `chunks` raises.

        An `id` must never have been used before. `on_verdict` needs the right to read verdicts.
        After a block `chunks` is still read, so that the verdict is whole, unless `stop_on_block`.
        """
        fields = {"id": id, "question": question, "sources": sources, "metadata": metadata}
        preamble = Preamble.model_validate(fields)
        if self._shadow:
            return self._mirror(preamble.id or new_id(), preamble, chunks, on_verdict)
        return self._stream_as(preamble.id or new_id(), preamble, chunks, on_verdict, stop_on_block)

    async def _stream_as(
        self,
        id: str,
        preamble: Preamble,
        chunks: AsyncIterable[str],
        on_verdict: OnVerdict | None,
        stop_on_block: bool,
    ) -> AsyncGenerator[ReaderEvent, None]:
        generation = await self._begin(id, preamble, read_gated=True, read_verdict=bool(on_verdict))
        forwarding = self._in_background(generation.forward(chunks))
        try:
            while not isinstance(event := await generation.next_event(), DoneEvent):
                yield event
            if stop_on_block and event.action == "block":
                forwarding.cancel()
                generation.end(aborted=True, partial=generation.heard_done)
            yield event
            if on_verdict:
                await _tell(on_verdict, await generation.verdict())
        finally:
            self._forget(generation)
            if not generation.heard_done:
                forwarding.cancel()
                generation.end(aborted=True)

    async def _mirror(
        self, id: str, preamble: Preamble, chunks: AsyncIterable[str], on_verdict: OnVerdict | None
    ) -> AsyncGenerator[ReaderEvent, None]:
        self._check_open()
        copies: asyncio.Queue[str | bool] = asyncio.Queue()  # True ends it whole, False aborted

        async def copied() -> AsyncGenerator[str, None]:
            while isinstance(copy := await copies.get(), str):
                yield copy
            if not copy:
                raise GuardrailError("the generator failed, or its reader left")

        async def send_copy() -> None:
            try:
                generation = await self._begin(id, preamble, False, bool(on_verdict))
                try:
                    await generation.forward(copied())
                    if on_verdict:
                        await _tell(on_verdict, await generation.verdict())
                finally:
                    self._forget(generation)
            except GuardrailError as error:
                log.warning("answer %r was not judged: %s", id, error)

        self._in_background(send_copy())
        index, start, whole = 0, 0, False
        try:
            async for text in chunks:
                copies.put_nowait(text)
                end = start + len(text)
                yield SegmentEvent(
                    id=id,
                    mode="shadow",
                    index=index,
                    start=start,
                    end=end,
                    action="pass",
                    text=text,
                )
                index, start = index + 1, end
            whole = True
        except Exception as error:
            log.warning("answer %r: the generator raised %s", id, type(error).__name__)
        finally:
            copies.put_nowait(whole)
        yield DoneEvent(id=id, mode="shadow", action="pass")

    def _check_open(self) -> asyncio.Task[list[int]]:
        if self._connection is None:
            raise GuardrailError("the client is not connected; use `async with GateClient(...)`")
        return self._connection

    async def _connect(self) -> list[int]:
        topics = self._kafka.topics
        needed = [topics.answers] if self._shadow else [topics.answers, topics.gated]
        count = (await ensure_topics(self._kafka, needed))[topics.answers]
        place, parts = self._part
        partitions = list(range(place % count, count, parts))
        await self._outbox.start(topics.answers)
        if not self._shadow:
            await self._gated.listen(partitions)
        return partitions

    async def _begin(
        self, id: str, preamble: Preamble, read_gated: bool, read_verdict: bool
    ) -> Generation:
        connection = self._check_open()
        if connection.done() and connection.exception():  # only in shadow, which starts anyway
            connection = self._connection = asyncio.create_task(self._connect())
        partitions = await asyncio.shield(connection)
        if self._shadow and self._outbox.unsent_bytes > _MOST_UNSENT_BYTES:
            raise GuardrailError("Kafka is away or too slow")
        key = id.encode()
        if read_gated:
            await self._gated.listen(partitions)
        if read_verdict:
            if not self._verdicts.has_started:
                await ensure_topics(self._kafka, [self._kafka.topics.answers, self._verdicts.topic])
            await self._verdicts.listen(partitions)
        if key in self._gated.receivers or key in self._verdicts.receivers:
            raise GuardrailError(f"answer {id!r} is already open; leave `id` out to get a new one")
        partition = partitions[partition_of(key, len(partitions))]
        topic = self._kafka.topics.answers
        generation = Generation(
            id,
            lambda value: self._outbox.put(topic, partition, key, value),
            self._settings,
            self._timeout,
            has_deadlines=not self._shadow,
        )
        generation.start(preamble)
        if read_gated:
            self._gated.receivers[key] = generation.hear_event
        if read_verdict:
            self._verdicts.receivers[key] = generation.hear_verdict
        return generation

    def _forget(self, generation: Generation) -> None:
        generation.stop_clock()
        for listener in (self._gated, self._verdicts):
            listener.receivers.pop(generation.id.encode(), None)

    def _in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _tell(on_verdict: OnVerdict, verdict: Verdict) -> None:
    if inspect.isawaitable(pending := on_verdict(verdict)):
        await pending
