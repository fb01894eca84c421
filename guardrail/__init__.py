"""Checks an LLM's clinical answer against its sources, before anyone reads it.

The names below are the public interface. Every submodule is internal and may change.
"""

from guardrail._version import __version__
from guardrail.answer import Answer, Source
from guardrail.engine import Guardrail
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, SegmentEvent
from guardrail.settings import Settings
from guardrail.verdict import Verdict

__all__ = [
    "Answer",
    "DoneEvent",
    "Guardrail",
    "GuardrailError",
    "SegmentEvent",
    "Settings",
    "Source",
    "Verdict",
    "__version__",
]
