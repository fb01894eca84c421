"""Settings come from the defaults, then a YAML file, then the environment."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from guardrail.errors import GuardrailError, explain
from guardrail.files import parse_yaml, read_text
from guardrail.settings.http import ProxySettings, ServeSettings
from guardrail.settings.judge import JudgeSettings
from guardrail.settings.kafka import KafkaSettings
from guardrail.settings.llm import LlmSettings
from guardrail.settings.local import LocalSettings
from guardrail.settings.monitoring import AlertsSettings, MetricsSettings
from guardrail.settings.policy import Limits, Policy

__all__ = ["Limits", "Policy", "Settings"]


class Settings(BaseSettings):
    """Arguments stand over the environment, as in `Settings(policy={"mode": "hold"})`."""

    model_config = SettingsConfigDict(
        env_prefix="GUARDRAIL_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    policy: Policy = Policy()
    limits: Limits = Limits()
    judge: JudgeSettings = JudgeSettings()
    local: LocalSettings = LocalSettings()
    llm: LlmSettings = LlmSettings()
    kafka: KafkaSettings = KafkaSettings()
    serve: ServeSettings = ServeSettings()
    proxy: ProxySettings = ProxySettings()
    metrics: MetricsSettings = MetricsSettings()
    alerts: AlertsSettings = AlertsSettings()

    @classmethod
    def load(cls, path: Path | str | None = None) -> "Settings":
        """Reads a YAML file, if given, and lays the environment over it."""
        from_file = _read_yaml(Path(path)) if path else {}
        if unknown := [name for name in from_file if name not in cls.model_fields]:
            sections = ", ".join(cls.model_fields)
            raise GuardrailError(f'{path}: "{unknown[0]:.40}" is not a section; use {sections}')
        _refuse_misspelt_variables()
        try:
            return cls(**_overlaid(from_file, EnvSettingsSource(cls)()))
        except (ValidationError, SettingsError) as error:
            where = f"{path} or a GUARDRAIL_ variable" if path else "a GUARDRAIL_ variable"
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise GuardrailError(f"{where}: {cause}") from None


def _refuse_misspelt_variables() -> None:
    """Other GUARDRAIL_ names are let be: Kubernetes makes some for a service of that name."""
    meant = {
        f"GUARDRAIL_{section}_{setting}".upper(): f"GUARDRAIL_{section}__{setting}".upper()
        for section, field in Settings.model_fields.items()
        for setting in type(field.default).model_fields
    }
    for name in os.environ:
        if name in meant and not name.endswith("_PORT"):
            raise GuardrailError(f"{name} is not a setting; write {meant[name]}")
        section, nested, _ = name.removeprefix("GUARDRAIL_").lower().partition("__")
        if name.startswith("GUARDRAIL_") and nested and section not in Settings.model_fields:
            raise GuardrailError(f'{name}: "{section}" is not a section; check its spelling')


def _read_yaml(path: Path) -> dict[str, Any]:
    document = parse_yaml(read_text(path), str(path))
    if not isinstance(document, dict | None):
        raise GuardrailError(f'{path}: must hold sections such as "policy:"; see default.yaml')
    # A section whose lines are all commented out reads as null.
    return {str(name): {} if body is None else body for name, body in (document or {}).items()}


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {name: _overlaid(under.get(name), value) for name, value in over.items()}
