"""Runs the encoder off the event loop, in batches across answers, the most urgent first."""

import asyncio
import heapq
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from guardrail.judges.local.encoder import Floats, Tokens

_MOST_TOKENS = 192  # a larger batch is no faster for each token, and makes the next one wait
_LOOK_AHEAD = 16


@dataclass(order=True, slots=True)
class _Job:
    due: float
    arrival: int
    tokens: Tokens = field(compare=False)
    result: asyncio.Future[Floats] = field(compare=False)


class Batcher:
    def __init__(self, run: Callable[[Sequence[Tokens]], list[Floats]], threads: int) -> None:
        self._run, self._idle = run, threads
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="judge")
        self._queue: list[_Job] = []
        self._arrivals = count()

    def close(self) -> None:
        for job in self._queue:
            job.result.cancel()
        self._threads.shutdown(wait=False)

    async def vector(self, tokens: Tokens, due: float) -> Floats:
        job = _Job(due, next(self._arrivals), tokens, asyncio.get_running_loop().create_future())
        heapq.heappush(self._queue, job)
        self._dispatch()
        return await job.result

    def _dispatch(self) -> None:
        while self._idle and (batch := self._next_batch()):
            self._idle -= 1
            loop = asyncio.get_running_loop()
            running = loop.run_in_executor(self._threads, self._run, [job.tokens for job in batch])
            running.add_done_callback(partial(self._finished, batch))

    def _next_batch(self) -> list[_Job]:
        batch: list[_Job] = []
        passed_over: list[_Job] = []
        while self._queue and len(passed_over) < _LOOK_AHEAD:
            job = heapq.heappop(self._queue)
            if job.result.done():
                continue  # its answer was dropped
            length, first = job.tokens.padded_length, (batch or [job])[0].tokens
            fits = (length, job.tokens.is_pair) == (first.padded_length, first.is_pair)
            (batch if fits else passed_over).append(job)
            if fits and length * (len(batch) + 1) > _MOST_TOKENS:
                break
        for job in passed_over:
            heapq.heappush(self._queue, job)
        return batch

    def _finished(self, batch: list[_Job], running: asyncio.Future[list[Floats]]) -> None:
        self._idle += 1
        error = running.exception()
        for place, job in enumerate(batch):
            if job.result.done():
                continue
            if error:
                job.result.set_exception(error)
            else:
                job.result.set_result(running.result()[place])
        self._dispatch()
