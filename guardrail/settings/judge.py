"""Which judge does each stage."""

from typing import Literal

from guardrail.settings.section import Section


class JudgeSettings(Section):
    """Who judges the claims."""

    kind: Literal["local", "llm", "cascade"] = "local"
    """local: a model on this machine. llm: an OpenAI-compatible endpoint.
    cascade: local first, and the LLM for what is doubtful or dangerous."""
