"""A judge that can do any of the three stages, as the local one and the LLM can."""

from typing import Protocol

from guardrail.judges.protocols import Decomposer, Rater, Verifier


class Stages(Decomposer, Verifier, Rater, Protocol): ...
