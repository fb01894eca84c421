"""`guardrail calibrate` on verdicts with no labels: what each policy would have blocked."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from guardrail.errors import GuardrailError
from guardrail.evaluation import plots
from guardrail.evaluation.data_set import read_verdicts
from guardrail.evaluation.provenance import not_replayable
from guardrail.evaluation.replay import action_under, is_whole, judgements_of
from guardrail.evaluation.results import Cell, Column, Results, Table
from guardrail.evaluation.sweep import BLOCK_BELOW, CRITICAL_HARM, Sweep, Thresholds
from guardrail.settings import Policy, Settings
from guardrail.verdict import Verdict

_RECORDED = "as recorded"
_POLICY_COLUMNS = (
    Column(key="policy", label="Policy", unit="text"),
    Column(key="block", label="Blocked", unit="share"),
    Column(key="flag", label="Flagged", unit="share"),
    Column(key="pass", label="Passed", unit="share"),
    Column(key="newly_blocked", label="Newly blocked", unit="count"),
    Column(key="newly_released", label="Newly released", unit="count"),
)


def replay_verdicts(
    path: Path, settings: Settings, others: Mapping[str, Policy]
) -> tuple[Results, list[plots.Plot]]:
    read = list(read_verdicts(path))
    verdicts = list(filter(is_whole, read))
    if not verdicts:
        raise GuardrailError(
            f"{path}: none of its {len(read)} verdicts is of a whole answer, so no policy can be "
            "tried on them; `guardrail show` tells why they stopped"
        )
    notes = ["With no labels, this says how much each policy stops, not whether it is right to."]
    if len(verdicts) < len(read):
        notes.append(
            f"Left out, since no threshold bears on them or claims are missing: "
            f"{len(read) - len(verdicts)} of {len(read)} verdicts (stopped early, or truncated)."
        )
    policies = {"present settings": settings.policy, **others}
    actions: dict[str, Sequence[str]] = {_RECORDED: [verdict.action for verdict in verdicts]}
    for name, policy in policies.items():
        actions[name] = [action_under(verdict, policy) for verdict in verdicts]
        notes += [f"{name}: {note}" for note in not_replayable(verdicts, policy)]
    sweep = Sweep((judgements_of(verdict), settings) for verdict in verdicts)
    blocked = {
        harm: [
            float(sweep.withheld(Thresholds(None, harm, below, settings.policy.minor_harm)).mean())
            for below in BLOCK_BELOW
        ]
        for harm in CRITICAL_HARM[::2]
    }
    results = Results(
        title="What each policy would have blocked",
        about={"data": path.name, "answers": len(verdicts)},
        notes=tuple(notes),
        tables={
            "policies": _by_policy(actions),
            "thresholds": _by_thresholds(blocked),
            "answers": _by_answer(verdicts, actions),
        },
    )
    return results, [plots.of_thresholds(BLOCK_BELOW, blocked)]


def _by_policy(actions: Mapping[str, Sequence[str]]) -> Table:
    rows = []
    for name, taken in actions.items():
        pairs = [
            (a == "block", b == "block") for a, b in zip(actions[_RECORDED], taken, strict=True)
        ]
        row: dict[str, Cell] = {"policy": name}
        row |= {a: round(taken.count(a) / len(taken), 6) for a in ("block", "flag", "pass")}
        row["newly_blocked"] = pairs.count((False, True))
        row["newly_released"] = pairs.count((True, False))
        rows.append(row)
    note = "The last two columns count answers, against the actions as recorded."
    return Table(title="By policy", note=note, columns=_POLICY_COLUMNS, rows=tuple(rows))


def _by_thresholds(blocked: Mapping[float, Sequence[float]]) -> Table:
    columns = [
        Column(key=f"{harm:g}", label=f"critical_harm {harm:g}", unit="share") for harm in blocked
    ]
    rows: list[dict[str, Cell]] = [{"block_below": below} for below in BLOCK_BELOW]
    for harm, shares in blocked.items():
        for row, share in zip(rows, shares, strict=True):
            row[f"{harm:g}"] = round(share, 6)
    return Table(
        title="Answers blocked, by thresholds",
        note="With on_critical: block, and the rest of the present settings.",
        columns=(Column(key="block_below", label="block_below", unit="text"), *columns),
        rows=tuple(rows),
    )


def _by_answer(verdicts: Sequence[Verdict], actions: Mapping[str, Sequence[str]]) -> Table:
    rows: list[dict[str, Cell]] = [
        {"id": verdict.id, "score": verdict.score, **dict(zip(actions, taken, strict=True))}
        for verdict, *taken in zip(verdicts, *actions.values(), strict=True)
        if "block" in taken
    ]
    rows.sort(key=lambda row: all(row[name] == "block" for name in actions))
    return Table(
        title="Answers that some policy blocks",
        note="Those on which the policies differ come first.",
        columns=(
            Column(key="id", label="Answer", unit="text"),
            Column(key="score", label="Score", unit="number"),
            *(Column(key=name, label=name, unit="text") for name in actions),
        ),
        rows=tuple(rows),
    )
