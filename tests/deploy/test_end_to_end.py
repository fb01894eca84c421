"""Real Kafka, a worker with the real model, Prometheus and Alertmanager, as they are shipped."""

import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from typer.testing import CliRunner

from deploy.kafka.broker import free_port
from guardrail.cli import build_app
from streams import commands
from tests.fixtures.monitoring import (
    DEPLOY,
    GUARDRAIL,
    ROOT,
    Webhook,
    alertmanager,
    prometheus,
    running,
    variables,
    wait_for,
)

SAMPLES = (ROOT / "examples/answers.jsonl").read_text(encoding="utf-8")
(WRONG_DOSE,) = [line for line in SAMPLES.splitlines() if json.loads(line)["id"] == "tenfold-dose"]
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/guardrail.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if "targets" in panel}
GRAFANA = {"$job": "guardrail-worker", "$key": "model", "$__range": "1h", "$__rate_interval": "1h"}


@pytest.fixture(scope="module")
def system(broker, tmp_path_factory):
    """One wrong dose is released by a new worker, before Prometheus has ever scraped it."""
    folder, port = tmp_path_factory.mktemp("system"), free_port()
    with ExitStack() as stack:
        webhook = stack.enter_context(Webhook())
        alertmanager_url = stack.enter_context(alertmanager(folder, "webhook.yaml", webhook))
        env = variables(
            kafka={"bootstrap_servers": broker, "topic_prefix": uuid4().hex, "partitions": 2},
            policy={"on_critical": "flag", "block_below": 0},
            alerts={"alertmanager_urls": alertmanager_url, "include_text": True},
        )

        def start(name, port, ready):
            command, url = [*GUARDRAIL, name, f"--port={port}"], f"http://127.0.0.1:{port}/{ready}"
            stack.enter_context(running(command, folder / f"{name}.log", url, env))

        def run(*arguments, given=None):
            # In a thread, since a command closes the event loop of the one that it runs in.
            with ThreadPoolExecutor() as pool:
                app = build_app(commands)
                result = pool.submit(CliRunner().invoke, app, arguments, given, env).result()
            assert result.exit_code == 0, result.output
            return result.stdout

        start("worker", port, "readyz")
        run("send", "-", "--timeout=150", given=WRONG_DOSE)
        yield SimpleNamespace(
            prometheus=stack.enter_context(
                prometheus(folder, alertmanager_url, {"guardrail-worker": port})
            ),
            alertmanager=alertmanager_url,
            webhook=webhook,
            start=start,
            run=run,
        )


def query(system, expression):
    for name, value in GRAFANA.items():
        expression = expression.replace(name, value)
    reply = httpx.post(f"{system.prometheus}/api/v1/query", data={"query": expression}).json()
    assert reply["status"] == "success", reply
    rows = reply["data"]["result"]
    return [
        (row["metric"], value) for row in rows if math.isfinite(value := float(row["value"][1]))
    ]


def shown_in(system, title):
    rows = query(system, PANELS[title]["targets"][0]["expr"])
    return {labels.get("value"): value for labels, value in rows}


def test_a_wrong_dose_pages_and_the_page_leads_to_its_verdict(system):
    def paged():
        pages = [post for post in system.webhook.posts if post.path == "/page"]
        return [alert for post in pages for alert in post.body["alerts"]]

    by_rule = wait_for(paged)[0]
    assert by_rule["labels"]["alertname"] == "GuardrailCriticalClaim"
    assert by_rule["labels"]["job"] == "guardrail-worker"

    system.start("alerts", free_port(), "metrics")
    by_name = wait_for(lambda: [alert for alert in paged() if "answer_id" in alert["labels"]])[0]
    assert "0.5 mg/kg" in by_name["annotations"]["claim"]
    assert "0.05 mg/kg" in by_name["annotations"]["evidence"]
    alerts = httpx.get(f"{system.alertmanager}/api/v2/alerts").json()
    (from_rule,) = [alert for alert in alerts if alert["fingerprint"] == by_rule["fingerprint"]]
    assert from_rule["status"]["state"] == "suppressed"

    verdict = json.loads(system.run("show", by_name["labels"]["answer_id"], "--json"))
    assert "0.5 mg/kg" in verdict["released_text"]


def test_every_dashboard_query_returns_data_and_counts_from_the_first_answer(system):
    wait_for(lambda: shown_in(system, "Answers") == {None: 1})
    system.run("send", "-", "--timeout=150", given=SAMPLES)
    wait_for(lambda: shown_in(system, "Answers") == {None: 1 + len(SAMPLES.splitlines())})

    expressions = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
    assert len(expressions) > 20
    assert [each for each in expressions if not query(system, each)] == []
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        values = {labels[label] for labels, _ in query(system, series)}
        assert values == {variable["current"]["value"]}

    by_generator = shown_in(system, "Critical claims")
    assert by_generator["example-small"] >= 2
    assert by_generator["example-large"] == 0
    assert shown_in(system, "Critical claims released") == {None: by_generator["example-small"]}
    assert shown_in(system, "Critical claims withheld") == {None: 0}


def test_every_rule_evaluates_and_reads_only_metrics_that_are_served(system):
    def rules():
        groups = httpx.get(f"{system.prometheus}/api/v1/rules").json()["data"]["groups"]
        return groups[0]["rules"]

    wait_for(lambda: query(system, "job:guardrail_consumer_lag:sum"))
    assert {rule["health"] for rule in rules()} == {"ok"}
    read = {
        name for rule in rules() for name in re.findall(r"(?<!:)\bguardrail_\w+", rule["query"])
    }
    unserved = {name for name in read if not query(system, name)}
    assert unserved == {"guardrail_alert_delivery_failing"}  # that of `guardrail alerts`
