"""`make chaos`: faults under load on a real broker, with default time limits. Exits 1 on a loss."""

import argparse
import asyncio
import logging
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from deploy.kafka.broker import Broker
from tests.chaos.load import FAULTY
from tests.chaos.run import Plan, run

LONGEST_WAITS = {"terminate": 3, "kill": 15}
# Each step leaves two workers running.
STEPS = [
    *[["kill", "add"], ["terminate", "add"], ["freeze"], ["add", "terminate"]] * 5,
    *[["kill", "add_other_build"], ["terminate", "add_other_build"]] * 2,
    *[["restart_broker"]] * 3,
    *[["kill_broker"], ["judge_away"]] * 2,
]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--answers", type=int, default=10_000, help="at least so many")
    parser.add_argument("--rate", type=float, default=40, help="answers a second")
    parser.add_argument("--faults", nargs="+", help="methods of Fleet, in place of the usual")
    parser.add_argument("--sabotage", choices=["early_commits", "no_read_back"])
    given = parser.parse_args()
    steps = random.Random(given.seed).sample(STEPS, len(STEPS))
    faults = given.faults or [fault for step in steps for fault in step]
    sabotage = (given.sabotage,) if given.sabotage else ()
    plan = Plan(given.seed, faults, given.answers, given.rate, sabotage=sabotage)
    folder = Path(tempfile.mkdtemp(prefix="guardrail-chaos-"))
    logging.basicConfig(filename=folder / "clients.log", level=logging.WARNING)
    with Broker() as broker:
        outcome = asyncio.run(
            run(plan, broker.address, folder, broker, lambda line: print(line, flush=True))
        )
    for fault, wait in outcome.waits:
        if wait > LONGEST_WAITS.get(fault, wait):
            outcome.broken.append((f"readers waited too long after {fault}", f"{wait:.1f} s"))
    report(plan, outcome)
    if outcome.broken:
        sys.exit(f"The logs are in {folder}.")
    shutil.rmtree(folder)


def report(plan, outcome):
    faulty = {kind: outcome.kinds[kind] for kind in FAULTY}
    print(f"\nSeed {plan.seed}: {outcome.kinds.total():,} answers.")
    print(f"{sum(faulty.values())} faults in the input: {faulty}")
    print(f"{len(plan.faults)} faults in the processes, and the longest wait of a reader:")
    for fault in sorted(set(plan.faults)):
        waits = [f"{wait:.1f} s" for name, wait in outcome.waits if name == fault]
        print(f"  {fault:16} {', '.join(waits)}")
    print(
        f"Verdicts: {outcome.repeated_verdicts} repeated, {outcome.truncated_verdicts} truncated."
    )
    for promise, count in Counter(promise for promise, _ in outcome.broken).items():
        examples = [where for broken, where in outcome.broken if broken == promise][:3]
        print(f"BROKEN {count} times: {promise} ({', '.join(examples)})")
    if not outcome.broken:
        print("No promise was broken.")


main()
