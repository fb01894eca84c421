"""Drives one gate: hands its segments to the judge, and its outputs to a transport.

No method waits. Outputs arrive through `emit`, in order, and the verdict is the last of them.
Only in shadow can text follow it: that which comes after a limit has ended the judging.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime

from guardrail import metrics
from guardrail.errors import JudgeError
from guardrail.events import ReaderEvent, SegmentEvent
from guardrail.gate import Gate, Output, ToJudge
from guardrail.judges.protocols import Case, Ledger
from guardrail.policy import Judgement
from guardrail.text.outline import Context
from guardrail.text.segmenter import Segment
from guardrail.verdict import Alert, Code, Verdict

Prepare = Callable[[Segment, Context], asyncio.Task[object] | None]
Emitted = ReaderEvent | Alert | Verdict

_MOST_IN_FLIGHT = 32  # so that one huge answer cannot fill the judge's queue


class BrokenCase:
    """Stands in for a case that the judge could not open, so that `on_judge_error` decides."""

    def __init__(self, error: Exception) -> None:
        self._error, self.ledger = error, Ledger()

    async def judge(self, segment: Segment, context: Context) -> Judgement:
        raise self._error.with_traceback(None)


class OpenAnswer:
    def __init__(
        self, gate: Gate, case: Case, emit: Callable[[Emitted], None], counted: bool = True
    ) -> None:
        self._gate, self._case, self._emit, self._counted = gate, case, emit, counted
        self._queued: deque[ToJudge] = deque()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._prepare: Prepare | None = getattr(case, "prepare", None)
        self._preparing: set[asyncio.Task[object]] = set()
        self._size = 0
        self._arrivals: deque[tuple[int, float]] = deque()
        self._dropped = self.closed = False
        metrics.OPEN_ANSWERS.inc()

    @property
    def waiting(self) -> int:
        """Segments that the judge has yet to return."""
        return len(self._queued) + len(self._in_flight)

    def feed(self, text: str) -> None:
        if not text:
            return
        self._size += len(text)
        self._arrivals.append((self._size, time.monotonic()))
        self._handle(self._gate.feed(text))
        if self._prepare and (draft := self._gate.draft()):
            # An answer that is behind gains nothing by a guess.
            has_room = not self.closed and len(self._in_flight) < _MOST_IN_FLIGHT
            if has_room and (task := self._prepare(draft.segment, draft.context)):
                self._preparing.add(task)
                task.add_done_callback(self._preparing.discard)

    def end(self) -> None:
        self._handle(self._gate.end())

    def abort(self, code: Code, message: str) -> None:
        """The text ended early. Its whole sentences are still judged, then the answer blocks."""
        self._handle(self._gate.abort(code, message))

    def abandon(self, code: Code, message: str) -> None:
        """Blocks now, without waiting for the judge."""
        self._handle(self._gate.abandon(code, message))

    def give_up(self, code: Code, message: str) -> None:
        """As `abandon`, but in shadow the text goes on passing until `end` or `abort`."""
        self._handle(self._gate.give_up(code, message))

    def cut_short(self) -> None:
        """After a block: the generator is stopped, and the verdict is `partial`."""
        self._handle(self._gate.cut_short())

    def drop(self) -> None:
        """Stops all work and gives no verdict, as when another worker takes the answer over."""
        self._dropped = True
        self._emit = lambda _: None  # its transport points back here, and would keep both in memory
        self._close()

    def _close(self) -> None:
        if not self.closed:
            self.closed = True
            metrics.OPEN_ANSWERS.dec()
            self._queued.clear()
            for task in (*self._in_flight, *self._preparing):
                task.cancel()
            self._in_flight.clear()

    def _handle(self, outputs: list[Output]) -> None:
        for output in outputs:
            if self._dropped:
                return
            if isinstance(output, ToJudge):
                self._queued.append(output)
                continue
            if isinstance(output, SegmentEvent) and self._counted:
                self._observe_hold(output)
            elif isinstance(output, Alert) and self._counted:
                metrics.count_alert(output)
            self._tell(output)
        if self._gate.finished and not self.closed:
            self._close()
            ledger = self._case.ledger
            verdict = self._gate.verdict(datetime.now(UTC), ledger.judges, ledger.tokens)
            if self._counted:
                metrics.count_verdict(verdict)
            self._tell(verdict)
        while self._queued and len(self._in_flight) < _MOST_IN_FLIGHT and not self.closed:
            self._in_flight.add(asyncio.create_task(self._judge(self._queued.popleft())))

    def _tell(self, output: Emitted) -> None:
        try:
            self._emit(output)
        except Exception as error:
            # A listener that fails on an alert must not cost the reader the `done` behind it.
            message = f"a listener failed on a {type(output).__name__}"
            asyncio.get_running_loop().call_exception_handler(
                {"message": message, "exception": error}
            )

    def _observe_hold(self, event: SegmentEvent) -> None:
        while self._arrivals[0][0] < event.end and len(self._arrivals) > 1:
            self._arrivals.popleft()
        metrics.HOLD_SECONDS.observe(time.monotonic() - self._arrivals[0][1])

    async def _judge(self, work: ToJudge) -> None:
        try:
            judgement = await self._case.judge(work.segment, work.context)
        except JudgeError as error:
            judgement = _failed(error)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            judgement = _failed(JudgeError("internal", "the judge's work was cancelled"))
        except Exception as error:
            # Only the type is told: the message could quote the answer.
            judgement = _failed(JudgeError("internal", f"the judge raised {type(error).__name__}"))
        self._in_flight.discard(asyncio.current_task())
        if not self.closed:
            self._handle(self._gate.judged(work.segment.index, judgement))


def _failed(error: JudgeError) -> Judgement:
    metrics.JUDGE_ERRORS.labels(error.kind).inc()
    is_language = error.kind == "unsupported_language"
    return Judgement(
        failure=("unsupported_language" if is_language else "judge_failed", str(error))
    )
