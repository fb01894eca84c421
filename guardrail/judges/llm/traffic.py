"""When a call may go to a server: in its turn, within the rate, and unless the server is down."""

import asyncio
import heapq
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count

from asyncio_throttle.throttler import Throttler

MINUTE = 60.0
# A segment's calls go out together, and the first to fail cancels the rest. A trial of one call
# would be cancelled by its refused sibling every time, and the breaker would never close.
_TRIAL_SECONDS = 1


class Admission:
    """Every attempt passes here, so retries count. The call that is due first goes first."""

    def __init__(self, max_in_flight: int, per_minute: int | None) -> None:
        self._free = max_in_flight
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._arrivals = count()
        self._throttler = Throttler(per_minute, MINUTE) if per_minute else None
        # The throttler polls and keeps no order, so only the first in line is let at it.
        self._line = asyncio.Lock()
        self.paused_until = 0.0

    def pause(self, seconds: float) -> None:
        """Retry-After speaks for the server, so it holds back every call, not just one."""
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    @asynccontextmanager
    async def turn(self, due: float) -> AsyncIterator[None]:
        await self._take_slot(due)
        try:
            async with self._line:
                await self._sit_out_pause()
                if self._throttler:
                    await self._throttler.acquire()  # type: ignore[no-untyped-call]
                    await self._sit_out_pause()
            yield
        finally:
            self._pass_slot_on()

    async def _sit_out_pause(self) -> None:
        while (left := self.paused_until - time.monotonic()) > 0:  # noqa: ASYNC110 (it can grow)
            await asyncio.sleep(left)

    async def _take_slot(self, due: float) -> None:
        if self._free:
            self._free -= 1
            return
        slot = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (due, next(self._arrivals), slot))
        try:
            await slot
        except asyncio.CancelledError:
            if not slot.cancelled():
                self._pass_slot_on()
            raise

    def _pass_slot_on(self) -> None:
        while self._waiting:
            *_, slot = heapq.heappop(self._waiting)
            if not slot.cancelled():
                slot.set_result(None)
                return
        self._free += 1


class Breaker:
    """Counts calls that failed for good, not attempts: a blip that retries mend never opens it."""

    def __init__(
        self, failures: int, seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._most, self._seconds, self._clock = failures, seconds, clock
        self._failures = 0
        self._next_trial = self._trial_ends = 0.0
        self.last_cause = ""

    def allows(self) -> bool:
        if self._failures < self._most:
            return True
        if (now := self._clock()) >= self._next_trial:
            self._next_trial, self._trial_ends = now + self._seconds, now + _TRIAL_SECONDS
        return now < self._trial_ends

    def served(self) -> None:
        self._failures = 0

    def failed(self, cause: str) -> None:
        self._failures, self._trial_ends = self._failures + 1, 0
        self._next_trial, self.last_cause = self._clock() + self._seconds, cause
