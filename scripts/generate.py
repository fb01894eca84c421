"""Writes config/default.yaml and docs/schemas/ from the models. Run by `make generated`."""

import inspect
import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from guardrail.answer import Answer
from guardrail.events import InputEvent, ReaderEvent
from guardrail.settings import Settings
from guardrail.verdict import Alert, Verdict
from streams.kafka.dead_letter import DeadLetter

ROOT = Path(__file__).parents[1]

_HEADING = """\
# yaml-language-server: $schema=../docs/schemas/settings.json
## Every setting, with its default. Copy this file, remove the "# " before what you change, and
## pass it with --config. The environment stands over the file: GUARDRAIL_POLICY__MODE=hold.
## `make generated` writes this file from guardrail/settings/.
"""
# What users write is described as it is read; what they read, as it is written.
_SCHEMAS: dict[str, tuple[Any, JsonSchemaMode]] = {
    "answer": (Answer, "validation"),
    "input-event": (Annotated[InputEvent, Field(discriminator="type")], "validation"),
    "settings": (Settings, "validation"),
    "reader-event": (Annotated[ReaderEvent, Field(discriminator="type")], "serialization"),
    "verdict": (Verdict, "serialization"),
    "alert": (Alert, "serialization"),
    "dead-letter": (DeadLetter, "serialization"),
}


def generated() -> dict[str, str]:
    """Each file's text, by its path from the root."""
    files = {"config/default.yaml": _default_yaml()}
    for name, (model, mode) in _SCHEMAS.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema |= TypeAdapter(model).json_schema(mode=mode)
        files[f"docs/schemas/{name}.json"] = json.dumps(schema, indent=2) + "\n"
    return files


def _default_yaml() -> str:
    lines = [_HEADING]
    for name, field in Settings.model_fields.items():
        section = field.default
        lines += [*_comment(inspect.getdoc(section), ""), f"{name}:"]
        for setting, value in section.model_dump(mode="json").items():
            lines += _comment(type(section).model_fields[setting].description, "  ")
            lines += [f"  # {setting}: {json.dumps(value, ensure_ascii=False)}", ""]
    return "\n".join(lines)


def _comment(text: str | None, indent: str) -> list[str]:
    margin = f"{indent}## "
    return textwrap.wrap(text or "", 100, initial_indent=margin, subsequent_indent=margin)


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text, encoding="utf-8")
