"""Which settings judge which question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError

from guardrail.answer import Id, Value
from guardrail.errors import GuardrailError, explain
from guardrail.evaluation.data_set import DataSet
from guardrail.evaluation.examples import Example
from guardrail.evaluation.lines import read_lines
from guardrail.evaluation.paper import PAPER_POLICY
from guardrail.settings import Settings


@dataclass(frozen=True, slots=True)
class Fold:
    settings: Settings
    examples: Sequence[Example]

    def changed(self, overlay: Mapping[str, Any]) -> "Fold":
        return replace(self, settings=with_overlay(self.settings, overlay))


class _WrittenFold(Value):
    model_config = ConfigDict(extra="forbid")

    questions: tuple[Id, ...]
    settings: dict[str, Any] = {}


def with_overlay(settings: Settings, overlay: Mapping[str, Any]) -> Settings:
    def laid_over(under: Any, over: Any) -> Any:
        if isinstance(under, dict) and isinstance(over, Mapping):
            return under | {name: laid_over(under.get(name), over[name]) for name in over}
        return over

    return Settings(**laid_over(settings.model_dump(exclude_unset=True), overlay))


def split(data: DataSet, settings: Settings, path: Path | None = None) -> list[Fold]:
    """Without a file of folds, there is one. The paper's data is judged in the paper's set-up."""
    folds = _read_folds(path, data.examples, settings) if path else [Fold(settings, data.examples)]
    if data.kind == "paper":
        folds = [fold.changed({"policy": PAPER_POLICY}) for fold in folds]
    return [fold for fold in folds if fold.examples]


def ablated(folds: Sequence[Fold]) -> dict[str, list[Fold]]:
    """The paper's two ablations, or the one of them that needs no LLM."""
    kinds = {fold.settings.judge.kind_of(stage) for fold in folds for stage in ("verify", "harm")}
    names = ["verification_only", "joint"] if kinds == {"llm"} else ["verification_only"]
    return {name: [fold.changed({"judge": {"ablation": name}}) for fold in folds] for name in names}


def _read_folds(path: Path, examples: Sequence[Example], settings: Settings) -> list[Fold]:
    folds: list[Fold] = []
    taken: set[str] = set()
    for place, written in read_lines(path, _WrittenFold):
        questions = set(written.questions)
        if twice := questions & taken:
            raise GuardrailError(
                f'{place}: the question "{min(twice)}" is in an earlier fold too; keep it in one'
            )
        taken |= questions
        its_examples = [example for example in examples if example.question_id in questions]
        try:
            folds.append(Fold(with_overlay(settings, written.settings), its_examples))
        except ValidationError as error:
            raise GuardrailError(f'{place}: in "settings", {explain(error)}') from None
    if left_out := {example.question_id for example in examples} - taken:
        raise GuardrailError(f'{path}: the question "{min(left_out)}" is in no fold; add it to one')
    return folds
