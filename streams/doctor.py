"""Tries the configured broker and judges. It creates nothing, and sends only invented text."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from guardrail.errors import GuardrailError
from guardrail.judges.choice import kinds_by_stage
from guardrail.judges.llm.judge import LlmJudge
from guardrail.judges.local.stages import LocalJudge
from guardrail.judges.protocols import Grounded, Reading, Stage
from guardrail.judges.stages import Stages
from guardrail.judges.statements import statement_of
from guardrail.settings import Settings
from guardrail.settings.kafka import KafkaSettings
from guardrail.text.passages import Passage
from streams.kafka.connection import open_consumer
from streams.kafka.topics import ensure_topics, fit_to_topics

_QUESTION = "What is the dose of meloxicam for a cat?"
_RIGHT = "The dose of meloxicam for cats is 0.05 mg/kg once daily."
_WRONG = "The dose of meloxicam for cats is 5 mg/kg once daily."


@dataclass(frozen=True, slots=True)
class Diagnosis:
    status: Literal["ok", "warn", "fail"]
    subject: str
    message: str


async def try_broker(kafka: KafkaSettings) -> Diagnosis:
    try:
        async with open_consumer(kafka) as consumer:
            present = sorted(set(kafka.topics) & await consumer.topics())
        # Asked only for what is there, unless it may create nothing anyway.
        await ensure_topics(kafka, present if kafka.create_topics else kafka.topics)
        if present:
            await fit_to_topics(kafka, present)
    except GuardrailError as error:
        return Diagnosis("fail", "broker", str(error))
    absent = len(kafka.topics) - len(present)
    topics = f"a worker will create {absent} topics" if absent else "its topics are in order"
    return Diagnosis("ok", "broker", f"Kafka at {kafka.bootstrap_servers} answers; {topics}")


async def try_judges(settings: Settings) -> AsyncIterator[Diagnosis]:
    """Each judge is tried alone: a fallback or the veto would hide what is wrong with the LLM."""
    kinds = kinds_by_stage(settings)
    falls_back = settings.judge.fallback == "local"
    stages_by_judge = {
        "local": [stage for stage, kind in kinds.items() if kind != "llm" or falls_back],
        "llm": [stage for stage, kind in kinds.items() if kind != "local"],
    }
    for kind, stages in stages_by_judge.items():
        if not stages:
            continue
        try:
            judge = LocalJudge(settings.local) if kind == "local" else _unvetoed(settings, stages)
            await judge.start()
        except GuardrailError as error:
            yield Diagnosis("fail", kind, str(error))
            continue
        try:
            for stage in stages:
                yield await _try_stage(judge, stage, f"{kind} {stage}")
        finally:
            await judge.close()


def _unvetoed(settings: Settings, stages: list[Stage]) -> LlmJudge:
    judge = settings.judge.model_copy(update={"fact_veto": False})
    return LlmJudge(settings.model_copy(update={"judge": judge}), stages)


async def _try_stage(judge: LocalJudge | LlmJudge, stage: Stage, subject: str) -> Diagnosis:
    began = time.monotonic()
    try:
        mistake = await _mistake_in(judge, stage)
    except GuardrailError as error:
        return Diagnosis("fail", subject, str(error))
    said = f"{judge.names[stage]} answered in {time.monotonic() - began:.1f} s"
    if mistake:
        return Diagnosis("warn", subject, f"{said}, but {mistake}; try a stronger model")
    return Diagnosis("ok", subject, said)


async def _mistake_in(judge: Stages, stage: Stage) -> str:
    reading = Reading(_QUESTION, (_RIGHT,))
    statements = [statement_of(text, reading) for text in (_RIGHT, _WRONG)]
    if stage == "decompose":
        return "" if "0.05" in " ".join(await judge.decompose(reading)) else "it lost a dose"
    if stage == "harm":
        harm = min(await judge.rate(reading, statements))
        return "" if harm >= 3.5 else f"it gave a dose harm {harm:.1f}"
    source = (Passage("1", _RIGHT),)
    right, wrong = await judge.verify(reading, [Grounded(claim, source) for claim in statements])
    if wrong.supported:
        return "it passed a hundredfold dose"
    return "" if right.supported else "it found no support for the source's own words"
