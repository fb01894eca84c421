"""The entailment model as published, on transformers and torch. It runs in the peers' environment.

Reads {"model", "revision", "pairs"} as JSON, and writes the seconds and each pair's probabilities.
"""

import json
import sys
import time

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH = 8

job = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(job["model"], revision=job["revision"])
model = AutoModelForSequenceClassification.from_pretrained(
    job["model"], revision=job["revision"], dtype=torch.float32
).eval()


def probabilities(pairs: list[list[str]]) -> list[list[float]]:
    premises, claims = map(list, zip(*pairs, strict=True))
    batch = tokenizer(premises, claims, padding=True, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        return model(**batch).logits.softmax(-1).tolist()


pairs = job["pairs"]
probabilities(pairs[:BATCH])
# Sorted by length, so that little of its time goes on padding.
order = sorted(range(len(pairs)), key=lambda place: len(" ".join(pairs[place])))
found, began = {}, time.perf_counter()
for first in range(0, len(order), BATCH):
    places = order[first : first + BATCH]
    found.update(zip(places, probabilities([pairs[place] for place in places]), strict=True))
seconds = time.perf_counter() - began
json.dump({"seconds": seconds, "probabilities": [found[p] for p in range(len(pairs))]}, sys.stdout)
