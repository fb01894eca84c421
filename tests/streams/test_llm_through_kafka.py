"""The LLM judge on a real llama.cpp. Its model judges badly, so only the protocol is tested."""

from guardrail import Guardrail, Settings
from guardrail.judges.choice import choose_judge
from streams import GateClient
from tests.kafka_wire import chunks
from tests.llm_cases import answer, claims_of, failure_of

SLOW = 900


def sections(llama, **more):
    endpoint = {"base_url": llama.base_url, "model": llama.model, "api_key": llama.api_key}
    limits = {"max_tokens": 256, "call_seconds": SLOW, "segment_seconds": SLOW}
    return {"judge": {"kind": "llm"}, "llm": endpoint | limits | more}


async def test_a_wrong_dose_is_stopped_through_kafka_by_a_real_server(llama, kafka, start_worker):
    await start_worker(choose_judge(Settings(**sections(llama))))
    verdicts, text = [], chunks("Give cats meloxicam at 0.", "5 mg/kg [1].")
    sources = ["Give cats meloxicam at 0.05 mg/kg."]
    async with GateClient(settings=Settings(kafka=kafka), timeout=SLOW) as client:
        events = [e async for e in client.stream(text, sources=sources, on_verdict=verdicts.append)]
    assert [(event.type, event.action) for event in events] == [("done", "block")]
    (verdict,) = verdicts
    assert "critical_claim" in events[0].codes
    assert any("0.5 mg/kg" in claim.text for claim in claims_of(verdict))
    for stage in ("decompose", "verify", "harm"):
        assert verdict.judges[stage].startswith(llama.model)
        assert verdict.tokens[stage].input > 100
        assert verdict.tokens[stage].output > 0


async def test_a_real_servers_refusals_are_understood(llama):
    async with Guardrail(Settings(**sections(llama))) as guard:
        too_long = await guard.check(answer(question="1 2 3 4 " * 1500))
    async with Guardrail(Settings(**sections(llama, api_key="wrong"))) as guard:
        wrong_key = await guard.check(answer())
    assert "past the context window" in failure_of(too_long)
    assert "GUARDRAIL_LLM__API_KEY" in failure_of(wrong_key)
