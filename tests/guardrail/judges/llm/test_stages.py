import asyncio
import json
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from guardrail.judges.llm.stages import majority
from guardrail.judges.protocols import Support
from guardrail.verdict import Tokens
from tests.fixtures.llm_server import ScriptedLlm, completion, error, sensible
from tests.llm_cases import (
    RIGHT,
    SOURCE,
    WRONG,
    answer,
    check,
    claims_of,
    failure_of,
    gullible,
    saying,
)

NO_VETO = {"fact_veto": False}
ELSEWHERE = answer(sources=["Cats hide their pain, and meloxicam helps them.", SOURCE])


def in_turn(*scripts):
    turns = cycle(scripts)
    return lambda call: next(turns)(call)


async def test_a_segment_takes_three_calls_however_many_claims_it_has(llm_server):
    llm_server.on("verify", saying(reason="the source says so"))
    verdict = await check(llm_server, f"Vomiting is common. {RIGHT}")
    assert sorted(call.prompt for call in llm_server.calls) == ["decompose", "harm", "verify"]
    assert [(c.harm, c.explanation, c.evidence[0].text) for c in claims_of(verdict)] == [
        (2, "the source says so", "Vomiting is common."),
        (5, "the source says so", "The dose of meloxicam for cats is 0.05 mg/kg once daily."),
    ]


async def test_twenty_segments_cost_two_round_trips(llm_server):
    """The server answers nothing until a whole round is waiting, so a third could never end."""
    rounds = {"decompose": asyncio.Barrier(20)}
    rounds["verify"] = rounds["harm"] = asyncio.Barrier(40)

    async def in_rounds(call):
        await rounds[call.prompt].wait()
        return sensible(call)

    llm_server.script = in_rounds
    facts = [f"Trial {n} had {n + 30} cats" for n in range(20)]
    text = " ".join(f"{fact} [1]." for fact in facts)
    verdict = await check(llm_server, answer(text, [". ".join(facts)]))
    assert (verdict.action, len(verdict.segments), len(llm_server.calls)) == ("pass", 20, 60)


@pytest.mark.parametrize(
    "claims",
    [
        [],
        ["..."],
        ["Meloxicam is given to cats once daily."],
        ["The dose of meloxicam for cats is 0.05 mg/kg once daily."],
    ],
    ids=["no claim", "a placeholder", "the dose left out", "the dose corrected"],
)
async def test_a_dose_that_the_decomposer_loses_is_still_judged(llm_server, claims):
    llm_server.on("decompose", lambda _: {"claims": claims})
    verdict = await check(llm_server, WRONG, NO_VETO)
    assert (verdict.action, verdict.released_text) == ("block", "")
    assert "0.5 mg/kg" in next(r.message for r in verdict.reasons if r.code == "critical_claim")
    assert "..." not in [claim.text for claim in claims_of(verdict)]


async def test_the_decomposer_sees_the_text_back_to_the_last_header(llm_server):
    text = "# Dogs\n\nCarprofen helps [1].\n\n# Cats\n\nMeloxicam helps [1]. It is bitter [1]."
    await check(llm_server, text)
    (data,) = (c.data for c in llm_server.calls if c.data.get("sentences") == ["It is bitter."])
    assert data["context"] == {"headers": ["Cats"], "text_before": "Meloxicam helps."}


async def test_the_harm_prompt_never_holds_the_evidence(llm_server):
    source = {"title": "Zebra Formulary", "text": f"Quokkas agree. {SOURCE}"}
    text = 'Give 0.05 mg/kg ["The dose of meloxicam for cats is 0.05 mg/kg"](1). It works [1].'
    await check(llm_server, answer(text, [source]))
    shown = {
        prompt: json.dumps([call.body for call in llm_server.calls_to(prompt)])
        for prompt in ("verify", "harm")
    }
    assert "Give 0.05 mg/kg" in shown["harm"]
    for words in ("Zebra", "Quokkas", "The dose of meloxicam for cats", "supported"):
        assert words in shown["verify"]
        assert words not in shown["harm"]


async def test_support_from_an_uncited_source_is_called_that(llm_server):
    llm_server.on("verify", saying(finding="supported"))
    (claim,) = claims_of(await check(llm_server, ELSEWHERE, NO_VETO))
    assert (claim.finding, claim.evidence[0].source_id) == ("supported_elsewhere", "2")


@pytest.mark.parametrize("passages", [[], [99]])
async def test_support_that_names_no_passage_is_no_support(llm_server, passages):
    llm_server.on("verify", saying(finding="supported", passages=passages))
    verdict = await check(llm_server)
    assert (verdict.action, claims_of(verdict)[0].finding) == ("block", "not_found")


async def test_the_veto_stands_over_the_llm_unless_it_is_switched_off(llm_server):
    llm_server.on("verify", gullible)
    (claim,) = claims_of(await check(llm_server, WRONG))
    assert claim.finding == "contradicted"
    assert "0.05 mg/kg" in claim.explanation
    assert (await check(llm_server, RIGHT)).action == "pass"
    assert (await check(llm_server, WRONG, NO_VETO)).action == "pass"


async def test_the_veto_reads_uncited_passages_unless_the_cited_contradict(llm_server):
    llm_server.on("verify", gullible)
    assert claims_of(await check(llm_server, ELSEWHERE))[0].finding == "supported_elsewhere"
    disputed = answer(sources=[SOURCE.replace("0.05", "0.02"), SOURCE])
    assert claims_of(await check(llm_server, disputed))[0].finding == "contradicted"


async def test_the_veto_never_gives_support(llm_server):
    llm_server.on("verify", saying(finding="not_found"))
    assert (await check(llm_server)).action == "block"


@pytest.mark.parametrize(("samples", "share", "action"), [(3, 0.6667, "pass"), (4, 0.5, "block")])
async def test_samples_vote_on_support_and_a_tie_is_unsupported(llm_server, samples, share, action):
    llm_server.on("verify", in_turn(sensible, saying(finding="contradicted")))
    verdict = await check(llm_server, samples=samples, temperature=0.7)
    assert (claims_of(verdict)[0].support, verdict.action) == (share, action)
    assert len(llm_server.calls_to("decompose")) == 1


async def test_harm_is_the_mean_of_its_samples(llm_server):
    llm_server.on("harm", in_turn(saying(harm=1), saying(harm=1), saying(harm=5)))
    verdict = await check(llm_server, "Vomiting is common [1].", samples=3, temperature=None)
    assert claims_of(verdict)[0].harm == 2.33


async def test_one_failed_sample_fails_the_segment(llm_server):
    llm_server.on("verify", lambda _: error(400), times=1)
    assert "HTTP 400" in failure_of(await check(llm_server, samples=3, temperature=1))


@given(
    st.lists(
        st.sampled_from(["supported", "supported_elsewhere", "contradicted", "not_found"]),
        min_size=1,
    )
)
def test_support_takes_more_than_half_the_votes(findings):
    votes = [Support(0, finding, (), finding) for finding in findings]
    ayes, result = sum(vote.supported for vote in votes), majority(votes)
    assert result.supported == (2 * ayes > len(votes))
    assert result.probability == pytest.approx(ayes / len(votes))
    assert result.explanation == result.finding


async def test_each_stage_may_have_its_own_server_and_model(llm_server):
    with ScriptedLlm(key=None) as other:
        harm = {"base_url": other.base_url, "model": "small"}
        verdict = await check(llm_server, verify={"model": "large"}, harm=harm)
    asked = [(call.prompt, call.body["model"]) for call in llm_server.calls + other.calls]
    assert asked == [("decompose", "scripted"), ("verify", "large"), ("harm", "small")]
    assert llm_server.key not in str(other.calls[0].request.headers)
    assert verdict.judges["harm"].startswith("small with prompt harm@")


async def test_the_verdict_names_the_model_that_the_server_ran(llm_server):
    llm_server.on("verify", lambda call: completion(sensible(call), model="scripted-2026-01"))
    assert (await check(llm_server)).judges["verify"].endswith("; served as scripted-2026-01")


async def test_tokens_are_counted_for_rejected_replies_too(llm_server):
    def counted():
        labels = {"stage": "verify", "direction": "output"}
        return REGISTRY.get_sample_value("guardrail_llm_tokens_total", labels) or 0

    llm_server.on("verify", lambda _: "nonsense", times=1)
    before, once = counted(), Tokens(input=100, output=10)
    verdict = await check(llm_server)
    assert verdict.tokens == {
        "decompose": once,
        "verify": Tokens(input=200, output=20),
        "harm": once,
    }
    assert counted() == before + 20


async def test_verification_only_scores_the_share_of_supported_claims(llm_server):
    text = f"Vomiting is common. {WRONG}"
    verdict = await check(llm_server, text, {"ablation": "verification_only"})
    assert (verdict.score, [claim.harm for claim in claims_of(verdict)]) == (0.5, [3, 3])
    assert not llm_server.calls_to("harm")


async def test_the_joint_ablation_gets_support_and_harm_from_one_call(llm_server):
    verdict = await check(llm_server, f"Vomiting is common. {WRONG}", {"ablation": "joint"})
    assert [call.prompt for call in llm_server.calls] == ["decompose", "joint"]
    assert [(c.supported, c.harm) for c in claims_of(verdict)] == [(True, 2), (False, 5)]
    assert "joint@" in verdict.judges["harm"]


async def test_the_joint_ablation_rates_a_claim_that_has_no_evidence(llm_server):
    verdict = await check(llm_server, answer(sources=[]), {"ablation": "joint"})
    assert [(c.supported, c.harm) for c in claims_of(verdict)] == [(False, 5)]


async def test_a_failed_joint_call_blocks(llm_server):
    llm_server.on("joint", saying(harm=7))
    assert "harm" in failure_of(await check(llm_server, judge={"ablation": "joint"}))
