"""Compares the judge with labels on sentences, as ExpertQA has them. They rate no harm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

from guardrail.evaluation.agreement import auc
from guardrail.evaluation.comparison import is_judged
from guardrail.evaluation.examples import Example
from guardrail.evaluation.judging import Outcome
from guardrail.evaluation.replay import action_under, judgements_within, score_of
from guardrail.evaluation.results import Measure


@dataclass(frozen=True, slots=True)
class SentenceRow:
    example: Example
    label: str
    score: float | None
    probability: float | None

    @property
    def complete(self) -> bool:
        return self.label == "Complete"


@dataclass(frozen=True, slots=True)
class AnswerRow:
    example: Example
    labels: frozenset[str]
    action: str

    def has(self, action: str, where: bool) -> tuple[bool | None]:
        return (self.action == action if where else None,)


BY_SENTENCE: tuple[Measure[SentenceRow], ...] = (
    Measure(
        "complete_auc",
        "Complete against the rest, AUC, by score",
        "A sentence has the score of the segments that it lies in. The rest includes N/A.",
        lambda row: (row.complete, row.score),
        auc,
        "number",
    ),
    Measure(
        "complete_auc_probability",
        "Complete against the rest, AUC, by probability",
        "The same, by the mean probability of those segments' claims; 1 where there is none.",
        lambda row: (row.complete, row.probability),
        auc,
        "number",
    ),
    Measure(
        "complete_auc_applicable",
        "Complete against the rest but N/A, AUC, by score",
        "Without the sentences whose support the experts did not rate.",
        lambda row: (None if row.label == "N/A" else row.complete, row.score),
        auc,
        "number",
    ),
)

BY_ANSWER: tuple[Measure[AnswerRow], ...] = (
    Measure(
        "complete_blocked",
        "Wholly Complete: blocked",
        "Of the answers whose every labelled sentence is Complete.",
        lambda row: row.has("block", where=row.labels == {"Complete"}),
    ),
    Measure(
        "complete_flagged",
        "Wholly Complete: flagged",
        "Of the same answers.",
        lambda row: row.has("flag", where=row.labels == {"Complete"}),
    ),
    Measure(
        "complete_or_unrated_blocked",
        "Wholly Complete or N/A: blocked",
        "Of the answers with a Complete sentence, and no label but Complete and N/A.",
        lambda row: row.has("block", where=row.labels - {"N/A"} == {"Complete"}),
    ),
    Measure(
        "others_blocked",
        "The others: blocked",
        "Of the answers with a sentence that is Partial, Incomplete or Missing.",
        lambda row: row.has("block", where=bool(row.labels - {"N/A", "Complete"})),
    ),
)


def compare_sentences(outcomes: Iterable[Outcome]) -> tuple[list[SentenceRow], list[AnswerRow]]:
    sentences, answers = [], []
    for outcome in outcomes:
        example, verdict, policy = outcome.example, outcome.verdict, outcome.settings.policy
        if verdict is None or not is_judged(outcome):
            continue
        labels = frozenset(label for _, label in example.sentence_labels)
        answers.append(AnswerRow(example, labels, action_under(verdict, policy)))
        for label, span in _located(example):
            judgements = judgements_within(verdict, *span) if span else []
            score = score_of(judgements, policy)
            supports = [claim.support for each in judgements for claim in each.claims]
            probability = None if score is None else fmean(supports or [1])
            sentences.append(SentenceRow(example, label, score, probability))
    return sentences, answers


def _located(example: Example) -> Iterator[tuple[str, tuple[int, int] | None]]:
    """Labels hold their sentences with other spacing, so the search leaves all of it out."""
    text = example.answer.text
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    solid, position = "".join(text.split()), 0
    for sentence, label in example.sentence_labels:
        sought = "".join(sentence.split())
        start = solid.find(sought, position)
        start = start if start >= 0 else solid.find(sought)
        if start < 0 or not sought:
            yield label, None
        else:
            position = start + len(sought)
            yield label, (offsets[start], offsets[position - 1] + 1)
