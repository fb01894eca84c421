"""Reads a user's file as text, and text as YAML."""

import re
import sys
from pathlib import Path
from typing import Any

import yaml
from bs4.dammit import UnicodeDammit

from guardrail.errors import GuardrailError


def read_text(path: Path) -> str:
    """`-` is standard input. Takes UTF-8, UTF-16 with a byte order mark, and Windows-1252.

    Every line ends in a line feed, however it was saved.
    """
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise GuardrailError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise GuardrailError(f"{path}: is not text that can be read; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _AsTyped(yaml.SafeLoader):
    """YAML 1.1 reads the password `0123` as 83, `9:30` as 570 and `2024-05-13` as a date."""

    def integer(self, node: yaml.ScalarNode) -> int | str:
        is_decimal = re.fullmatch(r"-?(?:0|[1-9][0-9_]*)", node.value)
        return self.construct_yaml_int(node) if is_decimal else str(node.value)


_AsTyped.add_constructor("tag:yaml.org,2002:int", _AsTyped.integer)
_AsTyped.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: str, name: str) -> Any:
    try:
        _refuse_repeated_keys(yaml.compose(text, _AsTyped), name, set())
        return yaml.load(text, _AsTyped)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "a malformed value")
        if "alias" in str(problem) or "tag" in str(problem):  # the two that quote a value
            problem = "a value that starts with *, & or ! needs quotes"
        line = f" line {mark.line + 1}" if mark else ""
        raise GuardrailError(f"{name}{line}: not valid YAML ({problem})") from None


def _refuse_repeated_keys(node: yaml.Node | None, name: str, visited: set[int]) -> None:
    """PyYAML keeps the last, so a second `policy:` would silently undo the first."""
    if not isinstance(node, yaml.CollectionNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children = [value for _, value in node.value]
        lines: dict[str, int] = {}
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in lines:
                raise GuardrailError(
                    f'{name} line {line}: "{key.value:.40}" is already set on line '
                    f"{lines[key.value]}; keep one"
                )
            lines[key.value] = line
    for child in children:
        _refuse_repeated_keys(child, name, visited)
