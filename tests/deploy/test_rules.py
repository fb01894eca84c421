import re
import subprocess
import sys

import pytest
import yaml

from tests.fixtures.monitoring import DEPLOY, ROOT, output_of

RULES = yaml.safe_load((DEPLOY / "prometheus/rules.yaml").read_text())["groups"][0]["rules"]
ALERTS = [rule for rule in RULES if "alert" in rule]
EXAMPLES = ["webhook.yaml", "slack.yaml"]


def test_promtool_accepts_the_configuration_and_every_case_passes():
    assert "FAILED" not in output_of(
        "promtool", "check", "config", "--lint-fatal", DEPLOY / "prometheus/prometheus.yaml"
    )
    assert "SUCCESS" in output_of(
        "promtool", "test", "rules", DEPLOY / "prometheus/rules.test.yaml"
    )


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_an_alert_has_a_case_that_fires_one_that_does_not_and_a_runbook(rule):
    tests = yaml.safe_load((DEPLOY / "prometheus/rules.test.yaml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    expected = [case.get("exp_alerts", []) for case in cases if case["alertname"] == rule["alert"]]
    assert [] in expected
    severities = {alert["exp_labels"]["severity"] for alerts in expected for alert in alerts}
    assert rule["labels"]["severity"] in severities
    page, anchor = rule["annotations"]["runbook"].split("#")
    assert anchor == rule["alert"].lower()
    assert re.search(f"^## {rule['alert']}$", (ROOT / page).read_text(), re.MULTILINE)


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize(
    ("alert", "severity", "receiver"),
    [
        ("GuardrailCriticalClaim", "page", "claim-page"),
        ("GuardrailCriticalClaim", "warning", "claim-warning"),
        ("GuardrailNoWorkers", "page", "page"),
        ("GuardrailLagHigh", "warning", "warning"),
    ],
)
def test_an_alert_goes_to_the_receiver_for_its_severity(example, alert, severity, receiver):
    config = f"--config.file={DEPLOY / 'alertmanager' / example}"
    labels = f"alertname={alert}", f"severity={severity}"
    assert output_of("amtool", "config", "routes", "test", config, *labels).split() == [receiver]


def test_the_two_examples_differ_only_in_their_receivers():
    webhook, slack = (yaml.safe_load((DEPLOY / "alertmanager" / e).read_text()) for e in EXAMPLES)
    assert (webhook["route"], webhook["inhibit_rules"]) == (slack["route"], slack["inhibit_rules"])


def test_the_dashboard_is_what_its_generator_prints():
    printed = subprocess.check_output([sys.executable, DEPLOY / "grafana/dashboard.py"], text=True)
    committed = (DEPLOY / "grafana/dashboards/guardrail.json").read_text()
    assert printed == committed, "run `make generated`"
