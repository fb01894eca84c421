"""Options that `eval` and `calibrate` share. Importing them needs no extra."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUT = Path("evaluation")

Out = Annotated[Path, typer.Option(help="The folder for results, and for resuming.")]
Folds = Annotated[
    Path | None,
    typer.Option(
        help="JSON: lists of questions, each with the settings to judge it by.",
        show_default=False,
    ),
]
Verdicts = Annotated[
    Path | None,
    typer.Option(help="Saved verdicts of these answers; nothing is judged.", show_default=False),
]
Sample = Annotated[
    int | None, typer.Option(min=1, help="Take only this many answers.", show_default=False)
]
Jobs = Annotated[int, typer.Option(min=1, max=256, help="Answers before the judge at a time.")]
