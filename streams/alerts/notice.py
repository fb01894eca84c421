"""What is told of one critical claim. Clinical text is left out unless the operator allows it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import JsonValue
from pydantic_core import to_json

from guardrail.answer import Value
from guardrail.verdict import Alert, Evidence, Finding, Mode

_LONGEST_ANNOTATION = 2000


class ClinicalText(Value):
    question: str
    claim: str
    explanation: str
    evidence: tuple[Evidence, ...]


class Notice(Value):
    """The body of a webhook's POST."""

    version: int = 1
    key: str
    id: str
    segment: int
    severity: Literal["page", "warning"]
    summary: str
    mode: Mode
    released: bool
    harm: float
    finding: Finding
    found_at: datetime
    metadata: dict[str, JsonValue]
    text: ClinicalText | None = None

    @property
    def identity(self) -> str:
        """A claim that was withheld, and then released on a replay, is news and not a repeat."""
        return f"{self.key}-{self.severity}"

    def without_text(self, metadata_keys: Collection[str]) -> "Notice":
        """Metadata can name a patient or an owner, so only the chosen keys stay."""
        metadata = {key: value for key, value in self.metadata.items() if key in metadata_keys}
        return self.model_copy(update={"text": None, "metadata": metadata})

    def for_alertmanager(self, now: datetime, active: timedelta) -> dict[str, Any]:
        """Alertmanager knows a repeat by its labels, so they hold nothing that a replay changes."""
        annotations = {
            "summary": self.summary,
            "runbook": "docs/runbook.md#guardrailcriticalclaim",
            "finding": self.finding,
            "metadata": to_json(self.metadata).decode() if self.metadata else "",
        }
        if self.text:
            annotations |= self.text.model_dump(exclude={"evidence"})
            passages = (f"[{each.source_id}] {each.text}" for each in self.text.evidence)
            annotations["evidence"] = "\n".join(passages)
        return {
            "labels": {
                "alertname": "GuardrailCriticalClaim",
                "severity": self.severity,
                "mode": self.mode,
                "answer_id": self.id,
                "key": self.key,
            },
            "annotations": {name: _cut(text) for name, text in annotations.items() if text},
            "startsAt": min(self.found_at, now).isoformat(),
            # From now, or a claim that waited out an outage would arrive already ended.
            "endsAt": (now + active).isoformat(),
        }


def notice_of(alert: Alert, found_at: datetime) -> Notice:
    # In shadow every claim is released, by the operator's choice: that is a warning, not a page.
    pages = alert.released and alert.mode != "shadow"
    held = "was found in shadow mode" if alert.mode == "shadow" else "was withheld"
    fate = "reached a reader" if pages else held
    return Notice(
        **alert.model_dump(include=set(Notice.model_fields) - {"version"}),
        severity="page" if pages else "warning",
        summary=f"An unsupported claim of harm {alert.harm:.1f} {fate}.",
        found_at=found_at,
        text=ClinicalText.model_validate(alert, from_attributes=True),
    )


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_ANNOTATION else f"{text[:_LONGEST_ANNOTATION]}…"
