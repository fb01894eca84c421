import re
from pathlib import Path

import pytest

from guardrail import GuardrailError, Settings

CONFIG = Path(__file__).parents[3] / "config"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return Settings.load(path)

    return load


def test_the_defaults_are_those_of_the_contract():
    settings = Settings()
    expected = {"mode": "stream", "exponent": 2.426, "block_below": 0.5, "minor_harm": 2.5}
    expected |= {"flag_below": 0.8, "critical_harm": 4.5, "flag_harm": 3.5, "uncited": "check"}
    expected |= {"on_critical": "block", "on_judge_error": "block", "evidence": "sources"}
    assert settings.policy.model_dump(include={*expected}) == expected
    assert not settings.policy.trust_quotes
    limits = settings.limits
    assert (limits.text_characters, limits.source_characters) == (100_000, 5_000_000)
    assert (limits.silence_seconds, limits.answer_seconds) == (60, 600)


def test_the_environment_stands_over_the_file_one_setting_at_a_time(load, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_POLICY__MODE", "hold")
    monkeypatch.setenv("GUARDRAIL_POLICY__EXPONENT", "")
    policy = load("policy:\n  mode: shadow\n  exponent: 2\n").policy
    assert (policy.mode, policy.exponent, policy.flag_below) == ("hold", 2, 0.8)


def test_arguments_stand_over_the_environment(monkeypatch):
    monkeypatch.setenv("GUARDRAIL_POLICY__MODE", "hold")
    monkeypatch.setenv("GUARDRAIL_POLICY__EXPONENT", "2")
    policy = Settings(policy={"mode": "shadow"}).policy
    assert (policy.mode, policy.exponent) == ("shadow", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_saved_on_windows_is_read(load, encoding):
    assert load("policy:\r\n  block_message: Arrêté\r\n", encoding).policy.block_message == "Arrêté"


@pytest.mark.parametrize("text", ["", "# nothing\n", "policy:\n  # mode: hold\n"])
def test_a_file_that_sets_nothing_gives_the_defaults(load, text):
    assert load(text) == Settings()


@pytest.mark.parametrize("key", ["0123", "123", "12:30", "2024-05-13", "0x1F"])
def test_a_key_that_looks_like_a_number_stays_as_typed(load, key):
    assert load(f"llm:\n  api_key: {key}\n").llm.api_key.get_secret_value() == key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("policy:\n  mod: secret\n", '"policy.mod" is not a known key'),
        ("mode: secret\n", '"mode" is not a section'),
        ("_env_file: secret\n", '"_env_file" is not a section'),
        ("policy:\n  mode: secret\n", "'stream', 'hold' or 'shadow'"),
        ("policy:\n  block_below: 50\n", '"policy.block_below"'),
        ("policy:\n  block_below: 0,5\n", '"policy.block_below"'),
        ("policy:\n  block_below: no\n", '"policy.block_below"'),
        ("policy:\n  exponent: .nan\n", '"policy.exponent"'),
        ("policy: secret\n", '"policy": must be an object'),
        ("- secret\n", "must hold sections"),
        ("llm:\n\tapi_key: secret\n", "line 2: not valid YAML"),
        ("llm:\n  api_key: *secret\n", "line 2: not valid YAML"),
        ("llm:\n  api_key: !secret\n", "line 2: not valid YAML"),
        ("policy:\n  mode: hold\n  mode: shadow\n", 'line 3: "mode" is already set on line 2'),
        ("policy:\n  mode: hold\npolicy:\n  exponent: 2\n", 'line 3: "policy" is already set'),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_never_its_values(load, text, cause):
    with pytest.raises(GuardrailError, match=r"my\.yaml") as caught:
        load(text)
    assert cause in str(caught.value)
    assert "secret" not in str(caught.value).partition("my.yaml")[2]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("GUARDRAIL_POLICY_MODE", "write GUARDRAIL_POLICY__MODE"),
        ("GUARDRAIL_POLCY__MODE", "not a section"),
        ("GUARDRAIL_POLICY__MOD", "not a known key"),
    ],
)
def test_a_misspelt_variable_is_an_error(monkeypatch, name, cause):
    monkeypatch.setenv(name, "hold")
    with pytest.raises(GuardrailError, match=cause):
        Settings.load()


def test_the_variables_that_kubernetes_makes_are_let_be(monkeypatch):
    for name in ("PORT", "SERVICE_HOST", "SERVE_PORT", "KAFKA_PORT"):
        monkeypatch.setenv(f"GUARDRAIL_{name}", "tcp://10.0.0.1:80")
    assert Settings.load() == Settings()


def test_default_yaml_shows_every_setting_with_its_default_and_a_comment(load):
    text = (CONFIG / "default.yaml").read_text()
    settings = load(re.sub(r"(?m)^  # ", "  ", text))
    assert settings.model_dump() == Settings().model_dump()
    for _, section in settings:
        assert section.model_fields_set == set(type(section).model_fields)
        assert all(field.description for field in type(section).model_fields.values())


def test_the_profiles_set_their_modes():
    assert Settings.load(CONFIG / "strict.yaml").policy.mode == "hold"
    assert Settings.load(CONFIG / "shadow.yaml").policy.mode == "shadow"
