import asyncio
import time
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from guardrail import Answer, GuardrailError, Settings, metrics
from guardrail.answer import Preamble
from guardrail.engine import Engine
from guardrail.verdict import Verdict
from tests.scripted_judge import ScriptedJudge


def samples(name, **labels):
    return [
        sample
        for family in REGISTRY.collect()
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]


def total(name, **labels):
    return sum(sample.value for sample in samples(name, **labels))


@pytest.fixture
def key():
    """The registry outlives a test, so each counts by a key of its own."""
    return uuid4().hex


def engine_for(key, max_values=50, **policy):
    settings = Settings(policy=policy, metrics={"metadata_keys": [key], "max_values": max_values})
    return Engine(settings, ScriptedJudge())


async def test_claims_are_counted_against_the_generator_that_made_them(key):
    async with engine_for(key) as engine:
        await engine.check(Answer(text="Fine.", metadata={key: "careful"}))
        await engine.check(Answer(text="A CRITICAL dose.", metadata={key: "careless"}))
    for value, critical in [("careful", 0), ("careless", 1)]:
        by = {"key": key, "value": value}
        (withheld,) = samples("guardrail_metadata_critical_claims_total", **by, released="false")
        assert withheld.value == critical
        claims = total("guardrail_metadata_claims_total", **by, harm="5", supported="false")
        assert claims == critical
        assert total("guardrail_metadata_outcomes_total", **by, outcome="block") == critical
        assert total("guardrail_metadata_answer_score_sum", **by) == 1 - critical


async def test_values_past_the_cap_are_counted_together_and_none_is_lost(key):
    async with engine_for(key, max_values=2) as engine:
        for value in ["a", 7, "c", "d", "a", None, "", ["a"]]:
            await engine.check(Answer(text="Fine.", metadata={key: value}))
    passed = samples("guardrail_metadata_outcomes_total", key=key, outcome="pass")
    counts = {sample.labels["value"]: sample.value for sample in passed}
    assert counts == {"a": 2, "7": 1, "(other)": 3, "(none)": 2}


@given(st.lists(st.text(st.characters(), max_size=150) | st.integers() | st.booleans(), max_size=8))
def test_any_metadata_gives_few_short_labels_that_can_be_encoded(values):
    labels = metrics._MetadataLabels()
    labels.settings = Settings(metrics={"max_values": 3}).metrics
    seen = {labels._value("model", value) for value in values} - {"(none)", "(other)"}
    assert len(seen) <= 3
    assert all(len(value.encode().decode()) <= 100 for value in seen)


async def test_a_value_cannot_forge_a_series(key):
    value = 'x"} 1\nforged{a="\\'
    async with engine_for(key) as engine:
        await engine.check(Answer(text="Fine.", metadata={key: value}))
    families = list(text_string_to_metric_families(generate_latest().decode()))
    labels = [sample.labels for family in families for sample in family.samples]
    assert {each["value"] for each in labels if each.get("key") == key} == {value}
    assert "forged" not in {family.name for family in families}


async def test_a_critical_claim_leaves_its_time(key):
    before = time.time()
    async with engine_for(key, mode="hold") as engine:
        await engine.check(Answer(text="A CRITICAL dose."))
    name = "guardrail_last_critical_claim_timestamp_seconds"
    assert before <= total(name, mode="hold", released="false") <= time.time()


@pytest.mark.parametrize(
    ("text", "policy", "code", "outcome"),
    [
        ("Fine.", {}, "aborted", "aborted"),
        ("A RISKY claim, and so a low score.", {}, "aborted", "aborted"),
        ("Fine.\n\nA CRITICAL dose.", {"on_critical": "redact"}, "aborted", "aborted"),
        ("This FAILS.", {"on_judge_error": "flag"}, "aborted", "aborted"),
        ("Fine.", {"mode": "shadow"}, "aborted", "aborted"),
        ("A CRITICAL dose.", {}, "aborted", "block"),
        ("A CRITICAL dose.", {"mode": "shadow"}, "aborted", "block"),
        ("This FAILS.", {}, "aborted", "block"),
        ("Fine.", {}, "incomplete", "block"),
    ],
)
async def test_a_stop_is_no_block_unless_the_gate_had_blocked(key, text, policy, code, outcome):
    outputs = asyncio.Queue()
    before = total("guardrail_outcomes_total", outcome=outcome)
    async with engine_for(key, **policy) as engine:
        opened = engine.open(Preamble(), outputs.put_nowait)
        opened.feed(text + "\n\nAnd then it")
        opened.abort(code, "stopped")
        while not isinstance(verdict := await outputs.get(), Verdict):
            pass
    assert verdict.action == "block"
    assert total("guardrail_outcomes_total", outcome=outcome) == before + 1
    assert total("guardrail_metadata_outcomes_total", key=key, outcome=outcome) == 1


@pytest.mark.parametrize("typed", ["model,tenant", "model, tenant,", '["model", "tenant"]'])
def test_a_variable_lists_keys_with_commas_or_as_json(monkeypatch, typed):
    monkeypatch.setenv("GUARDRAIL_METRICS__METADATA_KEYS", typed)
    assert Settings.load().metrics.metadata_keys == ("model", "tenant")


def test_a_url_with_no_scheme_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("GUARDRAIL_ALERTS__WEBHOOK_URL", "localhost:1/s3cret")
    with pytest.raises(GuardrailError, match=r"alerts\.webhook_url.*http://") as refusal:
        Settings.load()
    assert "s3cret" not in str(refusal.value)
