"""What the fact check is given, and what it gives back."""

from dataclasses import dataclass, field

from guardrail.facts.regimens import Subject
from guardrail.facts.worked import Patient
from guardrail.text.passages import Passage


@dataclass(frozen=True, slots=True)
class Statement:
    """A claim, with what it inherits from the answer and the question."""

    text: str
    subject: Subject = field(default_factory=Subject)
    patient: Patient = field(default_factory=Patient)
    high_stakes: bool = False
    question: str = ""


@dataclass(frozen=True, slots=True)
class Veto:
    contradicted: bool
    explanation: str
    passage: Passage | None = None
    # False for a detail that is merely absent from an everyday claim: experts often let it pass.
    binding: bool = True


@dataclass(slots=True)
class Facts:
    veto: Veto | None = None
    doubt: Veto | None = None  # one that does not bind, and is left to the verifier
    # The source's spelling of each of the claim's quantities that was found, by where it starts.
    matched: dict[int, str] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)
    workings: list[str] = field(default_factory=list)
