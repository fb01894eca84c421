"""The local judge beside transformers and torch, on the same claims and the same cores.

Ours finds the evidence, checks the facts, verifies and rates harm. Theirs only runs the entailment
model on each claim and its excerpts. The same pairs show how true our graph is to that model.

    python -m benchmarks.local_speed [DATA FOLDS]    the VetScore data set, and agreement with it
"""

import asyncio
import json
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import invented
from benchmarks.__main__ import python_with
from benchmarks.rows import Row, table
from guardrail import Answer, Settings
from guardrail.evaluation.agreement import spearman
from guardrail.evaluation.labels import segments_of
from guardrail.evaluation.paper import PAPER_POLICY, read_paper
from guardrail.judges.choice import choose_judge
from guardrail.judges.local.model import MODEL, REVISION, load_encoder
from guardrail.text.outline import Context

BESIDE = "transformers and torch"
SEGMENTS = 120
COMPARED = 100
Case = tuple[Answer, list[str], str]  # one segment, its claims and its excerpts


def measure() -> list[Row]:
    cases = []
    for number in range(SEGMENTS):
        group, _, outcome = invented.finding(number).partition(" showed ")
        claims = [f"Older dogs showed {outcome}.", f"{group.partition(',')[0]}, care did no good."]
        cases.append((invented.answer(1, True, first=number), claims, invented.finding(number)))
    return _compare([(cases, Settings())], "invented claims")[0]


def with_experts(data: Path, folds: Path) -> list[Row]:
    examples = [example for example in read_paper(data) if example.verifiable]
    examples = random.Random(0).sample(examples, SEGMENTS)
    parts, experts = [], []
    for fold in json.loads(folds.read_bytes()):
        held = [example for example in examples if example.question_id in fold["questions"]]
        cases = [
            (e.answer, [c.text for c in e.claims], " ".join(x.text or "" for x in e.excerpts))
            for e in held
        ]
        parts.append((cases, Settings(policy=PAPER_POLICY, **fold["settings"])))
        experts += [claim.support for example in held for claim in example.claims]
    rows, *supports = _compare(parts, "claims of the VetScore data set")
    ours, theirs = (spearman(np.array(experts), np.array(side)) for side in supports)
    return [*rows, Row("support against the experts", BESIDE, ours, theirs, "ρ", "at least 1")]


def _compare(
    parts: Sequence[tuple[list[Case], Settings]], what: str
) -> tuple[list[Row], list[float], list[float]]:
    pairs = [(given, c) for cases, _ in parts for _, claims, given in cases for c in claims]
    job = json.dumps({"model": MODEL, "revision": REVISION, "pairs": pairs})
    command = [python_with("torch", ["torch", "transformers"]), "-m", "benchmarks.torch_peer"]
    peer = json.loads(subprocess.check_output(command, input=job.encode()))
    theirs = np.array(peer["probabilities"])
    runs = [asyncio.run(_judge(*part)) for part in parts]
    speeds = len(pairs) / sum(seconds for seconds, _ in runs), len(pairs) / peer["seconds"]
    note = f"{len(pairs)} {what}"
    rows = [Row("local judge", BESIDE, *speeds, "claims/s", "at least 8", note)]
    for quantised, name in ((False, "32-bit"), (True, "8-bit")):
        encoder = load_encoder(None, quantised)
        tokens = [encoder.tokenise(claim, given) for given, claim in pairs[:COMPARED]]
        ours = np.array([encoder.vectors([each])[0][-3:] for each in tokens])
        flips = np.mean(ours.argmax(axis=1) != theirs[:COMPARED].argmax(axis=1))
        note = f"the largest gap in a probability is {np.abs(ours - theirs[:COMPARED]).max():.2g}"
        rows.append(Row(f"{name} graph, labels changed", BESIDE, 100 * flips, None, "%", "", note))
    return rows, [support for _, supports in runs for support in supports], list(theirs[:, 0])


async def _judge(cases: list[Case], settings: Settings) -> tuple[float, list[float]]:
    panel = choose_judge(settings)
    await panel.start()
    began = time.perf_counter()
    judgements = await asyncio.gather(
        *(
            panel.open_case(answer).judge_claims(segments_of(answer)[0], Context(), claims)
            for answer, claims, _ in cases
        )
    )
    seconds = time.perf_counter() - began
    await panel.close()
    return seconds, [claim.support for judgement in judgements for claim in judgement.claims]


if __name__ == "__main__":
    print(table(with_experts(*map(Path, sys.argv[1:])) if sys.argv[1:] else measure()))
