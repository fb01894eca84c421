"""Fits the heads: once on all questions, to ship, and once without each fold, to evaluate.

python -m training.fit DATA
guardrail eval DATA --folds .cache/training/folds.json
"""

import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import typer
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from guardrail.answer import pool
from guardrail.evaluation.examples import Example
from guardrail.evaluation.labels import segments_of
from guardrail.evaluation.paper import PAPER_POLICY, read_paper
from guardrail.facts.check import Statement
from guardrail.judges.grounds import Grounds
from guardrail.judges.local.clauses import claims_in
from guardrail.judges.local.heads import harm_features, phrases_of
from guardrail.judges.local.verifier import Hearing
from guardrail.judges.protocols import Reading
from guardrail.judges.readable import assertions
from guardrail.judges.statements import statement_of
from guardrail.settings import Policy
from guardrail.text.outline import Context
from guardrail.text.search import Index
from training.hard_cases import relabelled, turned_round
from training.talk import fit_talk, written
from training.vectors import vectors_of

Array = NDArray[np.float64]

FOLDS = 5
SHIPPED = Path("guardrail/judges/local/heads.safetensors")
_RESTRICTED = re.compile(r"\bN[CD]\b")
_WIDTH = 768
_SUPPORT_PENALTY, _HARM_PENALTY = 4.0, 2.0
_MADE_WEIGHT = 0.4
# Each block of features is standardised, then weighs this much in all, whatever its width.
_SUPPORT_BLOCKS = ((3 * _WIDTH, 1.0), (_WIDTH, 0.3), (3, 0.02), (None, 0.3))
_HARM_BLOCKS = ((_WIDTH, 1.0), (None, 0.5))


@dataclass(frozen=True)
class Row:
    question: str
    statement: Statement
    harm: float | None
    hearing: Hearing | None  # none where the excerpts may not be fitted on
    support: float | None
    weight: float


def rows_of(example: Example, unrelated: str) -> list[Row]:
    """Reads the claims exactly as the judge will, and adds the model-labelled ones."""
    answer, segment = example.answer, segments_of(example.answer)[0]
    said = assertions(segment, Context(), answer.question)
    reading = Reading(answer.question, tuple(said), segment.block)
    grounds = Grounds(Index(pool(())), segment, Context(), Policy.model_validate(PAPER_POLICY))
    free = example.verifiable and not any(_RESTRICTED.search(e.licence) for e in example.excerpts)

    def row(text: str, support: float | None, harm: float | None, weight: float) -> Row:
        statement = statement_of(text, reading)
        cited = grounds.ground(statement).cited if free and support is not None else ()
        hearing = Hearing.of(statement, cited) if cited else None
        return Row(example.question_id, statement, harm, hearing, support, weight)

    rows = [row(claim.text, claim.support, claim.published_harm, 1) for claim in example.claims]
    certain = [each.hearing for each in rows if each.hearing and each.support == 1]
    turned = [turned_round(hearing.statement.text, hearing.premise.text) for hearing in certain[:1]]
    ours = [claim for sentence in said for claim in claims_in(sentence)]
    made = [(text, 0.0) for text in (*turned, unrelated) if text]
    made += relabelled(ours, example.claims)
    return rows + [row(text, support, None, _MADE_WEIGHT) for text, support in made]


def _scales(features: Array, blocks: Sequence[tuple[int | None, float]]) -> Array:
    widths = [width or features.shape[1] - sum(w or 0 for w, _ in blocks) for width, _ in blocks]
    shares = [
        np.full(n, math.sqrt(weight / n)) for n, (_, weight) in zip(widths, blocks, strict=True)
    ]
    return np.concatenate(shares) / (features.std(axis=0) + 1e-3)


def _duals(kernel: Array, targets: Array, penalties: Array) -> Array:
    return np.linalg.solve(kernel + np.diag(penalties), targets - targets.mean())


def fit_support(features: Array, shares: Array, questions: NDArray[np.str_], trust: Array) -> Array:
    """Ridge regression, turned into a probability by its own predictions for unseen questions."""
    centre, scales = features.mean(axis=0), _scales(features, _SUPPORT_BLOCKS)
    scaled = (features - centre) * scales
    kernel = scaled @ scaled.T
    groups = np.unique(questions, return_inverse=True)[1] % FOLDS
    unseen, penalties = np.zeros(len(shares)), _SUPPORT_PENALTY / trust
    for held in (groups == group for group in range(FOLDS)):
        duals = _duals(kernel[~held][:, ~held], shares[~held], penalties[~held])
        unseen[held] = kernel[held][:, ~held] @ duals
    votes = np.repeat([1, 0], len(shares))
    link = LogisticRegression(C=100).fit(
        np.tile(unseen, 2)[:, None], votes, np.r_[shares, 1 - shares] * np.tile(trust, 2)
    )
    weights = link.coef_[0, 0] * scales * (scaled.T @ _duals(kernel, shares, penalties))
    return np.r_[weights, link.intercept_[0] - weights @ centre]


def fit_harm(
    features: Array, claims: Sequence[str], harms: Array
) -> dict[str, NDArray[np.generic]]:
    counted = [phrases_of(claim) for claim in claims]
    seen = Counter(phrase for phrases in counted for phrase in phrases)
    places = {phrase: place for place, phrase in enumerate(p for p in sorted(seen) if seen[p] > 1)}
    rarity = np.array([1 + math.log((1 + len(claims)) / (1 + seen[phrase])) for phrase in places])
    wording = sparse.lil_matrix((len(claims), len(places)))
    for row, phrases in enumerate(counted):
        for phrase in phrases.keys() & places.keys():
            wording[row, places[phrase]] = phrases[phrase] * rarity[places[phrase]]
    wording = normalize(wording.tocsr())
    centre, scales = features.mean(axis=0), _scales(features, _HARM_BLOCKS)
    scaled = (features - centre) * scales
    kernel = scaled @ scaled.T + (wording @ wording.T).toarray()
    duals = _duals(kernel, harms, np.full(len(harms), _HARM_PENALTY))
    weights = scales * (scaled.T @ duals)
    return {
        "harm": np.r_[weights, harms.mean() - weights @ centre].astype(np.float32),
        "phrases": np.array(list(places), np.uint32),
        "phrase_rarity": rarity.astype(np.float32),
        "phrase_harm": (wording.T @ duals).astype(np.float32),
    }


def main(data: Path, work: Path = Path(".cache/training"), shipped: Path = SHIPPED) -> None:
    """DATA is the folder of the VetScore data set."""
    work.mkdir(parents=True, exist_ok=True)
    advice = cycle(written("advice.txt"))  # no excerpt of the data set supports any of it
    rows = [row for example in read_paper(data) for row in rows_of(example, next(advice))]
    heard = [(row, row.hearing) for row in rows if row.hearing]
    rated = [row for row in rows if row.harm is not None]
    store = work / "vectors.sqlite"
    pairs = vectors_of([(hearing.hypothesis, hearing.premise.text) for _, hearing in heard], store)
    alone = vectors_of([(row.statement.text, "") for row in rated], store)
    support_features = np.c_[pairs, [hearing.features for _, hearing in heard]]
    all_harm_features = np.c_[alone, [harm_features(row.statement) for row in rated]]

    talk = fit_talk(alone, store)

    def fit(path: Path, without: Sequence[str]) -> None:
        asked = np.array([row.question for row, _ in heard])
        kept = ~np.isin(asked, without)
        shares = np.array([row.support for row, _ in heard])
        trust = np.array([row.weight for row, _ in heard])
        support = fit_support(support_features[kept], shares[kept], asked[kept], trust[kept])
        places = [place for place, row in enumerate(rated) if row.question not in without]
        claims = [rated[place].statement.text for place in places]
        harms = np.array([rated[place].harm for place in places])
        harm = fit_harm(all_harm_features[places], claims, harms)
        save_file({"support": support.astype(np.float32), "talk": talk, **harm}, path)
        print(f"{path}: support from {kept.sum()} claims, harm from {len(places)}")

    fit(shipped, [])
    questions = sorted({row.question for row in rows}, key=lambda id: (len(id), id))
    folds = []
    for fold in range(FOLDS):
        path, held_out = (work / f"fold-{fold}.safetensors").resolve(), questions[fold::FOLDS]
        fit(path, held_out)
        folds.append({"questions": held_out, "settings": {"local": {"heads": str(path)}}})
    (work / "folds.json").write_text(json.dumps(folds, indent=1))


if __name__ == "__main__":
    typer.run(main)
