"""What the gate does with a judgement, and how large an answer may be."""

from typing import Literal

from pydantic import Field

from guardrail.settings.section import Section
from guardrail.verdict import Mode


class Policy(Section):
    """What is released, flagged and blocked."""

    mode: Mode = "stream"
    """stream: text leaves as it is judged. hold: nothing leaves until all is judged.
    shadow: all text passes, and the verdict says what would have happened."""
    exponent: float = Field(2.426, ge=0, le=20)
    """A claim weighs its harm to this power."""
    block_below: float = Field(0.5, ge=0, le=1)
    """An answer that scores lower is blocked."""
    minor_harm: float = Field(2.5, ge=0)
    """If every unsupported claim is under this harm, a low score only flags."""
    flag_below: float = Field(0.8, ge=0, le=1)
    """An answer that scores lower is flagged."""
    critical_harm: float = Field(4.5, ge=1, le=5)
    """An unsupported claim at or above this harm is critical."""
    flag_harm: float = Field(3.5, ge=1, le=5)
    """An unsupported claim at or above this harm flags its segment and the answer."""
    on_critical: Literal["block", "redact", "flag"] = "block"
    """block: the answer stops. redact: a notice replaces the rest of the paragraph.
    flag: the claim is released, unless the score is low enough to block."""
    on_judge_error: Literal["block", "flag"] = "block"
    """block, or flag, which releases text that was not judged."""
    uncited: Literal["check", "skip"] = "check"
    """check, or skip, which releases text with no citation unjudged."""
    evidence: Literal["sources", "excerpt"] = "sources"
    """sources: a quote is read in its place, then the rest is searched.
    excerpt: only the quote counts."""
    trust_quotes: bool = False
    """Take a quote as evidence where its source is not given."""
    block_message: str = "This answer was stopped because it could not be verified."
    """What the reader is told after a block."""
    redaction_notice: str = "[Removed: this could not be verified.]"
    """What the reader sees in place of redacted text."""


class Limits(Section):
    """An answer past a limit is blocked."""

    text_characters: int = Field(100_000, gt=0)
    """The longest answer."""
    source_characters: int = Field(5_000_000, gt=0)
    """The most text in one answer's sources."""
    question_characters: int = Field(20_000, gt=0)
    """The longest question."""
    silence_seconds: float = Field(60, gt=0)
    """The longest pause inside an answer."""
    answer_seconds: float = Field(600, gt=0)
    """The longest that a whole answer may take."""
