"""The page as one file. Its policy lets only its own script and style run, and nothing load."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files

import jinja2
import orjson

from guardrail.report.entries import by_risk
from guardrail.verdict import Verdict

_SHARED_SCRIPTS = ("elements.js", "labels.js", "verdict.js", "list.js")


def written_page(verdicts: Iterable[Verdict], title: str) -> str:
    """For `guardrail report`: the verdicts are inside."""
    # With no "<" in it, the JSON can neither end its element nor open a comment.
    entries = orjson.dumps(by_risk(verdicts)).decode().replace("<", "\\u003c")
    return _page(("written.js",), title=title, entries=entries, served=False)


def served_page() -> str:
    """For `guardrail serve`: holds no verdict, and asks the server with the reviewer's token."""
    return _page(("served.js", "playground.js"), title="Review", served=True)


def _page(scripts: tuple[str, ...], **fields: object) -> str:
    script = "\n".join(map(_asset, (*_SHARED_SCRIPTS, *scripts)))
    style = _asset("page.css")
    template = jinja2.Environment(autoescape=True).from_string(_asset("page.html"))
    return template.render(
        script=script, style=style, script_hash=_hash(script), style_hash=_hash(style), **fields
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
