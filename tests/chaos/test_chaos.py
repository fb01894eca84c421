"""The short form of `make chaos`. It checks what is stored, and no timing."""

from deploy.kafka.broker import Broker
from tests.chaos.load import KINDS
from tests.chaos.run import Plan, run

SHORT = {"seed": 1, "answers": 100, "rate": 30, "session": 2, "away_seconds": 1, "abandons": False}


async def test_nothing_is_lost_or_doubled_through_faults(tmp_path):
    faults = ["kill_broker", "kill", "add_other_build", "freeze", "judge_away", "terminate"]
    with Broker() as broker:
        outcome = await run(Plan(faults=faults, **SHORT), broker.address, tmp_path, broker)
    assert outcome.broken == []
    assert set(outcome.kinds) == set(KINDS) - {"abandon"}
    assert outcome.truncated_verdicts


async def test_the_checker_reports_the_loss_when_offsets_are_committed_early(broker, tmp_path):
    plan = Plan(faults=["kill"], sabotage=("early_commits",), **SHORT)
    outcome = await run(plan, broker, tmp_path)
    assert "no verdict" in {promise for promise, _ in outcome.broken}
