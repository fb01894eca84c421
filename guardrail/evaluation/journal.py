"""Keeps each judgement as it is made, so that a run resumes where it stopped.

An entry's key is a digest of all that could change it: the answer, the settings that judging
reads, the files that they name, and the judge's own code and weights. So a change is never
mistaken for work already done, and nothing needs to be cleared.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import get_args

import orjson
from pydantic import SecretStr, ValidationError

import guardrail
from guardrail.answer import Value
from guardrail.evaluation.output import writing
from guardrail.judges.protocols import Stage
from guardrail.settings import Settings
from guardrail.verdict import Claim, Verdict

_JUDGE_PACKAGES = ("judges", "facts", "text")
_JUDGE_SECTIONS = {"policy", "limits", "judge", "local", "llm"}
_FREE_TO_CHANGE = {
    # Stored judgements are ruled on afresh.
    "policy": {
        "mode",
        "exponent",
        "block_below",
        "flag_below",
        "minor_harm",
        "on_critical",
        "on_judge_error",
        "block_message",
        "redaction_notice",
    },
    # These change how fast a judgement comes, not what it is.
    "limits": {"silence_seconds", "answer_seconds"},
    "local": {"cache", "threads"},
    "llm": {
        "api_key",
        "requests_per_minute",
        "max_in_flight",
        "call_seconds",
        "segment_seconds",
        "attempts",
        "backoff_seconds",
        "breaker_failures",
        "breaker_seconds",
        "cache_entries",
    },
}


class Entry(Value):
    key: str
    id: str
    judges: dict[str, str] = {}
    claims: tuple[Claim | None, ...] = ()  # the labelled claims, in order
    verdict: Verdict | None = None  # the raw text


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "judgements.jsonl"
        self._entries: dict[str, Entry] = {}
        with writing(self._path), self._path.open("ab+") as file:
            file.seek(0)
            line = b"\n"
            for line in file:
                with suppress(ValidationError):  # a line that an interruption cut is judged again
                    entry = Entry.model_validate_json(line)
                    self._entries[entry.key] = entry
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def get(self, key: str) -> Entry | None:
        return self._entries.get(key)

    def add(self, entry: Entry) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(entry.model_dump_json().encode() + b"\n")
        self._entries[entry.key] = entry


def digest(*parts: object) -> str:
    written = orjson.dumps(parts, default=_identity, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(written).hexdigest()[:32]


def judge_files() -> dict[str, str]:
    """A digest of each file of the judges' code, weights and prompts, by its path."""
    package = Path(guardrail.__file__).parent
    return {
        f"{name}/{path}": content
        for name in _JUDGE_PACKAGES
        for path, content in _contents(package / name).items()
    }


def fingerprint(settings: Settings, files: Mapping[str, str]) -> str:
    """Changes whenever the judge might. A new model behind the same LLM name cannot be seen."""
    read_by_judge = settings.model_dump(include=_JUDGE_SECTIONS, exclude=_FREE_TO_CHANGE)
    if all(settings.judge.kind_of(stage) == "local" for stage in get_args(Stage)):
        del read_by_judge["llm"]
        files = {path: files[path] for path in files if not path.startswith("judges/llm/")}
    return digest(guardrail.__version__, read_by_judge, files)


def _identity(value: object) -> object:
    if isinstance(value, SecretStr):
        return None  # a new key is the same judge
    return _contents(value) if isinstance(value, Path) else str(value)


def _contents(path: Path) -> dict[str, str]:
    contents = {}
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file() and file.suffix != ".pyc":
            with file.open("rb") as opened:
                content = hashlib.file_digest(opened, "sha256").hexdigest()
            contents[file.relative_to(path).as_posix()] = content
    return contents
