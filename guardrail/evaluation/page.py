"""Writes results as JSON, and as one page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from guardrail.evaluation.output import write_text
from guardrail.evaluation.plots import Plot
from guardrail.evaluation.results import Results, written, written_interval

_MOST_ROWS = 200


def write_results(results: Results, plots: Sequence[Plot], stem: Path) -> list[Path]:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        results=results,
        plots=[(plot, b64encode(plot.png).decode()) for plot in plots],
        written=written,
        written_interval=written_interval,
        most_rows=_MOST_ROWS,
    )
    return [
        write_text(stem.with_suffix(".json"), results.model_dump_json(indent=2) + "\n"),
        write_text(stem.with_suffix(".html"), page),
    ]
