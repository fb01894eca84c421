"""A worker's life: check the topics, load the judge, join the group, and leave it in good order."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager

import structlog
from aiohttp import web
from aiokafka import AIOKafkaConsumer, errors
from prometheus_client.aiohttp import make_aiohttp_handler

from guardrail.engine import Engine
from guardrail.errors import GuardrailError
from streams.kafka.connection import explain_failure, open_consumer, stop_consumer
from streams.kafka.topics import ensure_topics, fit_to_topics
from streams.kafka.worker.faust_app import GuardrailApp
from streams.kafka.worker.metrics import READY
from streams.kafka.worker.tenure import Tenure

log = structlog.get_logger()


class Worker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ended = asyncio.Event()
        self._failure: BaseException | None = None
        self.tenure: Tenure | None = None

    @property
    def is_ready(self) -> bool:
        """The judge is loaded, and the group has lately confirmed this worker."""
        return self.tenure is not None and self.tenure.is_ours

    async def run(self) -> None:
        """Until `stop`. Raises `GuardrailError` for what an operator must put right."""
        working = asyncio.create_task(self._work())
        working.add_done_callback(lambda _: self.stop())
        try:
            await self._ended.wait()
        finally:
            self.stop()
            working.cancel()
            await asyncio.wait([working])
        failure = self._failure or (None if working.cancelled() else working.exception())
        if isinstance(failure, errors.KafkaError):
            raise explain_failure(self._engine.settings.kafka, failure) from None
        if failure:
            raise failure

    def stop(self) -> None:
        self._ended.set()

    def fail(self, error: BaseException) -> None:
        if not self._ended.is_set():
            self._failure = error
            self.stop()

    def take_over(self, consumer: AIOKafkaConsumer, partitions: Collection[int]) -> None:
        if not self._ended.is_set():
            shared = self._engine, self._kafka, self._counts, consumer, self._scout
            self.tenure = Tenure(*shared, partitions, self.fail)

    async def hand_over(self) -> None:
        tenure, self.tenure = self.tenure, None
        if tenure:
            await tenure.hand_over()

    async def _work(self) -> None:
        settings = self._engine.settings
        kafka, shadow = settings.kafka, settings.policy.mode == "shadow"
        topics = [topic for topic in kafka.topics if not (shadow and topic == kafka.topics.gated)]
        self._counts = await ensure_topics(kafka, topics)
        self._kafka = await fit_to_topics(kafka, topics)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._engine)
            self._scout = await stack.enter_async_context(
                open_consumer(
                    kafka,
                    isolation_level="read_committed",
                    auto_offset_reset="earliest",
                    fetch_max_wait_ms=10,
                )
            )
            app = GuardrailApp(kafka, self)
            stack.push_async_callback(self._leave, app)
            log.info("joining", group=kafka.group_id, mode=settings.policy.mode)
            await app.start()
            await self._ended.wait()

    async def _leave(self, app: GuardrailApp) -> None:
        await self.hand_over()
        if app.kafka_consumer:
            await stop_consumer(app.kafka_consumer)  # first: readers wait until the group knows
        await app.stop()
        log.info("left the group")


async def serve(engine: Engine, host: str, port: int) -> None:
    """Runs a worker and its probes until SIGTERM or Ctrl-C."""
    worker = Worker(engine)
    READY.set_function(lambda: worker.is_ready)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, worker.stop)
    gc.freeze()  # or every full collection walks the libraries, while readers wait
    gc.set_threshold(20_000)  # a batch of records is then freed before any collection sees it
    async with probes(lambda: worker.is_ready, host, port):
        await worker.run()


@asynccontextmanager
async def probes(is_ready: Callable[[], bool], host: str, port: int) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        if is_ready():
            return web.Response(text="ready\n")
        return web.Response(text="the judge is loading, or the group is not joined\n", status=503)

    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler())
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            raise GuardrailError(f"{host}:{port}: {error}; choose another --port") from None
        yield
    finally:
        await runner.cleanup()
