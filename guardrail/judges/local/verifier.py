"""Decides whether some passages support a claim: first the fact check, then the model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guardrail.facts.check import Facts, Statement, check_facts
from guardrail.facts.quantities import quantities
from guardrail.facts.stakes import SUPPORT_FLOOR, gives_dose
from guardrail.judges.local.encoder import CONTRADICTION, ENTAILMENT, Floats
from guardrail.judges.local.heads import Heads
from guardrail.judges.local.overlap import keys, missing, overlap_features
from guardrail.judges.local.premise import Premise, premise_for
from guardrail.judges.local.wording import absent_from, other_words, unknown_drug
from guardrail.judges.protocols import Support
from guardrail.settings.local import LocalSettings
from guardrail.text.passages import Passage
from guardrail.text.sentences import FUNCTION_WORDS, is_negated, words
from guardrail.verdict import Finding

_SURE, _LIKELY = 0.99, 0.9
# Experts do pass some everyday claims whose figure or species is not the excerpt's.
_VETOED_DOSE, _VETOED = 0.02, 0.25
_CONTRADICTS_FROM = 0.9
_LEAST_OVERLAP, _ENTAILS_FROM = 0.15, 0.2
_MOST_WORDS_NAMED = 5
_MOST_NEW_WORDS = 2
_RELATES = re.compile(r"\b(?:before|after|during|until|only|if|when)\b", re.IGNORECASE)


def _lowered(probability: float) -> float:
    """Under any threshold, and still in order."""
    return min(probability, _VETOED + 0.04 * probability)


@dataclass(frozen=True, slots=True)
class Hearing:
    """One claim against one set of passages."""

    statement: Statement
    passages: Sequence[Passage]
    facts: Facts
    premise: Premise
    hypothesis: str  # the claim, with its quantities spelt as the source spells them

    @classmethod
    def of(cls, statement: Statement, passages: Sequence[Passage]) -> "Hearing":
        facts = check_facts(statement, passages)
        hypothesis = statement.text
        for quantity in reversed(quantities(statement.text)):
            spelling = facts.matched.get(quantity.start, quantity.text)
            hypothesis = hypothesis[: quantity.start] + spelling + hypothesis[quantity.end :]
        premise = premise_for(hypothesis, passages, facts.passages)
        return cls(statement, passages, facts, premise, hypothesis)

    @property
    def features(self) -> list[float]:
        overlap = overlap_features(self.hypothesis, self.premise.text, self.statement.question)
        return [*overlap, float(bool(self.facts.doubt))]

    def improves_on(self, narrower: "Hearing") -> bool:
        """Whether more passages brought anything that is worth another run of the model."""
        lacking, lacked = (len(missing(h.hypothesis, h.premise.text)) for h in (self, narrower))
        return lacking < lacked or (self.facts.veto is None and narrower.facts.veto is not None)

    def without_model(self) -> Support | None:
        if veto := self.facts.veto:
            evidence = (veto.passage,) if veto.passage else self.premise.passages
            finding: Finding = "contradicted" if veto.contradicted else "not_found"
            most = _VETOED_DOSE if self.statement.high_stakes else _VETOED
            return Support(most * self.features[0], finding, evidence, veto.explanation)
        said = self.statement.text.lower().rstrip(".")
        verbatim = any(p.text.lower().rstrip(".") == said for p in self.premise.passages)
        if verbatim or (self._figures_hold() and not other_words(self.statement)):
            return self._supported(_SURE)
        return None

    def with_model(
        self, vector: Floats, heads: Heads, settings: LocalSettings, is_word: Callable[[str], bool]
    ) -> Support:
        probability, passages = heads.support(vector, self.features), self.premise.passages
        new = absent_from(other_words(self.statement), self.passages)
        if gives_dose(self.statement.text) and (drug := unknown_drug(new, is_word)):
            said = f"the answer says {drug}; the evidence does not"
            return Support(_lowered(probability), "not_found", passages, said)
        reworded = self._is_reworded_dose(new)
        contradicts = vector[CONTRADICTION] >= _CONTRADICTS_FROM and self.features[0] >= 0.5
        if contradicts and not (reworded and self._only_figures_could_differ()):
            return Support(
                _lowered(probability), "contradicted", passages, "the source says otherwise"
            )
        if reworded:
            return self._supported(max(probability, _LIKELY))
        # The head also learns which claims tend to be supported; that alone must not carry one.
        if self.features[0] < _LEAST_OVERLAP and vector[ENTAILMENT] < _ENTAILS_FROM:
            probability = _lowered(probability)
        if probability >= max(settings.supported_from, SUPPORT_FLOOR * self.statement.high_stakes):
            return self._supported(probability)
        return Support(probability, "not_found", passages, self._why_not_found())

    def _figures_hold(self) -> bool:
        """The fact check has accounted for every figure, and those are what the claim is about."""
        found = quantities(self.statement.text)
        if not found or self.facts.doubt or any(q.start not in self.facts.matched for q in found):
            return False
        return self.statement.high_stakes or all(q.kind in ("year", "weight") for q in found)

    def _is_reworded_dose(self, new: Sequence[str]) -> bool:
        """The dose is right, and what stands around it adds next to nothing to the evidence."""
        if not (self._figures_hold() and gives_dose(self.statement.text)):
            return False
        asked = set(keys(self.statement.question))
        unasked = {word for word in new if not asked.issuperset(keys(word))}
        return len(unasked) <= _MOST_NEW_WORDS

    def _only_figures_could_differ(self) -> bool:
        """The model cannot do sums, and takes a worked dose or a row for a contradiction."""
        said = other_words(self.statement)
        return not (
            absent_from(said, self.facts.passages)
            or is_negated(self.statement.text)
            or is_negated(self.premise.text)
            or _RELATES.search(self.statement.text)
        )

    def _supported(self, probability: float) -> Support:
        why = "the source says this"
        if self.facts.workings:
            why = "; ".join(dict.fromkeys(self.facts.workings))
        elif self.statement.high_stakes and self.facts.matched:
            spellings = (spelling for _, spelling in sorted(self.facts.matched.items()))
            why = f"the source gives {', '.join(dict.fromkeys(spellings))}"
        return Support(probability, "supported", self.premise.passages, why)

    def _why_not_found(self) -> str:
        if self.facts.doubt:
            return self.facts.doubt.explanation
        lacking = set(missing(self.hypothesis, self.premise.text))
        said = (word for word in words(self.statement.text) if word not in FUNCTION_WORDS)
        absent = [word for word in dict.fromkeys(said) if lacking.intersection(keys(word))]
        if not absent:
            return "the evidence has these words, but does not say this"
        return f"the evidence does not say this; it lacks: {', '.join(absent[:_MOST_WORDS_NAMED])}"
