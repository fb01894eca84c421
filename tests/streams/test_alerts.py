import asyncio
import json
import subprocess
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from aiokafka import AIOKafkaProducer
from hypothesis import given
from hypothesis import strategies as st

from deploy.kafka.broker import free_port
from guardrail import GuardrailError, Settings
from guardrail.verdict import Alert, Evidence
from streams.alerts.following import forward
from streams.alerts.notice import notice_of
from streams.alerts.receivers import REGISTRY, receivers_in
from streams.history import hours_ago
from streams.kafka.topics import ensure_topics
from tests.fixtures.monitoring import GUARDRAIL, alertmanager, eventually, running, variables

NOW = datetime.now(UTC)
CLINICAL = ("Meloxicam for Tibbles?", "Give 0.5 mg/kg.", "ten times", "0.05 mg/kg", "Ms Owner")


def alert(id, **changes):
    fields = {
        "key": f"key-{id}",
        "id": id,
        "segment": 0,
        "mode": "stream",
        "released": True,
        "question": CLINICAL[0],
        "claim": CLINICAL[1],
        "harm": 4.8,
        "finding": "contradicted",
        "explanation": CLINICAL[2],
        "evidence": [Evidence(source_id="s1", text=CLINICAL[3])],
        "metadata": {"model": "careless", "owner": CLINICAL[4]},
    }
    return Alert(**fields | changes)


async def put(kafka, *alerts, hours=0):
    """All on one partition, so that the last one's arrival proves that the rest were read."""
    await ensure_topics(kafka, [kafka.topics.alerts])
    stamp = int(hours_ago(hours).timestamp() * 1000)
    async with AIOKafkaProducer(bootstrap_servers=kafka.bootstrap_servers) as producer:
        for each in alerts:
            value = each.model_dump_json().encode() if isinstance(each, Alert) else each
            await producer.send_and_wait(kafka.topics.alerts, value, b"k", 0, stamp)


@asynccontextmanager
async def forwarding(kafka, hours=1, **alerts):
    receivers = receivers_in(Settings(alerts=alerts))
    tasks = [asyncio.create_task(forward(kafka, hours_ago(hours), each)) for each in receivers]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        endings = await asyncio.gather(*tasks, return_exceptions=True)
        assert all(isinstance(ending, asyncio.CancelledError) for ending in endings), endings


async def taken_up_to(webhook, last):
    await eventually(lambda: last in [body["id"] for body in webhook.taken])
    return [body["id"] for body in webhook.taken]


@pytest.mark.parametrize(
    ("mode", "released", "severity", "fate"),
    [
        ("stream", True, "page", "reached a reader"),
        ("hold", True, "page", "reached a reader"),
        ("stream", False, "warning", "was withheld"),
        ("shadow", True, "warning", "in shadow"),
    ],
)
def test_only_a_claim_that_an_enforcing_gate_released_pages(mode, released, severity, fate):
    notice = notice_of(alert("a", mode=mode, released=released), NOW)
    assert notice.severity == severity
    assert fate in notice.summary


@given(st.text(), st.text(), st.integers() | st.just(10**30), st.floats(4.5, 5))
def test_what_leaves_by_default_does_not_depend_on_the_text(claim, question, tenant, harm):
    def told(**text):
        notice = notice_of(alert("a", harm=harm, **text), NOW).without_text(["tenant"])
        return notice.model_dump_json(), notice.for_alertmanager(NOW, timedelta(hours=1))

    evidence = [Evidence(source_id=claim, text=claim)]
    text = {"claim": claim, "question": question, "explanation": claim, "evidence": evidence}
    assert told(**text, metadata={"tenant": tenant, "owner": question}) == told(
        metadata={"tenant": tenant}
    )


async def test_a_repeat_is_dropped_even_after_a_restart_but_a_release_is_news(kafka, webhook):
    await put(kafka, alert("old"), hours=2)
    await put(kafka, alert("a", released=False), b"{", None, alert("b"), alert("b", harm=5))
    async with forwarding(kafka, webhook_url=webhook.url):
        await put(kafka, alert("c"))
        assert await taken_up_to(webhook, "c") == ["a", "b", "c"]
    await put(kafka, alert("b"), alert("a", released=True), alert("d"))
    async with forwarding(kafka, webhook_url=webhook.url):
        assert await taken_up_to(webhook, "d") == ["a", "b", "c", "a", "d"]


async def test_a_claim_waits_out_its_receiver_and_a_restart(kafka, webhook, monkeypatch):
    monkeypatch.setattr("streams.alerts.following._SECONDS_TO_FINISH", 0.5)

    def failing():
        return REGISTRY.get_sample_value(
            "guardrail_alert_delivery_failing", {"receiver": "webhook"}
        )

    statuses = iter([302])
    webhook.answer = lambda body: next(statuses, 503)
    await put(kafka, alert("a"), alert("b"))
    async with forwarding(kafka, webhook_url=webhook.url):
        await eventually(lambda: len(webhook.posts) >= 2)
        assert failing() == 1
    webhook.answer = lambda body: 200
    async with forwarding(kafka, hours=0, webhook_url=webhook.url):
        assert await taken_up_to(webhook, "b") == ["a", "b"]
    assert failing() == 0
    keys = {post.headers["Idempotency-Key"] for post in webhook.posts}
    assert keys == {"key-a-page", "key-b-page"}


async def test_text_leaves_when_allowed_and_a_refused_body_goes_without_it(kafka, webhook):
    webhook.answer = lambda body: 413 if len(json.dumps(body)) > 5000 else 200
    await put(kafka, alert("huge", claim="x" * 9000), alert("a"))
    async with forwarding(kafka, webhook_url=webhook.url, include_text=True):
        assert await taken_up_to(webhook, "a") == ["huge", "a"]
    assert webhook.taken[0]["text"] is None
    assert all(text in json.dumps(webhook.taken[1]) for text in CLINICAL)


async def test_slack_gets_the_claim_as_plain_text_though_one_member_is_away(
    kafka, webhook, tmp_path
):
    claim = "<!channel> 2*3 mg & <http://x|y>"
    await put(kafka, alert("<a>", claim=claim), alert("b", mode="shadow"))
    with alertmanager(tmp_path, "slack.yaml", webhook) as url:
        members = [f"http://127.0.0.1:{free_port()}", url]
        async with forwarding(kafka, alertmanager_urls=members, include_text=True):
            await eventually(lambda: len(webhook.posts) == 2)
    messages = {post.path: post.body["attachments"][0] for post in webhook.posts}
    page = messages["/slack-pages"]
    assert page["title"] == "GuardrailCriticalClaim: page"
    assert "answer: &lt;a&gt;\n" in page["text"]
    assert "claim: &lt;!channel&gt; 2*3 mg &amp; &lt;http://x|y&gt;\n" in page["text"]
    assert "evidence: [s1] 0.05 mg/kg\n" in page["text"]
    assert "text" not in page["mrkdwn_in"]
    assert "answer: b\n" in messages["/slack-warnings"]["text"]


async def test_alertmanager_pages_once_for_a_claim_that_is_posted_twice(webhook, tmp_path):
    def paged():
        return [[each["labels"]["answer_id"] for each in body["alerts"]] for body in webhook.taken]

    def post(id, **changes):
        body, _ = receiver.request(notice_of(alert(id, **changes), NOW - timedelta(days=1)))
        headers = {"Content-Type": "application/json"}
        httpx.post(f"{url}/api/v2/alerts", content=body, headers=headers).raise_for_status()

    with alertmanager(tmp_path, "webhook.yaml", webhook) as url:
        (receiver,) = receivers_in(Settings(alerts={"alertmanager_urls": url}))
        post("a")
        await eventually(paged)
        post("a", harm=5, segment=3, finding="not_found", explanation="judged again")
        await asyncio.sleep(0.7)  # two of the group's intervals
        post("b")
        await eventually(lambda: len(paged()) > 1)
    assert [sorted(ids) for ids in paged()] == [["a"], ["a", "b"]]


async def test_the_command_posts_no_text_logs_no_secret_and_stops_cleanly(kafka, webhook, tmp_path):
    statuses = iter([500])
    webhook.answer = lambda body: next(statuses, 200)
    await put(kafka, alert("a", claim=f"{CLINICAL[1]}\x1b[2J"))
    port, log = free_port(), tmp_path / "log"
    env = variables(
        kafka=kafka.model_dump(exclude_unset=True),
        alerts={
            "webhook_url": f"{webhook.url}/s3cret",
            "webhook_token": "t0ken\n",
            "alertmanager_urls": f"http://127.0.0.1:{free_port()}",  # away: it must not matter
        },
    )
    printed = await asyncio.to_thread(
        subprocess.check_output, [*GUARDRAIL, "alerts", "--no-follow"], env=env, text=True
    )
    assert "Give 0.5 mg/kg.\\x1b[2J" in printed
    assert "PAGE" in printed
    assert not webhook.posts

    command = [*GUARDRAIL, "alerts", "--port", str(port)]
    with running(command, log, f"http://127.0.0.1:{port}/metrics", env) as process:
        assert await taken_up_to(webhook, "a") == ["a"]
        process.terminate()
        assert await asyncio.to_thread(process.wait) == 0
    assert webhook.posts[-1].headers["Authorization"] == "Bearer t0ken"
    assert webhook.taken[0]["metadata"] == {"model": "careless"}
    assert "not delivered yet" in log.read_text()
    assert not [text for text in CLINICAL if text in json.dumps(webhook.taken) + log.read_text()]
    assert not [secret for secret in ("s3cret", "t0ken") if secret in log.read_text()]


def test_two_logins_for_one_webhook_are_refused(monkeypatch):
    monkeypatch.setenv("GUARDRAIL_ALERTS__WEBHOOK_URL", "http://me:pw@127.0.0.1:1/")
    monkeypatch.setenv("GUARDRAIL_ALERTS__WEBHOOK_TOKEN", "t")
    with pytest.raises(GuardrailError, match="leave out that or webhook_token"):
        Settings.load()
