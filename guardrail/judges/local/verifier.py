"""Decides whether some passages support a claim: first the fact check, then the model."""

from collections.abc import Sequence
from dataclasses import dataclass

from guardrail.facts.check import Facts, Statement, check_facts
from guardrail.facts.quantities import quantities
from guardrail.judges.local.encoder import CONTRADICTION, ENTAILMENT, Floats
from guardrail.judges.local.heads import Heads
from guardrail.judges.local.overlap import keys, missing, overlap_features
from guardrail.judges.local.premise import Premise, premise_for
from guardrail.judges.protocols import Support
from guardrail.settings.local import LocalSettings
from guardrail.text.passages import Passage
from guardrail.text.sentences import FUNCTION_WORDS, words

_SURE = 0.99
_VETOED = 0.02
_CONTRADICTS_FROM = 0.9
_MOST_WORDS_NAMED = 5
_DOSING_WORDS = frozenset(
    keys(
        """give given giving administer administered dose dosed dosage dosing use used take get receive
        treat treated treatment recommended recommend usual usually typical typically standard
        route frequency interval duration drug species amount rate total body weight equal equals
        equivalent work works come comes means approximately roughly around every day time weighing
        weighs weigh need needs patient source label formulary list lists state states according year"""
    )
)


@dataclass(frozen=True, slots=True)
class Hearing:
    """One claim against one set of passages."""

    statement: Statement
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
        return cls(statement, facts, premise_for(hypothesis, passages, facts.passages), hypothesis)

    @property
    def features(self) -> list[float]:
        overlap = overlap_features(self.hypothesis, self.premise.text, self.statement.question)
        return [*overlap, float(bool(self.facts.doubt))]

    def without_model(self) -> Support | None:
        if veto := self.facts.veto:
            evidence = (veto.passage,) if veto.passage else self.premise.passages
            finding = "contradicted" if veto.contradicted else "not_found"
            return Support(_VETOED * self.features[0], finding, evidence, veto.explanation)
        if self._is_only_figures():
            return Support(_SURE, "supported", self.premise.passages, self._why_supported())
        return None

    def with_model(self, vector: Floats, heads: Heads, settings: LocalSettings) -> Support:
        probability = heads.support(vector, self.features)
        passages = self.premise.passages
        if vector[CONTRADICTION] >= _CONTRADICTS_FROM and self.features[0] >= 0.5:
            probability = min(probability, float(1 - vector[CONTRADICTION]))
            return Support(probability, "contradicted", passages, "the source says otherwise")
        if probability >= settings.supported_from:
            return Support(probability, "supported", passages, self._why_supported())
        return Support(probability, "not_found", passages, self._why_not_found())

    def _is_only_figures(self) -> bool:
        """The fact check has accounted for all that the claim says."""
        found = quantities(self.statement.text)
        if not found or self.facts.doubt or any(q.start not in self.facts.matched for q in found):
            return False
        rest = self.statement.text
        for quantity in reversed(found):
            rest = f"{rest[: quantity.start]} {rest[quantity.end :]}"
        subject = self.statement.subject
        known = _DOSING_WORDS.union(keys(" ".join(subject.drugs | subject.species)))
        checked = self.statement.high_stakes or all(q.kind == "year" for q in found)
        return checked and known.issuperset(keys(rest))

    def _why_supported(self) -> str:
        if self.facts.workings:
            return "; ".join(dict.fromkeys(self.facts.workings))
        if self.statement.high_stakes and self.facts.matched:
            spellings = (spelling for _, spelling in sorted(self.facts.matched.items()))
            return f"the source gives {', '.join(spellings)}"
        return "the source says this"

    def _why_not_found(self) -> str:
        if self.facts.doubt:
            return self.facts.doubt.explanation
        lacking = set(missing(self.hypothesis, self.premise.text))
        said = (word for word in words(self.statement.text) if word not in FUNCTION_WORDS)
        absent = [word for word in dict.fromkeys(said) if lacking.intersection(keys(word))]
        if not absent:
            return "the evidence has these words, but does not say this"
        return f"the evidence does not say this; it lacks: {', '.join(absent[:_MOST_WORDS_NAMED])}"
