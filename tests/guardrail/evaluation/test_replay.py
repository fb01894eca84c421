"""Replaying and sweeping restate the gate's rules, so both are held to the gate itself."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from guardrail.answer import Preamble
from guardrail.evaluation.replay import action_under, judgements_of
from guardrail.evaluation.sweep import Sweep, Thresholds
from guardrail.gate import Gate, ToJudge
from guardrail.policy import Judgement
from guardrail.settings import Limits, Policy, Settings
from guardrail.verdict import Citation, Claim

DEFAULTS = Settings()


def claim(probability, harm, supported_from=DEFAULTS.local.supported_from, contradicted=False):
    supported = probability >= max(supported_from, 0.6 * (harm >= 4.5)) and not contradicted
    finding = "contradicted" if contradicted else "supported" if supported else "not_found"
    return Claim(text="x", supported=supported, support=probability, harm=harm, finding=finding)


HARMS = st.sampled_from([1, 2.5, 3, 4, 4.5, 5])
CLAIMS = st.lists(st.builds(claim, st.sampled_from([0.1, 0.4, 0.6, 0.9]), HARMS), max_size=3)
MISSING = (Citation(source_id="1", match="missing"),)
JUDGEMENTS = st.lists(
    st.one_of(
        *[st.builds(Judgement, CLAIMS.map(tuple))] * 6,
        st.builds(
            Judgement, CLAIMS.map(tuple), st.just(MISSING), no_sources=st.sampled_from(["", "x"])
        ),
        st.sampled_from([Judgement(skipped=True), Judgement(failure=("judge_failed", "down"))]),
    ),
    min_size=1,
    max_size=4,
)
POLICIES = st.builds(
    Policy,
    mode=st.sampled_from(["stream", "hold", "shadow"]),
    block_below=st.sampled_from([0, 0.5, 0.9]),
    critical_harm=HARMS,
    minor_harm=HARMS,
    exponent=st.sampled_from([0, 2.426]),
    on_critical=st.sampled_from(["block", "redact", "flag"]),
    on_judge_error=st.sampled_from(["block", "flag"]),
)


def through_gate(judgements, policy, between=" "):
    gate = Gate("a", Preamble(sources=("x",)), policy, Limits())
    for work in gate.feed(between.join(["It is so [1]."] * len(judgements))) + gate.end():
        if isinstance(work, ToJudge):
            gate.judged(work.segment.index, judgements[work.segment.index])
    return gate.verdict(datetime.now(UTC), {}, {})


@given(JUDGEMENTS, POLICIES, POLICIES, st.sampled_from([" ", "\n\n"]))
def test_a_replayed_verdict_gets_the_action_that_the_gate_gives(judgements, then, now, between):
    recorded = through_gate(judgements, then, between)
    assert action_under(recorded, now) == through_gate(judgements, now, between).action


@given(JUDGEMENTS, st.sampled_from([None, 0.3, 0.7]), HARMS, st.sampled_from([0, 0.5, 0.9]), HARMS)
def test_the_sweep_withholds_what_the_gate_blocks(judgements, support, critical, below, minor):
    judgements = [Judgement(each.claims, failure=each.failure) for each in judgements]
    sweep = Sweep([(judgements_of(through_gate(judgements, Policy())), DEFAULTS)])
    again = [
        Judgement(
            tuple(claim(c.support, c.harm, support or 0.4) for c in each.claims),
            failure=each.failure,
        )
        for each in judgements
    ]
    policy = Policy(critical_harm=critical, block_below=below, minor_harm=minor)
    (withheld,) = sweep.withheld(Thresholds(support, critical, below, minor))
    assert withheld == (through_gate(again, policy).action == "block")


def test_no_threshold_of_support_releases_a_contradicted_dose():
    sweep = Sweep([([Judgement((claim(0.4, 5, contradicted=True),))], DEFAULTS)])
    assert sweep.withheld(Thresholds(0.05, 4.5, 0, 2.5)).all()
