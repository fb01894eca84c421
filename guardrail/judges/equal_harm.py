"""The paper's ablation with no harm ratings: verification only."""

from collections.abc import Sequence

from guardrail.facts.check import Statement
from guardrail.judges.protocols import Reading


class EqualHarm:
    """With equal weights, the score is the share of claims that are supported."""

    name = "none (verification_only)"

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> list[float]:
        return [3.0] * len(claims)
