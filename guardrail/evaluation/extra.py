"""The packages that only evaluation needs."""

from importlib.util import find_spec

from guardrail.errors import GuardrailError


def require_extra() -> None:
    if missing := [name for name in ("krippendorff", "matplotlib", "scipy") if not find_spec(name)]:
        raise GuardrailError(
            f"this command needs {', '.join(missing)}; install the eval extra with "
            "`pip install 'vetscore-guardrail[eval]'`, or `pip install '.[eval]'` in a checkout"
        )
