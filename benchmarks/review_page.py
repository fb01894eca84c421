"""The review page in Chromium with 5,000 verdicts, beside the same page with 100."""

import asyncio
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.rows import Row
from guardrail import Verdict
from guardrail.report.page import written_page
from scripts.draw_review import chromium_page, judged_examples

_MANY, _FEW, _ROUNDS = 5000, 100, 5
_ACTIONS = {
    "search": 'search.value = "n42"; search.dispatchEvent(new Event("input", {bubbles: true}))',
    "clear the search": 'search.value = ""; filters.dispatchEvent(new Event("input"))',
    "next answer": 'list.dispatchEvent(new KeyboardEvent("keydown", {key: "j", bubbles: true}))',
}
_UNTIL_DRAWN = """async () => {{
    const start = performance.now();
    {};
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    return performance.now() - start;
}}"""


def measure() -> list[Row]:
    examples = asyncio.run(judged_examples())
    with chromium_page() as page, tempfile.TemporaryDirectory() as folder:
        many, few = (_times(page, Path(folder), examples, count) for count in (_MANY, _FEW))
    return [
        Row(f"review page, {_MANY:,} verdicts: {what}", f"{_FEW} verdicts", ms, few[what], "ms")
        for what, ms in many.items()
    ]


def _times(page: Page, folder: Path, examples: list[Verdict], count: int) -> dict[str, float]:
    copies = enumerate(islice(cycle(examples), count))
    verdicts = [verdict.model_copy(update={"id": f"n{n}"}) for n, verdict in copies]
    (path := folder / f"{count}.html").write_text(written_page(verdicts, ""), encoding="utf-8")
    times: dict[str, list[float]] = {what: [] for what in ("open", *_ACTIONS)}
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate(_UNTIL_DRAWN.format(""))
        times["open"].append((time.perf_counter() - start) * 1000)
        for what, script in _ACTIONS.items():
            times[what].append(page.evaluate(_UNTIL_DRAWN.format(script)))
    return {what: statistics.median(taken) for what, taken in times.items()}
