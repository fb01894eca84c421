"""`guardrail eval`: from what the judge made of the examples, to figures, tables and plots."""

from collections.abc import Mapping, Sequence
from typing import Any

from guardrail.evaluation import measures, plots, sentences
from guardrail.evaluation.comparison import Comparison, compare
from guardrail.evaluation.consistency import consistency
from guardrail.evaluation.data_set import DataSet
from guardrail.evaluation.experts import Experts
from guardrail.evaluation.judging import Outcome
from guardrail.evaluation.provenance import about, cautions
from guardrail.evaluation.results import Cell, Column, Figure, Measure, Results, Table, measure

_Observed = Sequence[tuple[Sequence[Measure[Any]], Sequence[Any]]]  # recipes, and their rows

# The figures that tables repeat for each group, under short names.
_AGREEMENT = {
    "support_probability": "Support",
    "harm": "Harm",
    "score_claims": "Score, claims",
    "score_text": "Score, raw text",
    "critical_withheld": "Critical withheld",
    "sound_withheld": "Sound withheld",
    "complete_auc": "AUC",
    "complete_blocked": "Complete blocked",
    "others_blocked": "Others blocked",
}
_MEAN_SCORES = {"mean_expert_score": "Experts", "mean_score": "Judge"}
_TITLE = "The judge against the experts"


def evaluate(
    data: DataSet,
    runs: Sequence[Sequence[Outcome]],
    ablations: Mapping[str, Sequence[Outcome]],
    notes: Sequence[str] = (),
) -> tuple[Results, list[plots.Plot]]:
    """The figures are of the first run; the others measure consistency."""
    outcomes, experts = runs[0], Experts(data.examples)
    notes = [*notes, *cautions(data, outcomes)]
    described = about(data, outcomes)
    if data.kind == "sentences":
        by_sentence, by_answer = sentences.compare_sentences(outcomes)
        figures = measure("By sentence", sentences.BY_SENTENCE, by_sentence)
        figures |= measure("By answer", sentences.BY_ANSWER, by_answer)
        drawn = plots.of_sentences(by_sentence)
        if unscored := sum(row.score is None for row in by_sentence):
            notes.append(
                f"Left out, for want of a score: {unscored} of {len(by_sentence)} sentences. They "
                "are not in their answer's text, or their segment was not judged."
            )
    else:
        comparison = compare(outcomes, experts)
        figures = _figures(comparison) | experts.figures()
        drawn = plots.of_comparison(comparison, experts.fitted_and_published())
        described["expert_harm"] = experts.harm_source
        notes.insert(0, measures.TERMS)
    if len(runs) > 1:
        figures |= consistency(runs)
    tables = {}
    if ablations:
        variants = {"none": outcomes, **ablations}
        tables["ablations"] = _table("Ablations", "ablation", variants, data, experts)
    for name in ("generator", "topic"):
        groups: dict[str, list[Outcome]] = {}
        for outcome in outcomes:
            groups.setdefault(getattr(outcome.example, name) or "not given", []).append(outcome)
        if len(groups) > 1:
            ordered = {group: groups[group] for group in sorted(groups, key=str.casefold)}
            tables[name] = _table(f"By {name}", name, ordered, data, experts)
            if "mean_score" in figures:
                title = f"Mean score by {name}"
                tables[f"{name}_scores"] = _table(title, name, ordered, data, experts, _MEAN_SCORES)
    tables |= experts.tables()
    results = Results(
        title=_TITLE, about=described, notes=tuple(notes), figures=figures, tables=tables
    )
    return results, drawn


def _figures(comparison: Comparison) -> dict[str, Figure]:
    figures = measure("By claim", measures.BY_CLAIM, comparison.claims)
    figures |= measure("By segment", measures.BY_SEGMENT, comparison.segments)
    if any(row.raw and len(row.raw) > 1 for row in comparison.answers):
        figures |= measure("By answer", measures.BY_ANSWER, comparison.answers)
    return figures | measure(
        "By segment, read otherwise", measures.OTHER_READINGS, comparison.segments
    )


def _observed(data: DataSet, outcomes: Sequence[Outcome], experts: Experts) -> _Observed:
    if data.kind == "sentences":
        by_sentence, by_answer = sentences.compare_sentences(outcomes)
        return [(sentences.BY_SENTENCE, by_sentence), (sentences.BY_ANSWER, by_answer)]
    comparison = compare(outcomes, experts)
    of_segments = measures.BY_SEGMENT + measures.OTHER_READINGS
    return [(measures.BY_CLAIM, comparison.claims), (of_segments, comparison.segments)]


def _table(
    title: str,
    key: str,
    groups: Mapping[str, Sequence[Outcome]],
    data: DataSet,
    experts: Experts,
    labels: Mapping[str, str] = _AGREEMENT,
) -> Table:
    columns = {
        key: Column(key=key, label=key.capitalize(), unit="text"),
        "n": Column(key="n", label="n", unit="count"),
    }
    rows = []
    for name, outcomes in groups.items():
        row: dict[str, Cell] = {key: name, "n": len(outcomes)}
        for recipes, observed in _observed(data, outcomes, experts):
            for recipe in (recipe for recipe in recipes if recipe.key in labels):
                label = labels[recipe.key]
                columns[recipe.key] = Column(key=recipe.key, label=label, unit=recipe.unit)
                row[recipe.key] = recipe.value(observed)
        rows.append(row)
    counted = "segments" if data.kind == "paper" else "answers"
    note = f"The figures above, without intervals; n counts {counted}. A small n says little."
    return Table(title=title, note=note, columns=tuple(columns.values()), rows=tuple(rows))
