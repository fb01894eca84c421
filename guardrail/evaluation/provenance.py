"""What was measured, and what a reader must know before trusting the figures."""

from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from guardrail.evaluation.comparison import is_judged
from guardrail.evaluation.data_set import DataSet
from guardrail.evaluation.judging import Outcome
from guardrail.settings import Policy
from guardrail.verdict import Verdict

_READ_BY_JUDGE = ("evidence", "trust_quotes", "uncited")
_FOR_THE_READER = {"mode", "block_message", "redaction_notice"}


def about(data: DataSet, outcomes: Sequence[Outcome]) -> dict[str, JsonValue]:
    judges: dict[str, set[str]] = {}
    for outcome in outcomes:
        for stage, name in outcome.judges.items():
            judges.setdefault(stage, set()).add(name)
    described: dict[str, JsonValue] = {
        "data": data.path.resolve().name,
        "questions": len({example.question_id for example in data.examples}),
        "segments" if data.kind == "paper" else "answers": len(data.examples),
        "judges": {stage: "; ".join(sorted(names)) for stage, names in judges.items()},
        "policy": outcomes[0].settings.policy.model_dump(exclude=_FOR_THE_READER),
    }
    if (folds := _folds(outcomes)) > 1:
        described["folds"] = folds
    return described


def cautions(data: DataSet, outcomes: Sequence[Outcome]) -> list[str]:
    notes = []
    if data.kind == "paper":
        whole = sum(example.verifiable for example in data.examples)
        notes.append(
            "The set-up is the paper's: the quoted excerpts are the only evidence. Support and "
            f"score are measured on the {whole} of {len(data.examples)} segments that have all "
            "their excerpts, and harm on all."
        )
        judge = outcomes[0].settings.judge
        if _folds(outcomes) == 1 and {judge.kind_of("verify"), judge.kind_of("harm")} != {"llm"}:
            notes.append(
                "The local judge's shipped weights were fitted on questions of this data set, and "
                "on those it looks better than it is. docs/model-card.md has held-out figures."
            )
    if any(outcome.settings.policy != outcomes[0].settings.policy for outcome in outcomes):
        notes.append("The folds differ in their policy; the first fold's is shown.")
    with_verdict = [outcome for outcome in outcomes if outcome.verdict]
    if unjudged := sum(not is_judged(outcome) for outcome in with_verdict):
        notes.append(
            f"Left out, since the judge failed or the verdict is not whole: {unjudged} of "
            f"{len(with_verdict)} raw texts."
        )
    claims = [claim for outcome in outcomes for claim in outcome.claims]
    if any(claims) and (missing := claims.count(None)):
        notes.append(
            f"Left out, for want of a judgement: {missing} of {len(claims)} labelled claims."
        )
    verdicts = (outcome.verdict for outcome in outcomes if outcome.verdict)
    return notes + not_replayable(verdicts, outcomes[0].settings.policy)


def _folds(outcomes: Sequence[Outcome]) -> int:
    return len({id(outcome.settings) for outcome in outcomes})


def not_replayable(verdicts: Iterable[Verdict], policy: Policy) -> list[str]:
    differing = {
        name
        for verdict in verdicts
        for name in _READ_BY_JUDGE
        if verdict.policy.get(name, getattr(policy, name)) != getattr(policy, name)
    }
    return [
        f"Some verdicts were made with another policy.{name}. The judge reads that setting, so "
        "their judgements stand as they were made."
        for name in sorted(differing)
    ]
