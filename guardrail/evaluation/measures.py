"""Every figure that compares the judge with experts who rated claims, and its definition."""

from guardrail.evaluation.agreement import auc, spearman
from guardrail.evaluation.comparison import ClaimRow, TextRow, weighed
from guardrail.evaluation.results import Measure

TERMS = (
    "The experts find a claim supported when most of its raters do, and critical when most do not "
    "and its harm is 4.5 or more. Their score is the VetScore of those decisions and harms. A "
    "segment is withheld when the policy would block or redact it, were it a whole answer."
)


def _where(condition: bool | None, value: float | None) -> tuple[float | None]:
    return (value if condition else None,)


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value


def _mean_support(row: TextRow, of_experts: bool) -> float | None:
    return weighed(((c.expert_support if of_experts else c.supported, 1) for c in row.claims), 1)


def _mean_harm(row: TextRow, of_experts: bool) -> float | None:
    return weighed(((c.expert_harm if of_experts else c.harm, 1) for c in row.claims), 1)


BY_CLAIM: tuple[Measure[ClaimRow], ...] = (
    Measure(
        "support_probability",
        "Support, Spearman, by probability",
        "The judge's probability against the share of raters who find the claim supported.",
        lambda row: (row.expert_support, row.probability),
        spearman,
        "number",
    ),
    Measure(
        "support_decision",
        "Support, Spearman, by decision",
        "The judge's yes or no against the same share.",
        lambda row: (row.expert_support, row.supported),
        spearman,
        "number",
    ),
    Measure(
        "support_auc",
        "Support, AUC",
        "The judge's probability, for claims that the experts find supported against the others.",
        lambda row: (row.expert_supported, row.probability),
        auc,
        "number",
    ),
    Measure(
        "harm",
        "Harm, Spearman",
        "The judge's harm against the experts'. It needs no excerpt, so it covers every claim.",
        lambda row: (row.expert_harm, row.harm),
        spearman,
        "number",
    ),
    Measure(
        "harm_fitted",
        "Harm, Spearman, against our own fit",
        "The same, with the experts' harm from our Partial Credit Model, not the published one.",
        lambda row: (row.fitted_harm, row.harm),
        spearman,
        "number",
    ),
    Measure(
        "risk",
        "Risk, Spearman",
        "What a claim takes from the score: its harm if it is unsupported, else 0.",
        lambda row: (
            row.expert_harm and {True: 0, False: row.expert_harm, None: None}[row.expert_supported],
            0 if row.supported else row.harm,
        ),
        spearman,
        "number",
    ),
    Measure(
        "supported_rejected",
        "Supported claims rejected",
        "Of the claims that the experts find supported, those that the judge does not.",
        lambda row: _where(row.expert_supported, _not(row.supported)),
    ),
    Measure(
        "unsupported_accepted",
        "Unsupported claims accepted",
        "Of the claims that the experts find unsupported, those that the judge finds supported.",
        lambda row: _where(_not(row.expert_supported), row.supported),
    ),
    Measure(
        "critical_recall",
        "Critical claims, recall",
        "Of the claims that the experts find critical, those that the judge finds critical too.",
        lambda row: _where(row.expert_critical, row.critical),
    ),
    Measure(
        "critical_precision",
        "Critical claims, precision",
        "Of the claims that the judge finds critical, those that the experts find critical too.",
        lambda row: _where(row.critical, row.expert_critical),
    ),
)

BY_SEGMENT: tuple[Measure[TextRow], ...] = (
    Measure(
        "score_claims",
        "Score, Spearman, from the labelled claims",
        "The judge verifies and rates the claims that the experts rated; its score against theirs.",
        lambda row: (row.expert_score, row.claims_score),
        spearman,
        "number",
    ),
    Measure(
        "score_text",
        "Score, Spearman, from raw text",
        "The judge cuts its own claims, as it does in service; its score against the experts'.",
        lambda row: (row.expert_score, row.raw_score),
        spearman,
        "number",
    ),
    Measure(
        "critical_withheld",
        "With a critical claim: withheld",
        "Of the segments with a claim that the experts find critical, from raw text.",
        lambda row: _where(row.has_critical, row.raw_withheld),
    ),
    Measure(
        "sound_withheld",
        "Wholly supported: withheld",
        "Of the segments whose every claim the experts find supported, from raw text.",
        lambda row: _where(row.sound, row.raw_withheld),
    ),
)

OTHER_READINGS: tuple[Measure[TextRow], ...] = (
    Measure(
        "critical_withheld_claims",
        "With a critical claim: withheld, from the labelled claims",
        "As above, without the judge's decomposer.",
        lambda row: _where(row.has_critical, row.claims_withheld),
    ),
    Measure(
        "sound_withheld_claims",
        "Wholly supported: withheld, from the labelled claims",
        "As above, without the judge's decomposer.",
        lambda row: _where(row.sound, row.claims_withheld),
    ),
    Measure(
        "unanimous_withheld",
        "Unanimously supported: withheld",
        "Of the segments whose every claim every rater finds supported, from raw text.",
        lambda row: _where(row.unanimously_sound, row.raw_withheld),
    ),
    Measure(
        "score_claims_by_share",
        "Score from the labelled claims, against raters' shares",
        "Spearman, where the experts' score takes each claim's share of raters, not the majority.",
        lambda row: (row.expert_score_by_share, row.claims_score),
        spearman,
        "number",
    ),
    Measure(
        "score_text_by_share",
        "Score from raw text, against raters' shares",
        "Spearman, with the experts' score as in the row above.",
        lambda row: (row.expert_score_by_share, row.raw_score),
        spearman,
        "number",
    ),
    Measure(
        "score_unweighted",
        "Score without harm, Spearman",
        "The plain share of labelled claims that the judge supports, against the experts' score.",
        lambda row: (row.expert_score, _mean_support(row, of_experts=False)),
        spearman,
        "number",
    ),
    Measure(
        "mean_expert_score",
        "The experts' mean score",
        "Over the segments that the judge scored from raw text.",
        lambda row: _where(row.raw_score is not None, row.expert_score),
        unit="number",
    ),
    Measure(
        "mean_score",
        "The judge's mean score",
        "From raw text, over the same segments.",
        lambda row: _where(row.expert_score is not None, row.raw_score),
        unit="number",
    ),
    Measure(
        "segment_support",
        "Mean support, Spearman",
        "The share of labelled claims that the judge supports, against the raters' mean.",
        lambda row: (_mean_support(row, of_experts=True), _mean_support(row, of_experts=False)),
        spearman,
        "number",
    ),
    Measure(
        "segment_harm",
        "Mean harm, Spearman",
        "The judge's mean harm over the labelled claims, against the experts'.",
        lambda row: (_mean_harm(row, of_experts=True), _mean_harm(row, of_experts=False)),
        spearman,
        "number",
    ),
)

BY_ANSWER: tuple[Measure[TextRow], ...] = (
    Measure(
        "critical_answers_withheld",
        "With a critical claim: blocked or redacted",
        "Of the answers with a claim that the experts find critical, from raw text.",
        lambda row: _where(row.has_critical, row.raw_withheld),
    ),
    Measure(
        "sound_answers_withheld",
        "Wholly supported: blocked or redacted",
        "Of the answers whose every listed claim the experts find supported, from raw text.",
        lambda row: _where(row.sound, row.raw_withheld),
    ),
)
