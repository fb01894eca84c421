"""The VetScore: one minus the harm-weighted share of claims that are unsupported."""

from collections.abc import Iterable
from dataclasses import dataclass

from guardrail.verdict import Claim


@dataclass(frozen=True, slots=True)
class Tally:
    """Running sums, so that an answer pools its claims without going over them again."""

    weight: float = 0.0
    unsupported_weight: float = 0.0
    worst_unsupported_harm: float = 0.0

    def plus(self, claims: Iterable[Claim], exponent: float) -> "Tally":
        weight, unsupported = self.weight, self.unsupported_weight
        worst = self.worst_unsupported_harm
        for claim in claims:
            weight += claim.harm**exponent
            if not claim.supported:
                unsupported += claim.harm**exponent
                worst = max(worst, claim.harm)
        return Tally(weight, unsupported, worst)

    @property
    def score(self) -> float:
        """Rounded here, so that the figure in a verdict is the one that met the thresholds."""
        return round(1 - self.unsupported_weight / self.weight, 4) if self.weight else 1.0
