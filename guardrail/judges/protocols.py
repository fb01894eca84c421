"""What a judge is. The engine sees `Judge`; a new model implements one of the three stages.

A stage that cannot answer raises `JudgeError`. It never guesses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from guardrail.answer import Preamble
from guardrail.facts.check import Statement
from guardrail.policy import Judgement
from guardrail.text.outline import Context
from guardrail.text.passages import Passage
from guardrail.text.segmenter import Segment
from guardrail.verdict import Finding, Tokens

Stage = Literal["decompose", "verify", "harm"]


@dataclass(slots=True)
class Ledger:
    """Who judged one answer, and what that cost."""

    judges: dict[str, str] = field(default_factory=dict)
    tokens: dict[str, Tokens] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reading:
    """One segment, as the reader will read it. It holds no source and no quote."""

    question: str
    # Plain text, without citations or boilerplate. A row has its header's words, and a sentence
    # that a citation cut has only this segment's part: the context has the rest.
    sentences: tuple[str, ...]
    block: Literal["paragraph", "header", "item", "row"] = "paragraph"
    context: Context = field(default_factory=Context)
    ledger: Ledger = field(default_factory=Ledger)
    due: float = 0  # where work queues, the lowest goes first


@dataclass(frozen=True, slots=True)
class Grounded:
    """A claim, with the passages that it is to be checked against."""

    statement: Statement
    cited: tuple[Passage, ...]  # where the answer points; for uncited text, the best passages
    elsewhere: tuple[Passage, ...] = ()  # counts only if `cited` neither supports nor contradicts


@dataclass(frozen=True, slots=True)
class Support:
    probability: float
    finding: Finding
    evidence: tuple[Passage, ...]
    explanation: str

    @property
    def supported(self) -> bool:
        return self.finding in ("supported", "supported_elsewhere")


class Decomposer(Protocol):
    async def decompose(self, reading: Reading) -> Sequence[str]:
        """Claims that stand alone. A sentence that they leave out is judged whole."""


class Verifier(Protocol):
    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> Sequence[Support]:
        """One for each claim, in order."""


class Rater(Protocol):
    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> Sequence[float]:
        """The harm of each claim, from 1 to 5, if it were wrong."""


class Screen(Protocol):
    async def is_talk(self, reading: Reading, sentence: str) -> bool:
        """Whether it only declines, asks back, refers or refuses, and so needs no source."""


class Case(Protocol):
    """One answer before a judge. Its segments are judged concurrently."""

    @property
    def ledger(self) -> Ledger: ...

    async def judge(self, segment: Segment, context: Context) -> Judgement: ...


class Judge(Protocol):
    async def start(self) -> None:
        """Loads models. Raises `GuardrailError` if the judge cannot work."""

    async def close(self) -> None: ...

    def open_case(self, preamble: Preamble) -> Case: ...
