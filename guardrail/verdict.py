"""What the operator gets. A verdict holds withheld text, so it never goes to the reader."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from guardrail.answer import Value


def _unknown_blocks(*known: str) -> BeforeValidator:
    # A later release may add an action; a reader that does not know it must fail closed.
    return BeforeValidator(lambda action: action if action in known else "block")


Mode = Literal["stream", "hold", "shadow"]
Action = Annotated[Literal["pass", "flag", "block"], _unknown_blocks("pass", "flag")]
SegmentAction = Annotated[
    Literal["pass", "flag", "redact", "block"], _unknown_blocks("pass", "flag", "redact")
]
Finding = Literal["supported", "supported_elsewhere", "contradicted", "not_found"]
Match = Literal["exact", "fuzzy", "missing", "unchecked", "passage"]
Code = Literal[
    "critical_claim",
    "high_risk_claim",
    "low_score",
    "missing_citation",
    "judge_failed",
    "incomplete",
    "conflict",
    "too_large",
    "no_sources",
    "unsupported_language",
    "aborted",
    "expired",
]
Share = Annotated[float, Field(ge=0, le=1)]


class Evidence(Value):
    source_id: str
    text: str


class Citation(Value):
    source_id: str
    excerpt: str | None = None
    match: Match
    problem: str = Field("", description="Why the match is `missing`.")


class Claim(Value):
    text: str
    supported: bool
    support: Share
    harm: float = Field(ge=1, le=5)
    finding: Finding
    evidence: tuple[Evidence, ...] = ()
    explanation: str = ""


class Reason(Value):
    # Not a `Code`: a verdict from a later release, with a code that is new, must still open.
    code: str
    segment: int | None = None
    message: str


class SegmentVerdict(Value):
    index: int
    start: int
    end: int
    text: str
    action: SegmentAction
    score: Share | None
    citations: tuple[Citation, ...] = ()
    claims: tuple[Claim, ...] = ()


class Tokens(Value):
    """What an answer cost on an LLM judge."""

    input: int = 0
    output: int = 0


class Verdict(Value):
    version: int = 1
    id: str
    question: str = ""
    mode: Mode
    action: Action
    score: Share | None
    judged_at: datetime
    guardrail_version: str
    policy: dict[str, JsonValue] = {}
    reasons: tuple[Reason, ...] = ()
    released_text: str = ""
    metadata: dict[str, JsonValue] = {}
    judges: dict[str, str] = {}
    tokens: dict[str, Tokens] = Field({}, description="By stage; empty for the local judge.")
    segments: tuple[SegmentVerdict, ...] = ()
    partial: bool = Field(False, description="The generator was stopped after a block.")
    truncated: bool = False


class Alert(Value):
    """One critical claim, reported as soon as it is found."""

    version: int = 1
    key: str = Field(description="The same when the alert repeats.")
    id: str
    segment: int
    mode: Mode
    released: bool = Field(description="Whether the policy lets the claim through to the reader.")
    question: str
    claim: str
    harm: float
    finding: Finding
    explanation: str
    evidence: tuple[Evidence, ...]
    metadata: dict[str, JsonValue]
    truncated: bool = False
