"""Tries thousands of thresholds on stored judgements at once.

These are the rules of `guardrail.policy` for withholding, over arrays. A property test holds the
two together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guardrail.evaluation.agreement import Floats
from guardrail.evaluation.replay import withholds
from guardrail.facts.stakes import HARM_FLOOR, SUPPORT_FLOOR
from guardrail.policy import Judgement
from guardrail.settings import Settings
from guardrail.verdict import Claim

Flags = NDArray[np.bool_]

BLOCK_BELOW = tuple(step / 10 for step in range(10))
# Never above the floor: a wrong dose would no longer be critical.
CRITICAL_HARM = tuple(HARM_FLOOR - step / 4 for step in range(7))
_MINOR_HARM = (2.5, 3.0, 3.5, 4.0)
_SUPPORTED_FROM = tuple(step / 20 for step in range(6, 20))  # a veto can leave 0.25


@dataclass(frozen=True, slots=True)
class Thresholds:
    supported_from: float | None  # None keeps each decision as it was made
    critical_harm: float
    block_below: float
    minor_harm: float

    def overlay(self, settings: Settings) -> dict[str, dict[str, Any]]:
        """The settings that put these thresholds into effect."""
        policy: dict[str, Any] = {
            "critical_harm": self.critical_harm,
            "block_below": self.block_below,
            "minor_harm": self.minor_harm,
        }
        if settings.policy.on_critical == "flag":
            policy["on_critical"] = "block"
        local = {"local": {"supported_from": self.supported_from}} if self.supported_from else {}
        return {"policy": policy} | local


def candidates(settings: Settings) -> list[Thresholds]:
    """Nearest to the present settings first, so that of equals the smallest change is chosen."""
    policy = settings.policy
    # An LLM's decision is a vote, with no threshold to move.
    present = settings.local.supported_from if settings.judge.kind_of("verify") == "local" else None
    grid = product(
        [None, *(s for s in _SUPPORTED_FROM if s != present)] if present else [None],
        sorted({*CRITICAL_HARM, min(policy.critical_harm, HARM_FLOOR)}),
        sorted({*BLOCK_BELOW, policy.block_below}),
        sorted({*_MINOR_HARM, policy.minor_harm}),
    )

    def change(each: Thresholds) -> float:
        return (
            (abs(each.supported_from - present) if each.supported_from and present else 0)
            + abs(each.block_below - policy.block_below)
            + abs(each.critical_harm - policy.critical_harm) / 4
            + abs(each.minor_harm - policy.minor_harm) / 4
        )

    return sorted((Thresholds(*values) for values in grid), key=change)


class Sweep:
    def __init__(self, texts: Iterable[tuple[Sequence[Judgement], Settings]]) -> None:
        """Each text is the judgements of its segments, and the settings that they were made by."""
        always, claims = [], []
        for index, (judgements, settings) in enumerate(texts):
            lenient = settings.policy.model_copy(update={"on_critical": "flag", "block_below": 0})
            always.append(withholds(judgements, lenient))
            claims += [
                (
                    index,
                    claim.harm,
                    claim.harm**settings.policy.exponent,
                    claim.support,
                    claim.supported,
                    _follows_threshold(claim, settings),
                )
                for judgement in judgements
                for claim in judgement.claims
            ]
        self._always = np.array(always, dtype=bool)
        columns = np.array(claims, dtype=float).reshape(-1, 6).T
        self._text = columns[0].astype(int)
        self._harm, self._weight, self._probability = columns[1:4]
        self._supported, self._movable = columns[4:].astype(bool)
        self._tallies: dict[float | None, tuple[Floats, Floats]] = {}

    def withheld(self, thresholds: Thresholds) -> Flags:
        """For each text."""
        if thresholds.supported_from not in self._tallies:
            self._tallies[thresholds.supported_from] = self._tally(thresholds.supported_from)
        score, worst = self._tallies[thresholds.supported_from]
        low = (score < thresholds.block_below) & (worst >= thresholds.minor_harm)
        withheld: Flags = self._always | low | (worst >= thresholds.critical_harm)
        return withheld

    def _tally(self, supported_from: float | None) -> tuple[Floats, Floats]:
        """Each text's score, and its worst unsupported harm."""
        supported, count = self._supported, len(self._always)
        if supported_from:
            least = np.maximum(supported_from, SUPPORT_FLOOR * (self._harm >= HARM_FLOOR))
            supported = np.where(self._movable, self._probability >= least, supported)
        weight = np.bincount(self._text, self._weight, count)
        lost = np.bincount(self._text, self._weight * ~supported, count)
        worst = np.zeros(count)
        np.maximum.at(worst, self._text, self._harm * ~supported)
        # A harm is at least 1, so a weight under 1 is a text with no claims.
        return np.round(1 - lost / np.maximum(weight, 1), 4), worst


def _follows_threshold(claim: Claim, settings: Settings) -> bool:
    """A contradiction, or a decision that the fact check made, stands at any threshold."""
    least = max(settings.local.supported_from, SUPPORT_FLOOR * (claim.harm >= HARM_FLOOR))
    by_threshold = claim.support >= least
    return claim.finding != "contradicted" and claim.supported == by_threshold
