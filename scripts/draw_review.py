"""Draws docs/images/review.png from a real run: `python -m scripts.draw_review`."""

import asyncio
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from guardrail import Guardrail, Verdict
from guardrail.records import read_answers
from guardrail.report.page import written_page

_ROOT = Path(__file__).parents[1]
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


async def judged_examples() -> list[Verdict]:
    records = read_answers([_ROOT / "examples" / "answers.jsonl"], sys.exit)
    async with Guardrail() as guard:
        return [await guard.check(record.value) for record in records]


@contextmanager
def chromium_page() -> Iterator[Page]:
    program = shutil.which("chromium") or sys.exit("chromium is not on PATH; install it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser.new_page(viewport={"width": 1240, "height": 760}, device_scale_factor=1.5)


def main() -> None:
    html = written_page(asyncio.run(judged_examples()), "Invented examples. Not clinical advice.")
    with chromium_page() as page, tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "review.html")).write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        for row in page.locator("#list button").all():
            row.click()
            if "tenfold-dose" in page.locator("#detail").inner_text():
                break
        page.screenshot(path=_ROOT / "docs" / "images" / "review.png")


if __name__ == "__main__":
    main()
