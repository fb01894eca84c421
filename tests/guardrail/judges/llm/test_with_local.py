"""The local judge beside the LLM: one stage each, the cascade, and the fallback."""

import re

import pytest
from prometheus_client import REGISTRY

from guardrail.errors import JudgeError
from guardrail.judges.protocols import Support
from tests.fixtures.llm_server import error, sensible
from tests.llm_cases import (
    RIGHT,
    WRONG,
    answer,
    check,
    claims_of,
    failure_of,
    guardrail_on,
    saying,
)

CASCADE, FALLBACK = {"kind": "cascade"}, {"fallback": "local"}
SPANISH = "La dosis de meloxicam para los gatos es de 0,05 mg/kg una vez al día"
IN_SPANISH = answer(f"{SPANISH} [1].", [f"{SPANISH}."], "¿Cuál es la dosis para un gato?")


class ScriptedLocal:
    """A claim's percentage is its probability. "Surgery" has harm 4, and all else 2."""

    names = dict.fromkeys(("decompose", "verify", "harm"), "scripted-local")

    def __init__(self, settings):
        pass

    async def start(self):
        pass

    async def close(self):
        pass

    async def is_talk(self, reading, sentence):
        return False

    async def decompose(self, reading):
        self._read(reading)
        return reading.sentences

    async def verify(self, reading, claims):
        self._read(reading)
        percentages = (re.search(r"(\d+)%|$", claim.statement.text)[1] for claim in claims)
        shares = (int(percentage or 100) / 100 for percentage in percentages)
        return [Support(p, "supported" if p > 0.5 else "not_found", (), "local") for p in shares]

    async def rate(self, reading, claims):
        self._read(reading)
        return [4 if "Surgery" in claim.text else 2 for claim in claims]

    def _read(self, reading):
        if "dosis" in reading.sentences[0]:
            raise JudgeError("unsupported_language", "not English")
        if "Broken" in reading.sentences[0]:
            raise JudgeError("internal", "the local judge broke")


@pytest.fixture
def scripted_local(monkeypatch):
    monkeypatch.setattr("guardrail.judges.local.stages.LocalJudge", ScriptedLocal)


async def test_a_stage_may_be_local(llm_server, scripted_local):
    verdict = await check(llm_server, judge={"decompose": "local", "harm": "local"})
    assert [call.prompt for call in llm_server.calls] == ["verify"]
    assert verdict.judges["harm"] == "scripted-local"
    assert verdict.judges["verify"].startswith("scripted with prompt")


async def test_the_cascade_sends_up_only_the_doubtful_and_the_dangerous(llm_server, scripted_local):
    sure = ["Fur grew in 99%.", "Tails grew in 2%."]
    doubtful, harmful, dose = "Paws grew in 60%.", "Surgery cured 99%.", RIGHT.replace(" [1]", "")
    text = " ".join([sure[0], doubtful, sure[1], harmful, dose])
    verdict = await check(llm_server, answer(text, [text]), CASCADE)
    (call,) = llm_server.calls
    assert [claim["text"] for claim in call.data["claims"]] == [doubtful, harmful, dose]
    assert [claim.explanation == "local" for claim in claims_of(verdict)] == [1, 0, 1, 0, 0]
    assert verdict.judges["verify"].startswith("scripted-local; scripted with prompt verify@")


async def test_the_cascade_names_no_llm_that_it_did_not_ask(llm_server, scripted_local):
    verdict = await check(llm_server, "Vomiting is common [1].", CASCADE)
    assert (verdict.action, llm_server.calls) == ("pass", [])
    assert verdict.judges == ScriptedLocal.names


async def test_what_is_sent_up_is_the_llms_to_decide(llm_server, scripted_local):
    llm_server.on("verify", saying(finding="contradicted"))
    assert (await check(llm_server, judge=CASCADE)).action == "block"
    llm_server.on("verify", lambda _: error(500))
    assert "HTTP 500" in failure_of(await check(llm_server, judge=CASCADE))


async def test_the_cascade_does_not_hide_a_broken_local_judge(llm_server, scripted_local):
    assert "broke" in failure_of(await check(llm_server, "Broken bones heal [1].", CASCADE))
    assert not llm_server.calls


async def test_the_fallback_is_named_and_counted(llm_server, scripted_local):
    def counted():
        labels = {"kind": "server_error"}
        return REGISTRY.get_sample_value("guardrail_judge_errors_total", labels) or 0

    llm_server.on("verify", lambda _: error(500))
    before, verdict = counted(), await check(llm_server, judge=FALLBACK)
    assert verdict.action == "pass"
    assert verdict.judges["verify"].split("; ")[1:] == [
        "fallback to local scripted-local",
        "the LLM failed: server_error",
    ]
    assert "fallback" not in verdict.judges["harm"]
    assert claims_of(verdict)[0].explanation.endswith("(local fallback)")
    assert counted() == before + 1


async def test_the_fallback_still_judges_after_the_deadline(llm_server, scripted_local):
    llm_server.delay = 600
    verdict = await check(llm_server, judge=FALLBACK, segment_seconds=0.1)
    assert verdict.action == "pass"
    assert all("the LLM failed: deadline" in name for name in verdict.judges.values())


async def test_a_language_that_the_fallback_cannot_read_blocks(llm_server, scripted_local):
    llm_server.script = lambda _: error(500)
    message = failure_of(await check(llm_server, IN_SPANISH, FALLBACK))
    assert "HTTP 500" in message
    assert "not English" in message


async def test_the_real_local_model_passes_spanish_up_and_stands_in_for_the_llm(llm_server):
    async with guardrail_on(llm_server, CASCADE | FALLBACK) as guard:
        assert (await guard.check(IN_SPANISH)).action == "pass"
        assert sorted(call.prompt for call in llm_server.calls) == ["decompose", "harm", "verify"]

        llm_server.script = lambda _: error(503)
        right, wrong = await guard.check(answer(RIGHT)), await guard.check(answer(WRONG))
        assert (right.action, wrong.action) == ("pass", "block")
        assert wrong.reasons[0].code == "critical_claim"
        assert "fallback to local" in wrong.judges["verify"]

        llm_server.script = sensible
        assert "fallback" not in (await guard.check(answer(RIGHT))).judges["verify"]
