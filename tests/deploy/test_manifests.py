"""What can be checked with no Docker engine and no cluster."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from guardrail import Settings
from guardrail.cli import build_app
from streams import commands
from tests.fixtures.monitoring import DEPLOY, ROOT, output_of

KUBERNETES = DEPLOY / "kubernetes"


@pytest.fixture(scope="module")
def services():
    printed = output_of("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json")
    return json.loads(printed)["services"]


@pytest.fixture(scope="module")
def objects():
    documents = yaml.safe_load_all(output_of("kubectl", "kustomize", KUBERNETES))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def parsed(arguments):
    """Raises if the command or an option does not exist."""
    name, *options = arguments
    return get_command(build_app(commands)).commands[name].make_context(name, options).params


def settings_from(monkeypatch, variables, file=None):
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            section, field = name.removeprefix("GUARDRAIL_").lower().split("__")
            assert field in Settings.model_fields[section].annotation.model_fields
            patch.setenv(name, value)
        return Settings.load(file)


def test_compose_mounts_files_that_exist_and_listens_on_loopback_only(services):
    volumes = [volume for each in services.values() for volume in each.get("volumes", [])]
    assert all(Path(volume["source"]).exists() for volume in volumes)
    hosts = {port["host_ip"] for each in services.values() for port in each.get("ports", [])}
    assert hosts == {"127.0.0.1"}
    assert services["worker"]["deploy"]["replicas"] == 2


def test_compose_gives_real_settings_and_scrapes_the_ports_that_are_served(services, monkeypatch):
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for name in ("worker", "alerts", "traffic"):
        settings = settings_from(monkeypatch, services[name]["environment"])
        assert f"//{settings.kafka.bootstrap_servers}" in advertised
    default = json.loads((ROOT / "Dockerfile").read_text().rpartition("\nCMD ")[2])
    worker, alerts = parsed(default), parsed(services["alerts"]["command"])
    assert worker["host"] == alerts["host"] == "0.0.0.0"
    jobs = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())["scrape_configs"]
    assert jobs[0]["dns_sd_configs"][0]["port"] == worker["port"]
    assert jobs[1]["static_configs"][0]["targets"] == [f"alerts:{alerts['port']}"]


@pytest.mark.parametrize("name", ["guardrail-worker", "guardrail-alerts"])
def test_a_pod_gets_valid_settings_and_is_probed_and_scraped(objects, monkeypatch, name):
    pod = objects["Deployment", name]["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    examples = yaml.safe_load_all((KUBERNETES / "secrets.example.yaml").read_text())
    secrets = {secret["metadata"]["name"]: secret["stringData"] for secret in examples}
    secret = secrets[container["envFrom"][0]["secretRef"]["name"]]
    settings = settings_from(monkeypatch, secret, KUBERNETES / "base/guardrail.yaml")
    assert settings.kafka.sasl_username == name

    options, (port,) = parsed(container["args"]), container["ports"]
    assert (options["host"], options["port"]) == ("0.0.0.0", port["containerPort"])
    config_map = objects["ConfigMap", pod["spec"]["volumes"][0]["configMap"]["name"]]
    mounted = Path(container["volumeMounts"][0]["mountPath"], *config_map["data"])
    assert Path(options["config"]) == mounted
    assert container["readinessProbe"]["httpGet"]["port"] == port["name"]

    monitor, labels = objects["PodMonitor", "guardrail"]["spec"], pod["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert labels[monitor["jobLabel"]] == name


def test_the_scaler_and_the_budget_govern_the_workers(objects):
    workers = objects["Deployment", "guardrail-worker"]["spec"]
    scaler = objects["ScaledObject", "guardrail-worker"]["spec"]
    assert "replicas" not in workers
    assert scaler["maxReplicaCount"] == Settings().kafka.partitions
    budget = objects["PodDisruptionBudget", "guardrail-worker"]["spec"]
    assert budget["selector"] == workers["selector"]


def test_the_operator_gets_the_rules_that_are_tested():
    printed = subprocess.check_output([KUBERNETES / "prometheus-operator/rules.sh"])
    rules = yaml.safe_load((DEPLOY / "prometheus/rules.yaml").read_text())
    assert yaml.safe_load(printed)["spec"] == rules
