"""Settings of the judge that runs on this machine."""

from pathlib import Path

from pydantic import Field

from guardrail.settings.section import Section


class LocalSettings(Section):
    """The local judge."""

    cache: Path | None = None
    """Where the prepared model is kept. By default, in the Hugging Face cache (HF_HOME)."""
    heads: Path | None = None
    """Weights that training/fit.py wrote. By default, those in the package."""
    threads: int | None = Field(None, ge=1, le=256)
    """How many cores run the model. By default, all of the machine's, up to 8."""
    supported_from: float = Field(0.4, gt=0, lt=1)
    """A claim is supported from this probability. A dose, an interaction or a
    contraindication needs 0.6 or more."""
