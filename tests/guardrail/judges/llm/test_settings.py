from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from guardrail import Guardrail, GuardrailError, Settings
from tests.llm_cases import answer, check

CONFIG = Path(__file__).parents[4] / "config"
ALWAYS = {"model", "messages", "response_format", "temperature"}
FIELDS_BY_PROFILE = {
    "openai": {"max_completion_tokens"},
    "openrouter": {"max_tokens", "provider"},
    "ollama": {"max_tokens"},
    "vllm": {"max_tokens", "chat_template_kwargs"},
    "llama-cpp": {"max_tokens"},
}


@pytest.mark.parametrize("profile", FIELDS_BY_PROFILE)
async def test_a_profile_sends_its_servers_fields(llm_server, monkeypatch, profile):
    for name, value in llm_server.environment.items():
        monkeypatch.setenv(name, value)
    settings = Settings.load(CONFIG / f"{profile}.yaml")
    assert {settings.llm.endpoint_of(s).base_url for s in ("decompose", "verify", "harm")} == {
        llm_server.base_url
    }
    async with Guardrail(settings) as guard:
        assert (await guard.check(answer())).action == "pass"
    assert set(llm_server.calls[0].body) == ALWAYS | FIELDS_BY_PROFILE[profile]


async def test_what_is_null_is_not_sent(llm_server):
    await check(llm_server, temperature=None, max_tokens=None, response_format="none")
    assert set(llm_server.calls[0].body) == {"model", "messages"}


async def test_schemas_keep_the_rules_of_strict_mode(llm_server):
    await check(llm_server)
    await check(llm_server, judge={"ablation": "joint"})
    for call in llm_server.calls:
        schema = call.body["response_format"]["json_schema"]["schema"]
        for shape in (schema, *schema.get("$defs", {}).values()):
            assert shape["additionalProperties"] is False
            assert shape["required"] == list(shape["properties"])


async def test_a_pasted_address_and_key_work(llm_server):
    address, key = f" {llm_server.base_url}/chat/completions/", f"{llm_server.key}\r\n"
    assert (await check(llm_server, base_url=address, api_key=key)).action == "pass"


async def test_error_counters_exist_before_the_first_error(llm_server):
    await check(llm_server)
    for kind in ("circuit_open", "deadline", "context_window"):
        assert REGISTRY.get_sample_value("guardrail_judge_errors_total", {"kind": kind}) is not None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("judge: {kind: llm}", "set GUARDRAIL_LLM__BASE_URL and GUARDRAIL_LLM__MODEL"),
        ("llm: {base_url: localhost:8080}", "must be an address"),
        ("llm: {base_url: 'http://me:5ecre7@judge.invalid'}", "put the key in api_key"),
        ("llm: {base_url: 'http://judge.invalid/?key=5ecre7'}", "put the key in api_key"),
        ("llm: {api_key: 5ecre7…}", "not ASCII"),
        ("llm: {extra_body: {stream: true}}", "cannot set stream"),
        ("llm: {verify: {modle: x}}", '"llm.verify.modle" is not a known key'),
        ("judge: {ablation: joint}", "set judge.kind to llm"),
        ("judge: {doubtful_from: 0.95}", "swap them"),
        (
            "judge: {kind: llm}\nllm: {base_url: 'http://judge.invalid', model: m, samples: 3}",
            "at temperature 0 they would all agree",
        ),
        (
            "judge: {kind: llm}\nllm: {model: m, decompose: {base_url: 'http://judge.invalid'}}",
            "set GUARDRAIL_LLM__DECOMPOSE__MODEL",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(tmp_path, text, cause):
    (path := tmp_path / "settings.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(GuardrailError, match=cause) as raised:
        Guardrail(Settings.load(path))
    assert "5ecre7" not in str(raised.value)


def test_a_stage_set_in_the_environment_inherits_the_rest(monkeypatch):
    given = {"MODEL": "large", "MAX_TOKENS": "99", "API_KEY": "5ecre7", "HARM__MODEL": "small"}
    for name, value in given.items():
        monkeypatch.setenv(f"GUARDRAIL_LLM__{name}", value)
    settings = Settings.load()
    harm = settings.llm.endpoint_of("harm")
    assert (harm.model, harm.max_tokens, harm.api_key.get_secret_value()) == ("small", 99, "5ecre7")
    assert "5ecre7" not in repr(settings) + settings.model_dump_json()
