"""Posts a notice to Alertmanager or a webhook, again and again until it is taken.

A URL may be a credential, so neither it nor an error that could quote it is logged.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import aiohttp
import orjson
import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge
from yarl import URL

from guardrail.settings import Settings
from streams.alerts.notice import Notice

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30
_TIMEOUT = aiohttp.ClientTimeout(total=10)
_BODY_REFUSED = {400, 413, 422}

# Not the default registry: the gate's metrics, all at 0, would make this look like a worker.
REGISTRY = CollectorRegistry()
DELIVERED = Counter(
    "guardrail_alerts_delivered", "Claims that a receiver took.", ["receiver"], registry=REGISTRY
)
FAILING = Gauge(
    "guardrail_alert_delivery_failing",
    "1 while a claim waits for a receiver that does not take it.",
    ["receiver"],
    registry=REGISTRY,
)

log = structlog.get_logger()

Request = tuple[bytes, Mapping[str, str]]  # body and headers


@dataclass(frozen=True, slots=True)
class Receiver:
    name: str
    urls: Sequence[URL]  # members of one cluster: each is told, and one that takes it is enough
    request: Callable[[Notice], Request]
    settings: Settings

    async def deliver(self, session: aiohttp.ClientSession, notice: Notice) -> None:
        bare = notice.without_text(self.settings.metrics.metadata_keys)
        told = notice if self.settings.alerts.include_text else bare
        pause = _FIRST_PAUSE_SECONDS
        while True:
            request = self.request(told)
            results = await asyncio.gather(*(_post(session, url, request) for url in self.urls))
            if any(result in range(200, 300) for result in results):
                break
            FAILING.labels(self.name).set(1)
            log.error("not delivered yet", receiver=self.name, id=notice.id, answers=results)
            if _BODY_REFUSED.intersection(results):
                # One body that is too large must not hold up every page behind it.
                told = bare if told is notice else notice.without_text(())
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        FAILING.labels(self.name).set(0)
        DELIVERED.labels(self.name).inc()
        log.info("delivered", receiver=self.name, id=notice.id, severity=notice.severity)


def receivers_in(settings: Settings) -> list[Receiver]:
    alerts = settings.alerts

    def for_alertmanager(notice: Notice) -> Request:
        active = timedelta(seconds=alerts.active_seconds)
        return orjson.dumps([notice.for_alertmanager(datetime.now(UTC), active)]), {}

    def for_webhook(notice: Notice) -> Request:
        headers = {"Idempotency-Key": notice.identity}
        if alerts.webhook_token:
            headers["Authorization"] = f"Bearer {alerts.webhook_token.get_secret_value()}"
        return notice.model_dump_json().encode(), headers

    receivers = []
    if alerts.alertmanager_urls:
        bases = [URL(url.get_secret_value()) for url in alerts.alertmanager_urls]
        urls = [base / "api/v2/alerts" for base in bases]
        receivers.append(Receiver("alertmanager", urls, for_alertmanager, settings))
    if alerts.webhook_url:
        urls = [URL(alerts.webhook_url.get_secret_value())]
        receivers.append(Receiver("webhook", urls, for_webhook, settings))
    for receiver in receivers:
        DELIVERED.labels(receiver.name)
        FAILING.labels(receiver.name)
    return receivers


async def _post(session: aiohttp.ClientSession, url: URL, request: Request) -> int | str:
    """The status, or the kind of failure."""
    body, headers = request
    try:
        async with session.post(
            url,
            data=body,
            headers={"Content-Type": "application/json", **headers},
            timeout=_TIMEOUT,
            allow_redirects=False,  # a login page's 200 would count as delivered
        ) as response:
            return response.status
    except (aiohttp.ClientError, TimeoutError) as error:
        return type(error).__name__
