"""Builds the judge that the settings ask for."""

from guardrail.judges.local.stages import LocalJudge
from guardrail.judges.panel import Panel
from guardrail.settings import Settings


def choose_judge(settings: Settings) -> Panel:
    local = LocalJudge(settings.local)  # does all three stages
    return Panel(settings.policy, local, local, local, local.names, resources=[local])
