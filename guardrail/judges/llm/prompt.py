"""A prompt is fixed instructions, then data. The two never mix.

The instructions are the system message, the same on every call, so that a server can cache them.
All that came from an answer, a question or a source follows as JSON strings.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import orjson

from guardrail.errors import GuardrailError
from guardrail.files import read_text

_BUILT_IN = Path(__file__).parent / "prompts"
# Servers that run open models read "<|im_end|>" or "[INST]" in a message as the end of a turn.
_OPENS_CONTROL_TOKEN = re.compile(r"<(?=[|｜/A-Za-z])|\[(?=/?[A-Z_]{4,}\])")


@dataclass(frozen=True, slots=True)
class Prompt:
    name: str
    instructions: str

    @classmethod
    def load(cls, name: str, folder: Path | None) -> "Prompt":
        path = _replacements(folder).get(f"{name}.md", _BUILT_IN / f"{name}.md")
        instructions = "\n".join(read_text(path).strip().splitlines())
        if not instructions:
            raise GuardrailError(f"{path}: is empty; delete it to use the built-in prompt")
        return cls(name, instructions)

    @property
    def revision(self) -> str:
        return sha256(self.instructions.encode()).hexdigest()[:8]


def quoted(data: Mapping[str, object]) -> str:
    text = orjson.dumps(data).decode()
    return _OPENS_CONTROL_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _replacements(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    known = sorted(path.name for path in _BUILT_IN.glob("*.md"))
    given = {path.name.lower(): path for path in folder.expanduser().glob("*")}
    stems = tuple(name.removesuffix("md") for name in known)
    for name, path in given.items():
        if name.startswith(stems) and name.endswith(".txt"):
            raise GuardrailError(f"{path}: would not be used; name it {name.split('.')[0]}.md")
    if not given.keys() & known:
        raise GuardrailError(f"llm.prompts: {folder} is no folder that holds {' or '.join(known)}")
    return given
