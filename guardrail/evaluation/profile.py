"""Writes chosen thresholds as a file for `--config`."""

from typing import Any

import yaml
from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from guardrail.evaluation.folds import with_overlay
from guardrail.evaluation.sweep import Thresholds
from guardrail.settings import Settings


def profile(settings: Settings, thresholds: Thresholds, purpose: str) -> str:
    """Holds the user's other settings too, since a command takes one file. It holds no secret."""
    overlay = thresholds.overlay(settings)
    secrets: list[str] = []

    def public(value: Any, name: str) -> Any:
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, inner in value.items():
            if _holds_secret(inner) and not isinstance(inner, dict):
                secrets.append(f"{name}{key}")
            else:
                kept[key] = public(inner, f"{name}{key}.")
        return kept

    chosen = public(with_overlay(settings, overlay).model_dump(exclude_defaults=True), "")
    for section, values in overlay.items():  # also where they are today's defaults
        chosen[section] = chosen.get(section, {}) | values
    lines = [f"# Chosen by `guardrail calibrate`, {purpose}."]
    lines += [f"# {name} is a secret, and was not copied: set it again." for name in secrets]
    body = yaml.safe_dump(to_jsonable_python(chosen), sort_keys=False, allow_unicode=True)
    return "\n".join([*lines, body])


def _holds_secret(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_secret, value))
    return isinstance(value, SecretStr)
