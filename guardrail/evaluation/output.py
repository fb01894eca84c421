"""The folder that results are written to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guardrail.errors import GuardrailError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise GuardrailError(
            f"{path}: cannot be written ({error.strerror}); choose another folder with --out"
        ) from None


def write_text(path: Path, text: str) -> Path:
    with writing(path):
        path.write_text(text, encoding="utf-8")
    return path
