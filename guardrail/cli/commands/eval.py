"""`guardrail eval`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from guardrail.cli.measuring_options import DEFAULT_OUT, Folds, Jobs, Out, Sample, Verdicts
from guardrail.cli.options import Config
from guardrail.errors import GuardrailError
from guardrail.evaluation.extra import require_extra
from guardrail.settings import Settings


def command(
    data: Annotated[
        Path,
        typer.Argument(help="The folder of the paper's data set, or a JSON Lines file of labels."),
    ],
    config: Config = None,
    out: Out = DEFAULT_OUT,
    only: Annotated[
        Literal["claims", "text"] | None,
        typer.Option(help="Judge only the labelled claims, or only the raw text."),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Runs; more than one measures consistency.")
    ] = 1,
    ablations: Annotated[
        bool,
        typer.Option("--ablations", help="Also run without harm and, on an LLM, with one prompt."),
    ] = False,
    folds: Folds = None,
    verdicts: Verdicts = None,
    sample: Sample = None,
    jobs: Jobs = 8,
) -> None:
    """Measure the judge against experts' labels. Exits 1 if the judge failed on some answers."""
    require_extra()
    from guardrail.cli.measuring import Session, show
    from guardrail.evaluation.data_set import read_data_set
    from guardrail.evaluation.evaluate import evaluate
    from guardrail.evaluation.folds import ablated, split
    from guardrail.evaluation.judging import ROUTES
    from guardrail.evaluation.page import write_results

    if verdicts and (ablations or repeats > 1 or only):
        raise GuardrailError(
            "--verdicts judges nothing, so it cannot go with --ablations, --repeats or --only"
        )
    data_set = read_data_set(data, sample)
    if only == "claims" and data_set.kind == "sentences":
        raise GuardrailError(f"{data}: labels sentences, not claims; leave out --only")
    planned = split(data_set, Settings.load(config), folds)
    routes = [only] if only else ROUTES
    session = Session(out, jobs, verdicts)
    runs = [session.judge(f"run {n + 1}", planned, routes, n) for n in range(repeats)]
    variants = ablated(planned) if ablations else {}
    if ablations and "joint" not in variants:
        session.notes.append("The joint ablation is one LLM prompt, so it needs judge.kind: llm.")
    without = {name: session.judge(name, variant, routes) for name, variant in variants.items()}
    results, plots = evaluate(data_set, runs, without, session.notes)
    show(session.display, results, write_results(results, plots, out / "eval"))
    session.tell_work()
    raise typer.Exit(int(session.failed))
