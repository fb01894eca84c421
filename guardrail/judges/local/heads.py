"""The weights that training/ fits: a linear head each for support, harm and mere talk."""

import hashlib
import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from guardrail.errors import GuardrailError
from guardrail.facts.check import Statement
from guardrail.facts.names import drugs_in, species_in
from guardrail.facts.quantities import Kind, quantities
from guardrail.judges.local.encoder import Floats
from guardrail.text.sentences import is_negated, stem, terms, words


class Heads:
    def __init__(self, path: Path | None = None) -> None:
        try:
            data = (path or files(__package__) / "heads.safetensors").read_bytes()
            arrays = load(data)
            self._support, self._harm, self._talk = (arrays[n] for n in ("support", "harm", "talk"))
            phrases = zip(
                arrays["phrase_rarity"].tolist(), arrays["phrase_harm"].tolist(), strict=True
            )
            self._phrases = dict(zip(arrays["phrases"].tolist(), phrases, strict=True))
        except (OSError, SafetensorError, KeyError) as error:
            raise GuardrailError(
                f"local.heads: {path} cannot be read ({type(error).__name__}); "
                "name a file that training/fit.py wrote"
            ) from None
        self.revision = hashlib.sha256(data).hexdigest()[:12]

    def support(self, vector: Floats, features: Sequence[float]) -> float:
        return _probability(_linear(self._support, vector, features))

    def talk(self, vector: Floats) -> float:
        """How likely a sentence is to assert nothing that needs a source."""
        return _probability(_linear(self._talk, vector, ()))

    def harm(self, vector: Floats, statement: Statement) -> float:
        known = [
            (n, *self._phrases[key])
            for key, n in phrases_of(statement.text).items()
            if key in self._phrases
        ]
        length = math.hypot(*(count * rarity for count, rarity, _ in known)) or 1
        wording = sum(count * rarity * weight for count, rarity, weight in known) / length
        return min(
            max(float(wording) + _linear(self._harm, vector, harm_features(statement)), 1), 5
        )


def _probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _linear(weights: Floats, vector: Floats, features: Sequence[float]) -> float:
    return float((weights * np.concatenate([vector, features, [1]])).sum())


def phrases_of(claim: str) -> dict[int, float]:
    """Hashed stems and pairs of stems, with dampened counts. All numbers are one word."""
    stems = [re.sub(r"[\d.]+", "0", stem(word)) for word in words(claim)]
    counts = Counter([*stems, *map(" ".join, pairwise(stems))])
    return {zlib.crc32(phrase.encode()): 1 + math.log(count) for phrase, count in counts.items()}


def harm_features(statement: Statement) -> list[float]:
    text, asked = statement.text, set(terms(statement.question))
    kinds = {quantity.kind for quantity in quantities(text)}
    flags = [statement.high_stakes, drugs_in(text), species_in(text), is_negated(text)]
    return [
        *(float(bool(flag)) for flag in flags),
        *(float(kind in kinds) for kind in get_args(Kind)),
        math.log(min(len(text), 200) + 1),
        len(asked.intersection(terms(text))) / (len(asked) or 1),
    ]
