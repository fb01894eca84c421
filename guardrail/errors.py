"""Errors that name the thing, the cause and the way out."""

from pydantic import ValidationError

from guardrail.verdict import Code

_MOST_PROBLEMS_SHOWN = 5
_EXPECTED = {"tuple_type": "a list", "dict_type": "an object", "model_type": "an object"}


class GuardrailError(Exception):
    """A problem that the operator can fix. Its message is safe to print: no keys, no answers."""


class JudgeError(GuardrailError):
    """A judge could not judge one segment. `kind` labels the metric."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class TextError(Exception):
    """A transport's chunks raise this to end their answer with a code of their own."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def explain(error: ValidationError) -> str:
    """One line for a failed validation. Values are left out: they may be keys or clinical text."""
    problems = []
    for problem in error.errors()[:_MOST_PROBLEMS_SHOWN]:
        field = ".".join(str(part) for part in problem["loc"])
        kind, message = problem["type"], problem["msg"].removeprefix("Value error, ")
        if kind == "missing":
            names = [str(name) for name in problem["input"] if name != "ignored_fields"]
            found = ", ".join(f'"{name:.40}"' for name in names[:12])
            hint = f" (found {found}); add or rename the field" if found else ""
            problems.append(f'"{field}" is missing{hint}')
        elif kind == "extra_forbidden":
            problems.append(f'"{field}" is not a known key; check its spelling')
        else:
            message = f"must be {_EXPECTED[kind]}" if kind in _EXPECTED else message
            problems.append(f'"{field}": {message}' if field else message)
    return "; ".join(problems)
