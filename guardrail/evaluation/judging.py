"""Puts examples before the judge: their labelled claims as they stand, and their raw text.

A judgement that failed is not kept, so the next run tries it again.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, cast

from guardrail.engine import Engine
from guardrail.errors import GuardrailError, JudgeError
from guardrail.evaluation.data_set import read_verdicts
from guardrail.evaluation.examples import Example, RatedSegment
from guardrail.evaluation.folds import Fold
from guardrail.evaluation.journal import Entry, Journal, digest, fingerprint, judge_files
from guardrail.evaluation.labels import segments_of
from guardrail.evaluation.replay import judgements_within, overlap, text_of
from guardrail.policy import Judgement
from guardrail.settings import Settings
from guardrail.text.outline import Context, Outline
from guardrail.text.segmenter import Segment
from guardrail.verdict import Claim, Verdict

Route = Literal["claims", "text"]
ROUTES: tuple[Route, ...] = ("claims", "text")

_MOST_FAILURES_IN_A_ROW = 10


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the judge made of one example. None stands where it was not asked, or failed."""

    example: Example
    settings: Settings
    claims: Sequence[Claim | None]  # beside `example.claims`
    verdict: Verdict | None
    judges: Mapping[str, str]


class _TakesClaims(Protocol):
    async def judge_claims(
        self, segment: Segment, context: Context, claims: Sequence[str]
    ) -> Judgement: ...


@dataclass(frozen=True, slots=True)
class _Job:
    key: str
    example: Example
    route: Route


@dataclass(slots=True)
class Judging:
    journal: Journal
    jobs: int = 8
    on_step: Callable[[], None] = lambda: None
    failures: Counter[str] = field(default_factory=Counter)
    judged: int = 0
    resumed: int = 0
    _failures_in_a_row: int = 0
    # Read once: code that is edited during a run is not the code that is running.
    _files: Mapping[str, str] = field(default_factory=judge_files)

    async def run(
        self, folds: Sequence[Fold], routes: Collection[Route] = ROUTES, repeat: int = 0
    ) -> list[Outcome]:
        outcomes = []
        for fold in folds:
            judge = fingerprint(fold.settings, self._files)
            jobs = {
                (example.id, route): _Job(_key(judge, example, route, repeat), example, route)
                for example, route in _work(fold, routes)
            }
            entries = await self._entries(fold.settings, list(jobs.values()))
            for example in fold.examples:
                claims, text = (
                    entries.get(job.key) if (job := jobs.get((example.id, route))) else None
                    for route in ROUTES
                )
                outcomes.append(
                    Outcome(
                        example,
                        fold.settings,
                        claims.claims if claims else [None] * len(example.claims),
                        text.verdict if text else None,
                        (claims.judges if claims else {}) | (text.judges if text else {}),
                    )
                )
        return outcomes

    async def _entries(self, settings: Settings, jobs: Sequence[_Job]) -> dict[str, Entry]:
        entries = {job.key: entry for job in jobs if (entry := self.journal.get(job.key))}
        self.resumed += len(entries)
        for _ in entries:
            self.on_step()
        if len(entries) == len(jobs):
            return entries  # no model is loaded
        waiting = iter([job for job in jobs if job.key not in entries])

        async def work_through(engine: Engine) -> None:
            for job in waiting:
                entries[job.key] = await self._do(engine, job)
                self.on_step()

        async with Engine(settings) as engine:
            workers = [asyncio.create_task(work_through(engine)) for _ in range(self.jobs)]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.wait(workers)
        return entries

    async def _do(self, engine: Engine, job: _Job) -> Entry:
        judge = _judge_claims if job.route == "claims" else _judge_text
        entry, failure = await judge(engine, job)
        if not failure:
            self.journal.add(entry)
            self.judged += 1
            self._failures_in_a_row = 0
            return entry
        self.failures[failure] += 1
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW and not self.judged + self.resumed:
            raise GuardrailError(
                f"the judge failed on each of the first {self._failures_in_a_row} answers "
                f"({failure}); `guardrail doctor` tests it"
            )
        return entry


def steps(folds: Sequence[Fold], routes: Collection[Route]) -> int:
    return sum(1 for fold in folds for _ in _work(fold, routes))


def from_verdicts(fold: Fold, path: Path) -> list[Outcome]:
    """Takes the judgements as they were made. A labelled claim is found by its text."""
    wanted = {example.id for example in fold.examples}
    verdicts = {verdict.id: verdict for verdict in read_verdicts(path) if verdict.id in wanted}
    outcomes = []
    for example in fold.examples:
        verdict = verdicts.get(example.id)
        if verdict is None:
            raise GuardrailError(
                f'{path}: has no verdict for the answer "{example.id}"; add it, or leave out '
                "--verdicts to judge afresh"
            )
        if verdict.segments and text_of(verdict).split() != example.answer.text.split():
            raise GuardrailError(
                f'{path}: the verdict "{example.id}" is of another text than the labelled answer; '
                "give the verdicts that were labelled, or leave out --verdicts"
            )
        claims: list[Claim | None] = []
        for rated in example.segments:
            judgements = judgements_within(verdict, rated.start, rated.end)
            by_text = {claim.text.strip(): claim for each in judgements for claim in each.claims}
            claims += [by_text.get(claim.text) for claim in rated.claims]
        outcomes.append(Outcome(example, fold.settings, claims, verdict, verdict.judges))
    return outcomes


def _work(fold: Fold, routes: Collection[Route]) -> Iterator[tuple[Example, Route]]:
    for example in fold.examples:
        if "claims" in routes and example.claims:
            yield example, "claims"
        if "text" in routes and example.verifiable:
            yield example, "text"


def _key(judge: str, example: Example, route: Route, repeat: int) -> str:
    rated = example.segments if route == "claims" else ()
    claims = [(each.start, each.end, [claim.text for claim in each.claims]) for each in rated]
    return digest(judge, route, repeat, example.answer.model_dump_json(), claims)


async def _judge_text(engine: Engine, job: _Job) -> tuple[Entry, str]:
    verdict = await engine.check(job.example.answer)
    failures = (r.message for r in verdict.reasons if r.code in ("judge_failed", "incomplete"))
    entry = Entry(key=job.key, id=job.example.id, judges=verdict.judges, verdict=verdict)
    return entry, next(failures, "")


async def _judge_claims(engine: Engine, job: _Job) -> tuple[Entry, str]:
    case = engine.judge.open_case(job.example.answer)
    placed = _placed(segments_of(job.example.answer))
    claims: list[Claim | None] = []
    failure = ""
    for rated in job.example.segments:
        segment, context = _holding(rated, placed)
        texts = [claim.text for claim in rated.claims]
        try:
            claims += (await cast(_TakesClaims, case).judge_claims(segment, context, texts)).claims
        except JudgeError as error:
            claims += [None] * len(texts)
            if error.kind != "unsupported_language":  # that is the judge's answer, and will stay so
                failure = str(error)
    entry = Entry(key=job.key, id=job.example.id, judges=case.ledger.judges, claims=tuple(claims))
    return entry, failure


def _placed(segments: Sequence[Segment]) -> list[tuple[Segment, Context]]:
    outline = Outline()
    return [
        (segment, outline.place(segment, None if segment.ends_sentence else following))
        for segment, following in zip(segments, [*segments[1:], None], strict=True)
    ]


def _holding(
    rated: RatedSegment, placed: Sequence[tuple[Segment, Context]]
) -> tuple[Segment, Context]:
    return max(placed, key=lambda pair: overlap(pair[0].start, pair[0].end, rated.start, rated.end))
