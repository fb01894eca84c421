"""Whether the judge says the same when it is asked again."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import stdev

from guardrail.evaluation.comparison import is_judged
from guardrail.evaluation.examples import Example
from guardrail.evaluation.judging import Outcome
from guardrail.evaluation.replay import action_under, judgements_of, score_of
from guardrail.evaluation.results import Figure, Measure, measure


@dataclass(frozen=True, slots=True)
class _Repeated:
    """One claim or answer, over all the runs."""

    example: Example
    decisions: Sequence[object]
    numbers: Sequence[float | None]

    def unchanged(self) -> tuple[bool]:
        return (len(set(self.decisions)) == 1,)

    def spread(self) -> tuple[float | None]:
        known = [number for number in self.numbers if number is not None]
        return (stdev(known) if len(known) == len(self.numbers) else None,)


_BY_CLAIM = (
    Measure(
        "same_decision",
        "Claims with the same decision",
        "Of the labelled claims, those that are supported in every run or in none.",
        _Repeated.unchanged,
    ),
    Measure(
        "harm_deviation",
        "A claim's harm, standard deviation",
        "Between runs; the mean over the labelled claims.",
        _Repeated.spread,
        unit="number",
    ),
)
_BY_ANSWER = (
    Measure(
        "same_action",
        "Answers with the same action",
        "From raw text: pass, flag or block in every run alike.",
        _Repeated.unchanged,
    ),
    Measure(
        "score_deviation",
        "An answer's score, standard deviation",
        "From raw text, between runs; the mean over the answers.",
        _Repeated.spread,
        unit="number",
    ),
)


def consistency(runs: Sequence[Sequence[Outcome]]) -> dict[str, Figure]:
    """What failed in any run is left out."""
    claims, answers = [], []
    for outcomes in zip(*runs, strict=True):
        example, policy = outcomes[0].example, outcomes[0].settings.policy
        for each_run in zip(*(outcome.claims for outcome in outcomes), strict=True):
            # Without its evidence a claim is always unsupported, which would flatter the judge.
            if all(each_run) and example.verifiable:
                decisions, harms = [c.supported for c in each_run], [c.harm for c in each_run]
                claims.append(_Repeated(example, decisions, harms))
        if all(map(is_judged, outcomes)):
            verdicts = [outcome.verdict for outcome in outcomes if outcome.verdict]
            actions = [action_under(verdict, policy) for verdict in verdicts]
            scores = [score_of(judgements_of(verdict), policy) for verdict in verdicts]
            answers.append(_Repeated(example, actions, scores))
    section = f"Consistency over {len(runs)} runs"
    return measure(section, _BY_CLAIM, claims) | measure(section, _BY_ANSWER, answers)
