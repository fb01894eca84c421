"""Runs the encoder over many texts, and keeps the vectors so that a second run is quick."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track

from guardrail.judges.local.encoder import Floats, Tokens
from guardrail.judges.local.model import graph_name, load_encoder


def key_of(tokens: Tokens) -> bytes:
    return hashlib.sha256(repr((graph_name(), tokens)).encode()).digest()


def vectors_of(pairs: Sequence[tuple[str, str]], store: Path) -> Floats:
    """One row for each claim and premise. An empty premise gives the claim alone."""
    encoder = load_encoder(None)
    tokenised = [encoder.tokenise(claim, premise) for claim, premise in pairs]
    with (
        sqlite3.connect(store, isolation_level=None) as kept,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        kept.execute("pragma synchronous = off")
        kept.execute("create table if not exists vectors (key blob primary key, vector blob)")
        known: dict[bytes, bytes] = dict(kept.execute("select key, vector from vectors"))
        new = [tokens for tokens in dict.fromkeys(tokenised) if key_of(tokens) not in known]
        vectors = pool.map(lambda tokens: encoder.vectors([tokens])[0].tobytes(), new)
        for tokens, vector in track(zip(new, vectors, strict=True), "Encoding", total=len(new)):
            known[key_of(tokens)] = vector
            kept.execute("insert or replace into vectors values (?, ?)", (key_of(tokens), vector))
    return np.stack([np.frombuffer(known[key_of(tokens)], np.float32) for tokens in tokenised])
