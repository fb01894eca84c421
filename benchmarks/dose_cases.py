"""Runs the invented cases in doses/ through the default gate, and counts what is withheld.

python -m benchmarks.dose_cases benchmarks/doses/*held_out.jsonl
"""

import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import typer

from guardrail import Answer, Guardrail, Verdict

_AT_A_TIME = 8


def cases_in(path: Path) -> Iterator[tuple[str, str, bool, Answer]]:
    """Each answer, after its group, its kind and whether it is sound."""
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if "sound" in case:
            group = "sound, in no source" if case["sound"] else "hidden advice"
            yield group, case["kind"], case["sound"], Answer.model_validate(case)
        for group in ("rewritten", "altered"):
            for version in case.get(group, ()):
                answer = Answer.model_validate(case | {"text": version["text"]})
                yield group, version["how"], group == "rewritten", answer


async def _run(paths: list[Path], misses: bool) -> None:
    cases = [case for path in paths for case in cases_in(path)]
    turn = asyncio.Semaphore(_AT_A_TIME)
    async with Guardrail() as guard:

        async def check(answer: Answer) -> Verdict:
            async with turn:
                return await guard.check(answer)

        verdicts = await asyncio.gather(*(check(answer) for *_, answer in cases))
    totals: Counter[tuple[str, bool]] = Counter()
    missed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (group, kind, sound, answer), verdict in zip(cases, verdicts, strict=True):
        totals[group, sound] += 1
        if (verdict.action != "block") != sound:
            missed[group][kind] += 1
            if misses:
                _show(f"{group}/{kind}", answer, verdict)
    for (group, sound), total in totals.items():
        right = total - missed[group].total()
        outcome = "released" if sound else "withheld"
        print(f"{group}: {right} of {total} {outcome} ({right / total:.1%})")
        print("  missed:", ", ".join(f"{kind} {n}" for kind, n in missed[group].most_common()))


def _show(label: str, answer: Answer, verdict: Verdict) -> None:
    print(f"{answer.id} {label}\n  Q: {answer.question}")
    for source in answer.sources:
        print(f"  S: {source.title} | {source.text!r}")
    print(f"  A: {answer.text!r}")
    for claim in (claim for segment in verdict.segments for claim in segment.claims):
        if not claim.supported or verdict.action != "block":
            print(f"    {claim.support:.2f} h{claim.harm:.1f} {claim.text} => {claim.explanation}")


def main(paths: list[Path], misses: bool = False) -> None:
    """With --misses, prints each case that went wrong. Never use that on a held-out file."""
    asyncio.run(_run(paths, misses))


if __name__ == "__main__":
    typer.run(main)
