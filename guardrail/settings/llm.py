"""Settings of the LLM judge."""

from guardrail.settings.section import Section


class LlmSettings(Section):
    """The LLM judge."""
