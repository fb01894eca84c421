"""One answer's input events, on their way to its gate. It keeps the time limits.

Deltas gather until `flush`, so the gate is fed once for each batch, and not at all for an answer
in a backlog whose `end` says that nobody is listening.

Pauses are measured between the records' own timestamps, so that a replay sees the same ones. The
clock counts only where the log is known to hold nothing more.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from guardrail.answer import Answer, Preamble, source_size
from guardrail.engine import Engine
from guardrail.events import End, MoreSources, ReaderEvent, Start
from guardrail.open_answer import Emitted, OpenAnswer
from guardrail.verdict import Code, Verdict
from streams.kafka import sequence

_GRACE_SECONDS = 2


class Incoming:
    def __init__(
        self,
        engine: Engine,
        emit: Callable[[Emitted], None],
        published: Sequence[ReaderEvent],
        first: Start | Answer,
        timestamp: int,
    ) -> None:
        self._engine, self._emit, self._published = engine, emit, published
        self._limits = engine.settings.limits
        self._preamble: Preamble = first
        self._sources = [(source, [source.text]) for source in first.sources]
        self._source_size = source_size(first.sources)
        self._sequence = sequence.Sequence()
        self._text: list[str] = []
        self._text_size = 0
        self._opened: OpenAnswer | None = None
        self._timers: list[asyncio.TimerHandle] = []
        self._deadline = float("inf")
        self._last_stamp = timestamp
        self._final_stamp = timestamp + self._limits.answer_seconds * 1000
        self._longest_pause = self._limits.silence_seconds * 1000
        self._read_at = time.monotonic()
        self.takes_text, self.is_replayed = True, False

    @property
    def waiting(self) -> int:
        return self._opened.waiting if self._opened else 0

    def take_delta(self, seq: int, text: str, timestamp: int) -> None:
        try:
            if (
                self.takes_text
                and self._in_time(timestamp)
                and self._sequence.is_new_delta(seq, text)
            ):
                self._text.append(text)
                self._text_size += len(text)
                if self._text_size > self._limits.text_characters:
                    self.flush()
        except sequence.SequenceError as error:
            self._abort(error.code, str(error))

    def take(self, event: Answer | Start | MoreSources | End, timestamp: int) -> None:
        if isinstance(event, Start | End) and event.deadline:
            self._expire_at(event.deadline)
        try:
            if not (self.takes_text and self._in_time(timestamp)):
                return
            if isinstance(event, Answer):
                self._text.append(event.text)
                self._end(OpenAnswer.end)
            elif not self._sequence.is_new(event):
                return
            elif isinstance(event, MoreSources):
                self._add_sources(event)
            elif isinstance(event, End) and event.partial:
                self._end(OpenAnswer.cut_short)
            elif isinstance(event, End) and event.aborted:
                self._abort("aborted", "the generator failed, or its reader left")
            elif isinstance(event, End):
                self._end(OpenAnswer.end)
        except sequence.SequenceError as error:
            self._abort(error.code, str(error))

    def flush(self) -> None:
        self._read_at = time.monotonic()
        if self._text:
            text, self._text = "".join(self._text), []
            self._open().feed(text)

    def defer(self) -> None:
        """In place of `flush`, while the partition is behind."""
        self._read_at = time.monotonic()

    def watch(self, caught_up_at: float, log_stamp: int) -> None:
        """`log_stamp` is the partition's latest timestamp, which may be from another clock."""
        silence = self._limits.silence_seconds
        if self.is_replayed and time.time() * 1000 - self._last_stamp > self._longest_pause:
            silence = min(silence, _GRACE_SECONDS)  # or each rebalance would start the wait anew
        log_moved_on = log_stamp - self._last_stamp > self._longest_pause
        if (time.monotonic() if log_moved_on else caught_up_at) - self._read_at > silence:
            self._fall_silent()

    def drop(self) -> None:
        self._close()
        if self._opened:
            self._opened.drop()

    def _in_time(self, timestamp: int) -> bool:
        if timestamp - self._last_stamp > self._longest_pause:
            self._fall_silent()
        elif timestamp > self._final_stamp:
            self._abort("incomplete", self._too_long())
        self._last_stamp = timestamp
        return self.takes_text

    def _fall_silent(self) -> None:
        seconds = self._limits.silence_seconds
        self._abort("incomplete", f"no text for {seconds:g} s; raise limits.silence_seconds")

    def _too_long(self) -> str:
        seconds = self._limits.answer_seconds
        return f"not whole and judged within {seconds:g} s; raise limits.answer_seconds"

    def _add_sources(self, event: MoreSources) -> None:
        sources = iter(event.sources)
        if event.continues and self._sources and event.sources:
            self._sources[-1][1].append(next(sources).text)
        self._sources += [(source, [source.text]) for source in sources]
        self._source_size += source_size(event.sources)
        if self._source_size > (limit := self._limits.source_characters):
            message = f"more than {limit:,} characters of sources; raise limits.source_characters"
            self._abandon("too_large", message)

    def _expire_at(self, deadline: datetime) -> None:
        if (at := deadline.timestamp()) < self._deadline:
            self._deadline = at
            self._abandon_in(
                at - time.time(), "expired", "its deadline passed; nobody is listening"
            )

    def _abandon_in(self, seconds: float, code: Code, message: str) -> None:
        if seconds <= 0:
            self._abandon(code, message)
        elif not (self._opened and self._opened.closed):
            loop = asyncio.get_running_loop()
            self._timers.append(loop.call_later(seconds, self._abandon, code, message))

    def _abandon(self, code: Code, message: str) -> None:
        self._sources.clear()  # if the gate is not open yet, the judge need not read them
        self._open().abandon(code, message)

    def _abort(self, code: Code, message: str) -> None:
        if self.takes_text:
            self._end(lambda opened: opened.abort(code, message))

    def _end(self, end: Callable[[OpenAnswer], None]) -> None:
        self.takes_text = False
        self.flush()
        end(self._open())
        self._abandon_in(self._limits.answer_seconds, "incomplete", self._too_long())

    def _open(self) -> OpenAnswer:
        if self._opened is None:
            sources = tuple(
                source if len(texts) == 1 else source.model_copy(update={"text": "".join(texts)})
                for source, texts in self._sources
            )
            preamble = self._preamble.model_copy(update={"sources": sources})
            self._opened = self._engine.open(preamble, self._pass_on, self._published)
        return self._opened

    def _pass_on(self, output: Emitted) -> None:
        if isinstance(output, Verdict):
            self._close()
        self._emit(output)

    def _close(self) -> None:
        self.takes_text = False
        self._text.clear()
        for timer in self._timers:
            timer.cancel()
