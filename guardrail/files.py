"""Reads a user's file as text, and text as YAML."""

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


def parse_yaml(text: str, name: str, as_text: bool = False) -> Any:
    """With `as_text` every scalar stays as typed: the id `010` is not 8, nor `no` false."""
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), name, set())
        return yaml.load(text, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "a malformed value")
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
