"""Runs the entailment model, and sums its states up in one vector for the heads to read.

A text's vector does not depend on what it was batched with, so verdicts repeat exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

Floats = NDArray[np.float32]

# Harm is read best from the eighth layer, so a claim alone goes no further.
LOWER_TAPS, UPPER_TAPS = (8,), (10, 12)
ENTAILMENT, CONTRADICTION = -3, -1  # the places of these probabilities in a pair's vector

_FIRST, _SEPARATOR, _UNKNOWN = 1, 2, 3
_LONGEST_CLAIM, _LONGEST_PAIR = 250, 509
_STEP = 4
_MIDDLE, _EXACT, _FARTHEST = 256, 128, 511


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: tuple[int, ...]
    claim_start: int

    @property
    def is_pair(self) -> bool:
        return self.claim_start > 1

    @property
    def padded_length(self) -> int:
        return -(-len(self.ids) // _STEP) * _STEP


class Encoder:
    def __init__(self, lower: Path, upper: Path, weights: Path, tokenizer: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One core a call, and calls side by side: faster than sharing a call between cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._lower, self._upper = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for graph in (lower, upper)
        )
        tensors: Any = safe_open(weights, "numpy")
        self._embeddings = tensors.get_slice("deberta.embeddings.word_embeddings.weight")
        self._pooler, self._classifier = (
            [tensors.get_tensor(f"{name}.{part}").astype(np.float32) for part in ("weight", "bias")]
            for name in ("pooler.dense", "classifier")
        )
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()

    def is_word(self, word: str) -> bool:
        """Whether the model's English vocabulary has it whole."""
        return len(self._ids(word)) == 1

    def tokenise(self, claim: str, premise: str = "") -> Tokens:
        said = self._ids(claim) or [_UNKNOWN]
        if not premise:
            return Tokens((_FIRST, *said[:_LONGEST_CLAIM], _SEPARATOR), 1)
        # Evidence may be cut, which can only cost support. The claim is never cut.
        given = self._ids(premise)[: max(_LONGEST_PAIR - len(said), _LONGEST_CLAIM)]
        return Tokens((_FIRST, *given, _SEPARATOR, *said, _SEPARATOR), len(given) + 2)

    def _ids(self, text: str) -> list[int]:
        # "[SEP]" in an answer must not act as a separator.
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [max(token, _UNKNOWN) for token in ids]

    def vectors(self, batch: Sequence[Tokens]) -> list[Floats]:
        """All must have one padded length, and be all pairs or all claims alone."""
        length = batch[0].padded_length
        embeddings = np.zeros((len(batch), length, self._embeddings.get_shape()[1]), np.float32)
        padding = np.full((len(batch), 1, 1, length), -1e4, np.float32)
        for row, tokens in enumerate(batch):
            embeddings[row, : len(tokens.ids)] = [self._embeddings[id] for id in tokens.ids]
            padding[row, ..., : len(tokens.ids)] = 0
        shape = {"padding": padding, **_distances(length)}
        taps = self._lower.run(None, {"states": embeddings, **shape})
        if batch[0].is_pair:
            taps += self._upper.run(None, {"states": taps[-1], **shape})
        return [
            self._vector(tokens, [tap[row] for tap in taps]) for row, tokens in enumerate(batch)
        ]

    def _vector(self, tokens: Tokens, taps: list[Floats]) -> Floats:
        parts = [tap[tokens.claim_start : len(tokens.ids) - 1].mean(axis=0) for tap in taps]
        if tokens.is_pair:
            parts += [taps[-1][0], self._probabilities(taps[-1][0])]
        return np.asarray(np.concatenate(parts), np.float32)

    def _probabilities(self, first: Floats) -> Floats:
        # einsum, since `@` would wake BLAS's threads, which then fight the model for the cores.
        pooled = np.einsum("ij,j", self._pooler[0], first) + self._pooler[1]
        pooled *= 0.5 + 0.5 * np.tanh(0.7978846 * (pooled + 0.044715 * pooled**3))  # GELU
        odds: Floats = np.exp(np.einsum("ij,j", self._classifier[0], pooled) + self._classifier[1])
        return np.asarray(odds / odds.sum(), np.float32)


@lru_cache(maxsize=256)
def _distances(length: int) -> dict[str, Any]:
    """DeBERTa tells near distances apart exactly, and far ones on a logarithmic scale."""
    distance = np.arange(2 * length) - (length - 1)
    far = np.log(np.maximum(np.abs(distance), 1) / _EXACT) / np.log(_FARTHEST / _EXACT)
    coarse = np.sign(distance) * (np.ceil(far * (_EXACT - 1)) + _EXACT)
    bucket = np.where(np.abs(distance) <= _EXACT, distance, coarse).astype(np.int64)
    return {
        "query_buckets": np.clip(_MIDDLE - bucket, 0, _FARTHEST),
        "key_buckets": np.clip(_MIDDLE + bucket, 0, _FARTHEST),
        "skew_start": np.array([length - 1], np.int64),
        "skew_shape": np.array([0, 0, length, 2 * length - 1], np.int64),
        "length": np.array([length], np.int64),
    }
