"""Builds the judge that the settings ask for. What is not asked for is not even imported."""

from typing import get_args

from guardrail.judges.equal_harm import EqualHarm
from guardrail.judges.panel import Panel, Resource
from guardrail.judges.protocols import Stage
from guardrail.judges.stages import Stages
from guardrail.settings import Settings
from guardrail.settings.judge import Kind


def kinds_by_stage(settings: Settings) -> dict[Stage, Kind]:
    """Who does each stage that is run at all."""
    unrated = settings.judge.ablation == "verification_only"
    stages = [stage for stage in get_args(Stage) if not (stage == "harm" and unrated)]
    return {stage: settings.judge.kind_of(stage) for stage in stages}


def choose_judge(settings: Settings) -> Panel:
    kinds = kinds_by_stage(settings)
    llm_stages = [stage for stage, kind in kinds.items() if kind != "local"]
    falls_back = settings.judge.fallback == "local"
    judges: dict[Kind, Stages] = {}
    names: dict[str, str] = {}
    resources: list[Resource] = []
    panel_type = Panel
    if falls_back or set(kinds.values()) != {"llm"}:
        from guardrail.judges.local.stages import LocalJudge

        judges["local"] = local = LocalJudge(settings.local)
        names |= local.names
        resources.append(local)
    if llm_stages:
        from guardrail.judges.cascade import Cascade
        from guardrail.judges.llm.deadline import PanelWithDeadline
        from guardrail.judges.llm.fallback import WithFallback
        from guardrail.judges.llm.judge import LlmJudge

        llm = LlmJudge(settings, llm_stages)
        judges["llm"] = WithFallback(llm, local, local.names) if falls_back else llm
        if "local" in judges:
            judges["cascade"] = Cascade(local, judges["llm"], settings.judge)
        names |= {stage: llm.names[stage] for stage, kind in kinds.items() if kind == "llm"}
        resources.append(llm)
        panel_type = PanelWithDeadline
    rated = "harm" in kinds
    return panel_type(
        settings.policy,
        decomposer=judges[kinds["decompose"]],
        verifier=judges[kinds["verify"]],
        rater=judges[kinds["harm"]] if rated else EqualHarm(),
        names=names if rated else names | {"harm": EqualHarm.name},
        resources=resources,
        harm_floor=rated,
        screen=None if kinds["decompose"] == "llm" else local,
    )
