"""Settings of `guardrail serve`."""

from guardrail.settings.section import Section


class ServeSettings(Section):
    """The HTTP server."""


class ProxySettings(Section):
    """The generator behind /v1/chat/completions."""
