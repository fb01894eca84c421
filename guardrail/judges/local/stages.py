"""The local judge: all three stages, on this machine, with no key and no server."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import replace

from guardrail._version import __version__
from guardrail.errors import JudgeError
from guardrail.facts.check import Statement
from guardrail.judges.local.batches import Batcher
from guardrail.judges.local.clauses import claims_in, stands_alone
from guardrail.judges.local.encoder import Encoder, Floats
from guardrail.judges.local.heads import Heads
from guardrail.judges.local.language import foreign_language, may_be_foreign
from guardrail.judges.local.model import MODEL, REVISION, load_encoder
from guardrail.judges.local.talk import ADVICE_UNDER, TALK_FROM, may_be_talk, parts_of
from guardrail.judges.local.verifier import Hearing
from guardrail.judges.protocols import Grounded, Reading, Support
from guardrail.settings.local import LocalSettings
from guardrail.text.sentences import opens_with_label

_MOST_THREADS = 8


class LocalJudge:
    _encoder: Encoder
    _batcher: Batcher

    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings
        self._heads = Heads(settings.heads)
        self._running = False
        model = f"{MODEL}@{REVISION[:12]} with heads@{self._heads.revision}"
        self.names = {"decompose": f"rules@{__version__}", "verify": model, "harm": model}

    async def start(self) -> None:
        if not self._running:
            self._encoder = await asyncio.to_thread(load_encoder, self._settings.cache)
            threads = self._settings.threads or min(os.cpu_count() or 1, _MOST_THREADS)
            self._batcher = Batcher(self._encoder.vectors, threads)
            self._running = True

    async def close(self) -> None:
        if self._running:
            self._running = False
            self._batcher.close()

    async def is_talk(self, reading: Reading, sentence: str) -> bool:
        if not may_be_talk(sentence, reading.question) or await self._is_foreign(sentence):
            return False
        odds = []
        for text in (sentence, *parts_of(sentence)):
            odds.append(self._heads.talk(await self._vector(text, "", reading.due)))
            if odds[-1] < ADVICE_UNDER:
                return False
        return max(odds[0], min(odds[1:], default=0)) >= TALK_FROM

    async def decompose(self, reading: Reading) -> list[str]:
        await self._require_english(reading.sentences)
        said, context = list(reading.sentences), reading.context
        # Where a citation cut a sentence, a part that is no clause is read with the rest.
        before, after = context.sentence_before, context.sentence_after
        if before and not (stands_alone(said[0]) or opens_with_label(said[0])):
            said[0] = f"{before} {said[0]}"
        if after and not (stands_alone(said[-1]) or opens_with_label(after)):
            said[-1] = f"{said[-1]} {after}"
        if reading.block == "row":
            return said
        return [claim for sentence in said for claim in claims_in(sentence)]

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> list[Support]:
        await self._require_english(reading.sentences)
        return await asyncio.gather(*(self._verify(claim, reading.due) for claim in claims))

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> list[float]:
        await self._require_english(reading.sentences)
        vectors = await asyncio.gather(*(self._vector(c.text, "", reading.due) for c in claims))
        return list(map(self._heads.harm, vectors, claims))

    async def _verify(self, claim: Grounded, due: float) -> Support:
        statement, first = claim.statement, None
        if claim.cited:
            hearing = Hearing.of(statement, claim.cited)
            first = await self._hear(hearing, due)
            # Another figure beside the citation does not rule out that the sources have this one.
            settled = first.finding == "contradicted" and (
                statement.high_stakes or not hearing.facts.veto
            )
            if first.supported or settled or not claim.elsewhere:
                return first
        wider = Hearing.of(statement, (*claim.cited, *claim.elsewhere))
        if first and not wider.improves_on(hearing):
            return first
        second = await self._hear(wider, due)
        if second.supported:
            explanation = f"{second.explanation}, though not where it is cited"
            return replace(second, finding="supported_elsewhere", explanation=explanation)
        return max(filter(None, (first, second)), key=lambda support: support.probability)

    async def _hear(self, hearing: Hearing, due: float) -> Support:
        if support := hearing.without_model():
            return support
        vector = await self._vector(hearing.hypothesis, hearing.premise.text, due)
        return hearing.with_model(vector, self._heads, self._settings, self._encoder.is_word)

    async def _vector(self, claim: str, premise: str, due: float) -> Floats:
        return await self._batcher.vector(self._encoder.tokenise(claim, premise), due)

    async def _is_foreign(self, sentence: str) -> bool:
        return may_be_foreign(sentence, self._encoder.is_word) and bool(
            await asyncio.to_thread(foreign_language, sentence)
        )

    async def _require_english(self, sentences: Sequence[str]) -> None:
        for sentence in sentences:
            if await self._is_foreign(sentence):
                raise JudgeError(
                    "unsupported_language",
                    "the text is not in English, the only language that the local judge reads; "
                    "set judge.kind to cascade or llm",
                )
