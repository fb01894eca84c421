"""Reads a user's file as text."""

import sys
from pathlib import Path

from bs4.dammit import UnicodeDammit

from guardrail.errors import GuardrailError


def read_text(path: Path) -> str:
    """`-` is standard input. Takes UTF-8, UTF-16 with a byte order mark, and Windows-1252."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise GuardrailError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
