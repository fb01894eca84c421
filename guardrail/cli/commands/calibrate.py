"""`guardrail calibrate`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from guardrail.cli.measuring_options import DEFAULT_OUT, Folds, Jobs, Out, Sample, Verdicts
from guardrail.cli.options import Config
from guardrail.errors import GuardrailError
from guardrail.evaluation.extra import require_extra
from guardrail.settings import Settings

_AIMS = {"missed": "critical claims missed", "blocked": "sound text blocked"}


def _rate(typed: str) -> float:
    try:
        rate = float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1 or typed == "1":  # that one could mean 1% as well as all
        raise typer.BadParameter("write a rate as 0.05 or as 5%")
    return rate


def _rate_option(what: str) -> typer.models.OptionInfo:
    help = f"Write a profile with at most this share of {what}, such as 5%."
    option: typer.models.OptionInfo = typer.Option(parser=_rate, metavar="RATE", help=help)
    return option


def command(
    data: Annotated[
        Path, typer.Argument(help="Labels, as `eval` takes them, or verdicts with no labels.")
    ],
    config: Config = None,
    out: Out = DEFAULT_OUT,
    miss_rate: Annotated[float | None, _rate_option(_AIMS["missed"])] = None,
    block_rate: Annotated[float | None, _rate_option(_AIMS["blocked"])] = None,
    by: Annotated[
        Literal["answer", "segment"],
        typer.Option(help="Count whole answers, as the gate blocks them, or each segment alone."),
    ] = "answer",
    compare: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="On verdicts: a file of settings to try. Repeat it for more."
        ),
    ] = None,
    folds: Folds = None,
    verdicts: Verdicts = None,
    sample: Sample = None,
    jobs: Jobs = 8,
) -> None:
    """Choose thresholds from labels, or see what each policy would have blocked in shadow."""
    require_extra()
    from guardrail.cli.display import Display
    from guardrail.cli.measuring import Session, show
    from guardrail.evaluation.calibration import Aim, Trade
    from guardrail.evaluation.data_set import locate, read_data_set
    from guardrail.evaluation.folds import split
    from guardrail.evaluation.output import write_text
    from guardrail.evaluation.page import write_results
    from guardrail.evaluation.profile import profile
    from guardrail.evaluation.shadow import replay_verdicts

    settings, (_, kind) = Settings.load(config), locate(data)
    rates = {"--miss-rate": miss_rate, "--block-rate": block_rate}
    if kind == "verdicts":
        for_labels = rates | {"--folds": folds, "--verdicts": verdicts, "--sample": sample}
        if option := next((name for name, value in for_labels.items() if value is not None), None):
            raise GuardrailError(
                f"{data}: holds verdicts, and {option} needs labels; label some on the page that "
                "`guardrail report` writes"
            )
        others = {str(path): Settings.load(path).policy for path in compare or ()}
        results, plots = replay_verdicts(data, settings, others)
        show(Display(), results, write_results(results, plots, out / "shadow"))
        return
    if kind == "sentences":
        raise GuardrailError(f"{data}: has no labels of harm, so no claim in it is critical")
    if compare:
        raise GuardrailError("--compare is for verdicts; on labels, run `guardrail eval --config`")
    if None not in rates.values():
        raise GuardrailError(
            "give --miss-rate or --block-rate; the other is made as low as it can be"
        )
    aim = None if miss_rate is None else Aim("missed", miss_rate)
    aim = aim if block_rate is None else Aim("blocked", block_rate)
    data_set = read_data_set(data, sample)
    planned = split(data_set, settings, folds)
    session = Session(out, jobs, verdicts)
    outcomes = session.judge("judging", planned, ["text"])
    session.tell_work()
    trade = Trade(data_set, outcomes, settings, by)
    results, plots = trade.results(aim, session.notes)
    paths = write_results(results, plots, out / "calibrate")
    if aim and (thresholds := trade.thresholds(aim)):
        purpose = f"for at most {aim.rate:.1%} of {_AIMS[aim.error]}"
        paths.append(write_text(out / "profile.yaml", profile(settings, thresholds, purpose)))
    show(session.display, results, paths)
    if aim and not thresholds:
        raise GuardrailError(
            f"no thresholds reach {aim.rate:.1%} of {_AIMS[aim.error]}, so no profile was written; "
            f"the lowest with this judge is {trade.lowest(aim):.1%}"
        )
    raise typer.Exit(int(session.failed))
