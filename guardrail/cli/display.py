"""What people see in a terminal.

Users' text stays text: it goes through `shown`, so it is never read as markup or as an escape.
"""

import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel
from rich.console import Console
from rich.padding import Padding
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from guardrail.answer import Preamble
from guardrail.events import ReaderEvent, SegmentEvent
from guardrail.text.sentences import terms
from guardrail.verdict import Claim, Verdict

# Controls, and the marks that reorder a line: they could make 0.5 read as 5.0.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"pass": "green", "flag": "yellow", "redact": "magenta", "block": "red"}
_CLAIM_CODES = ("critical_claim", "high_risk_claim")
_LONGEST_EVIDENCE = 400


def printable(text: str) -> str:
    """Spells out what a terminal would obey, such as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shown(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def print_json(record: BaseModel) -> None:
    """One line of UTF-8 on standard output, whatever the terminal's encoding."""
    line = _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", record.model_dump_json())
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


class Display:
    """Answers go to standard output. Problems and progress go to standard error."""

    def __init__(self, out: Console | None = None, errors: Console | None = None) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII terminal has no "µg"
            sys.stdout.reconfigure(errors="backslashreplace")
        self.out = out or Console(markup=False, highlight=False, emoji=False)
        self.errors = errors or Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.problems = 0
        self._in_line = False

    def problem(self, message: str) -> None:
        """The `on_problem` of `guardrail.records`."""
        self.problems += 1
        self.errors.print(Text("error: ", "red") + shown(message), soft_wrap=True)

    def heading(self, answer: Preamble) -> None:
        self.out.rule(shown(answer.id or "answer", "bold"), align="left", style="dim")
        if answer.question:
            self.out.print(shown(f"Q: {answer.question}", "cyan"))

    def event(self, event: ReaderEvent) -> None:
        """What the reader gets, as it is released."""
        if isinstance(event, SegmentEvent):
            self.out.print(shown(event.text, _COLOURS[event.action]), end="", soft_wrap=True)
            self._in_line = not event.text.endswith("\n") if event.text else self._in_line
            return
        if self._in_line:
            self.out.print()
            self._in_line = False
        if event.message:
            self.out.print(shown(event.message, "bold red"))

    def outcome(self, action: str, score: float | None, codes: Iterable[str] = ()) -> None:
        """The closing line, from a verdict or from the reader's `done`."""
        scored = "no score" if score is None else f"score {score:.2f}"
        details = "  ".join(filter(None, [scored, ", ".join(dict.fromkeys(codes))]))
        label = Text(f" {action.upper()} ", f"bold reverse {_COLOURS[action]}")
        self.out.print(Text.assemble(label, " ", shown(details)))

    def verdict(self, verdict: Verdict, every_claim: bool = False) -> None:
        """For the operator: it shows withheld claims. By default, only the unsupported."""
        self.outcome(verdict.action, verdict.score, (reason.code for reason in verdict.reasons))
        if verdict.mode == "shadow":
            self._indented(Text("shadow mode: this is what would have happened", "dim"))
        others = (reason.message for reason in verdict.reasons if reason.code not in _CLAIM_CODES)
        for message in dict.fromkeys(others):
            self._indented(shown(message))
        for segment in verdict.segments:
            for claim in segment.claims:
                if every_claim or not claim.supported:
                    self.claim(claim, segment.action)
        self.out.print()

    def claim(self, claim: Claim, action: str) -> None:
        colour = _COLOURS["pass" if claim.supported else "flag" if action == "pass" else action]
        label = f"harm {claim.harm:.1f}, {claim.finding.replace('_', ' ')}: "
        self._indented(Text.assemble((label, f"bold {colour}"), shown(claim.text)))
        if claim.explanation:
            self._indented(shown(claim.explanation), 4)
        said = set(terms(claim.text))
        closest = sorted(claim.evidence, key=lambda e: -len(said.intersection(terms(e.text))))
        for evidence in closest[:2]:
            text = " ".join(evidence.text.split())
            text = text if len(text) <= _LONGEST_EVIDENCE else f"{text[:_LONGEST_EVIDENCE]}…"
            self._indented(shown(f"[{evidence.source_id}] {text}", "dim"), 4)

    def totals(self, actions: Iterable[str]) -> None:
        counts = Counter(actions)
        parts = [
            Text(f"{counts[name]} {name}", _COLOURS[name]) for name in ("pass", "flag", "block")
        ]
        self.errors.print(Text(f"{counts.total()} answers: ") + Text(", ").join(parts))

    @contextmanager
    def progress(
        self, what: str, total: int | None, prints: bool = False
    ) -> Iterator[Callable[[], None]]:
        """Gives a function to call after each step. `prints`: the steps print results."""
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        # Where output goes to the terminal as well, it shows the progress, and a bar would cut it.
        hidden = not self.errors.is_terminal or (prints and self.out.is_terminal)
        with Progress(
            *columns, console=self.errors, transient=True, redirect_stdout=False, disable=hidden
        ) as bar:
            task = bar.add_task(what, total=total)
            yield lambda: bar.advance(task)

    def _indented(self, text: Text, indent: int = 2) -> None:
        self.out.print(Padding(text, (0, 0, 0, indent), expand=False))
