"""Settings of metrics and alerts."""

from guardrail.settings.section import Section


class MetricsSettings(Section):
    """Prometheus metrics."""


class AlertsSettings(Section):
    """Where `guardrail alerts` sends critical claims."""
