"""Fetches the entailment model once, and prepares it for this machine. After that, no network."""

import hashlib
import os
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from safetensors import safe_open

from guardrail.errors import GuardrailError
from guardrail.judges.local.encoder import LOWER_TAPS, UPPER_TAPS, Encoder

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
_HALVES = ((1, LOWER_TAPS), (LOWER_TAPS[-1] + 1, UPPER_TAPS))


@lru_cache
def graph_name(quantised: bool = True) -> str:
    """A new release that changes the graph must not find the old one, or its vectors."""
    recipe = files(__package__).joinpath("graph.py").read_text(encoding="utf-8")
    return hashlib.sha256(repr((REVISION, _HALVES, quantised, recipe)).encode()).hexdigest()[:16]


def load_encoder(cache: Path | None, quantised: bool = True) -> Encoder:
    weights, tokenizer = _fetch("model.safetensors", cache), _fetch("tokenizer.json", cache)
    name = graph_name(quantised)
    folder = (cache or Path(constants.HF_HOME)) / "vetscore-guardrail"
    lower, upper = (folder / f"{name}-{first}.onnx" for first, _ in _HALVES)
    try:
        for graph, (first, taps) in zip((lower, upper), _HALVES, strict=True):
            if not graph.exists():
                _prepare(graph, weights, first, taps, quantised)
        return Encoder(lower, upper, weights, tokenizer)
    except OSError as error:
        raise GuardrailError(
            f"the model cannot be kept in {folder} ({error.strerror}); "
            "set local.cache to a folder that can be written"
        ) from None
    except Exception as error:  # the runtime's and the tokenizer's errors share no other base
        raise GuardrailError(
            f"the model cannot be loaded ({type(error).__name__}); delete {folder} and "
            f"{weights.parents[2]}, and it will be fetched again"
        ) from error


def _fetch(file: str, cache: Path | None) -> Path:
    if isinstance(cached := try_to_load_from_cache(MODEL, file, cache, REVISION), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(MODEL, file, revision=REVISION, cache_dir=cache))
    except Exception as error:
        raise GuardrailError(
            f"the model {MODEL} is not in {cache or constants.HF_HUB_CACHE} and could not be "
            f"downloaded ({type(error).__name__}); run once with access to Hugging Face, or point "
            "HF_HOME at a copy of its cache"
        ) from None


def _prepare(
    graph: Path, weights: Path, first: int, taps: tuple[int, ...], quantised: bool
) -> None:
    from guardrail.judges.local.graph import write_layers  # onnx is slow to import

    tensors: Any = safe_open(weights, "numpy")
    graph.parent.mkdir(parents=True, exist_ok=True)
    # Moved into place whole: several workers may start on one cache.
    with TemporaryDirectory(dir=graph.parent) as folder:
        draft = Path(folder) / graph.name
        write_layers(
            draft,
            lambda name: tensors.get_tensor(f"deberta.{name}").astype(np.float32),
            first,
            taps,
            quantised,
        )
        os.replace(draft, graph)
