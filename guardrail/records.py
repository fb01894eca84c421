"""Reads answers, and other JSON records, from users' files.

A record that cannot be read is named to `on_problem`, and the reading goes on. A file may hold
one object, a list of them, JSON Lines, or indented objects one after another, as jq prints them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from guardrail.answer import Answer
from guardrail.errors import GuardrailError, explain
from guardrail.files import parse_yaml, read_text

_Model = TypeVar("_Model", bound=BaseModel)
OnProblem = Callable[[str], object]
_Parse = Callable[[str, str, OnProblem], Iterable[tuple[str, Any]]]

_PROSE_SUFFIXES = (".md", ".markdown")
_OPEN_SUFFIXES = ("", ".txt")  # what they hold decides
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_LOOKS_LIKE_JSON = re.compile(r'\A\s*(?:\[\s*)?\{|\A\s*\[\s*\]\s*\Z|^\{ *"', re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*\n+", re.DOTALL)
# Without one of these, what stands between two rules is text, and must be judged.
_ANSWER_FIELD = re.compile(r"^(?:id|question|sources|metadata):", re.MULTILINE)
_CLOSER_OF = {"{": "}", "[": "]"}


@dataclass(frozen=True, slots=True)
class Record(Generic[_Model]):
    where: str  # such as "answers.jsonl line 12"
    value: _Model


def read_records(
    paths: Iterable[Path], model: type[_Model], on_problem: OnProblem
) -> Iterator[Record[_Model]]:
    """Each record of each JSON or JSON Lines file, in order. `-` is standard input."""
    for path in paths:
        yield from _read(path, model, _json_values, on_problem)


def read_answers(paths: Iterable[Path], on_problem: OnProblem) -> Iterator[Record[Answer]]:
    """Also takes Markdown: one answer, with its other fields in YAML front matter."""
    for path in paths:
        yield from _read(path, Answer, _answer_values, on_problem)


def _read(
    path: Path, model: type[_Model], parse: _Parse, on_problem: OnProblem
) -> Iterator[Record[_Model]]:
    name = "standard input" if str(path) == "-" else str(path)
    try:
        text = read_text(path)
        if not text.strip():
            raise GuardrailError(f"{name}: is empty")
        for where, fields in parse(name, text, on_problem):
            try:
                yield Record(where, model.model_validate(fields))
            except ValidationError as error:
                on_problem(f"{where}: {explain(error)}")
    except GuardrailError as error:
        on_problem(str(error))


def _answer_values(name: str, text: str, on_problem: OnProblem) -> Iterable[tuple[str, Any]]:
    suffix = Path(name).suffix.lower()
    looks_like_json = suffix not in _PROSE_SUFFIXES and _LOOKS_LIKE_JSON.search(text)
    if suffix in _JSON_SUFFIXES or looks_like_json:
        return _json_values(name, text, on_problem)
    if suffix not in _PROSE_SUFFIXES + _OPEN_SUFFIXES:
        raise GuardrailError(f"{name}: answers must be .json, .jsonl, .md or .txt; convert it")
    fields: Any = {}
    if (front := _FRONT_MATTER.match(text)) and _ANSWER_FIELD.search(front[1]):
        lines_above = text.count("\n", 0, front.start(1))
        fields = parse_yaml("\n" * lines_above + front[1], name)
        if not isinstance(fields, dict):
            raise GuardrailError(f'{name}: the front matter must hold fields such as "question:"')
        text = text[front.end() :]
    return [(name, fields | {"text": text})]


def _json_values(name: str, text: str, on_problem: OnProblem) -> Iterator[tuple[str, Any]]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        first_line = text.lstrip().partition("\n")[0].rstrip()
        if name.lower().endswith(".json") and not first_line.endswith(("}", *_CLOSER_OF)):
            raise GuardrailError(_not_json(name, error.lineno, error)) from None
    else:
        yield from _items(name, document)
        return
    for number, block in _blocks(text):
        try:
            value = orjson.loads(block)
        except orjson.JSONDecodeError as error:
            on_problem(_not_json(name, number + error.lineno - 1, error))
        else:
            yield from _items(f"{name} line {number}", value)


def _items(where: str, value: Any) -> list[tuple[str, Any]]:
    if not isinstance(value, list):
        return [(where, value)]
    if not value:
        raise GuardrailError(f"{where}: is an empty list")
    return [(f"{where} item {place}", item) for place, item in enumerate(value, start=1)]


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. An indented object is one block, down to its closing line."""
    # Not `splitlines`: a JSON string may hold U+2028 as it is.
    lines = enumerate(text.split("\n"), start=1)
    block: list[str] = []
    first = 0
    for number, line in lines:
        # A line that was cut off after its first brace must not swallow the records below it.
        if block and block[0].startswith("{") and line.startswith("{"):
            yield first, "\n".join(block)
            block = []
        if block:
            block.append(line)
            if line.startswith(_CLOSER_OF[block[0][0]]):
                yield first, "\n".join(block)
                block = []
        elif line.rstrip() in _CLOSER_OF:
            first, block = number, [line]
        elif line.strip():
            yield number, line
    if block:
        yield first, "\n".join(block)


def _not_json(name: str, line: int, error: orjson.JSONDecodeError) -> str:
    return f"{name} line {line}: not valid JSON ({error.msg}, at column {error.colno})"
