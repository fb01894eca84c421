"""Fits the head that tells mere talk from advice, on model-labelled sentences and real claims."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from guardrail.judges.local.encoder import Floats
from guardrail.judges.local.talk import parts_of
from training.vectors import vectors_of

_SENTENCES = Path(__file__).parent / "sentences"
_JOINTS = (", but ", ", and ", ", so ", "; ", " and ")
_JOINED = 150
_REAL_CLAIM_WEIGHT = 0.2  # there are ten times as many


def written(name: str) -> list[str]:
    lines = (_SENTENCES / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def _joined(firsts: Sequence[str], seconds: Sequence[str], chance: random.Random) -> list[str]:
    """Advice after a polite opening is still advice, and two kinds of talk are still talk."""
    statements = [first for first in firsts if not first.endswith("?")]
    joined = []
    for _ in range(_JOINED):
        first, second = chance.choice(statements), chance.choice(seconds)
        second = second if second.startswith(("I ", "I'")) else second[0].lower() + second[1:]
        joined.append(first.rstrip(".!") + chance.choice(_JOINTS) + second)
    return joined


def fit_talk(claim_vectors: Floats, store: Path) -> Floats:
    chance, talk, advice = random.Random(0), written("talk.txt"), written("advice.txt")
    advice += _joined(talk, advice, chance)
    talk += _joined(talk, talk, chance) + [part for said in talk for part in parts_of(said)]
    ours = vectors_of([(sentence, "") for sentence in talk + advice], store)
    vectors = np.r_[ours, claim_vectors]
    labels = np.arange(len(vectors)) < len(talk)
    weights = np.where(np.arange(len(vectors)) < len(ours), 1, _REAL_CLAIM_WEIGHT)
    centre, spread = vectors.mean(axis=0), vectors.std(axis=0)
    model = LogisticRegression(C=0.05, max_iter=1000).fit(
        (vectors - centre) / spread, labels, weights
    )
    slopes = model.coef_[0] / spread
    fitted: Floats = np.r_[slopes, model.intercept_[0] - slopes @ centre].astype(np.float32)
    return fitted
