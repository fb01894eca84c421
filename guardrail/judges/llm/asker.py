"""One prompt on one endpoint: it keeps the segment's deadline, and writes the ledger."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from guardrail import metrics
from guardrail.errors import JudgeError
from guardrail.judges.llm.client import Client, Request
from guardrail.judges.llm.deadline import segment_began
from guardrail.judges.llm.prompt import Prompt
from guardrail.judges.llm.replies import Expected, Shape
from guardrail.judges.protocols import Ledger, Reading, Stage
from guardrail.verdict import Tokens

_LONGEST_MODEL_NAME = 120


def credit(ledger: Ledger, stage: Stage, judge: str) -> None:
    """Adds to who judged a stage. The order does not depend on which segment came back first."""
    first, *others = ledger.judges.get(stage, judge).split("; ")
    ledger.judges[stage] = "; ".join([first, *sorted({*others, judge} - {first})])


@dataclass(frozen=True)
class Asker:
    stage: Stage
    client: Client
    prompt: Prompt
    segment_seconds: float

    @property
    def name(self) -> str:
        return f"{self.client.endpoint.model} with prompt {self.prompt.name}@{self.prompt.revision}"

    async def ask(
        self, reading: Reading, data: Mapping[str, object], expected: Expected[Shape]
    ) -> Shape:
        return await self.client.ask(self._request(reading, data, expected))

    async def sample(
        self, reading: Reading, data: Mapping[str, object], expected: Expected[Shape]
    ) -> list[Shape]:
        """All samples or none: a majority of those that happened to arrive is no majority."""
        request = self._request(reading, data, expected)
        try:
            async with asyncio.TaskGroup() as group:
                samples = range(self.client.endpoint.samples)
                calls = [group.create_task(self.client.ask(request, n)) for n in samples]
        except* JudgeError as errors:
            raise errors.exceptions[0] from None
        return [call.result() for call in calls]

    def _request(
        self, reading: Reading, data: Mapping[str, object], expected: Expected[Shape]
    ) -> Request[Shape]:
        credit(reading.ledger, self.stage, self.name)
        deadline = segment_began() + self.segment_seconds
        on_cost = partial(self._book, reading.ledger)
        return Request(self.prompt, data, expected, reading.due, deadline, on_cost)

    def _book(self, ledger: Ledger, model: str, cost: Tokens) -> None:
        if model not in ("", self.client.endpoint.model):
            credit(ledger, self.stage, f"served as {model[:_LONGEST_MODEL_NAME].replace(';', '')}")
        spent = ledger.tokens.get(self.stage, Tokens())
        ledger.tokens[self.stage] = Tokens(
            input=spent.input + cost.input, output=spent.output + cost.output
        )
        metrics.LLM_TOKENS.labels(self.stage, "input").inc(cost.input)
        metrics.LLM_TOKENS.labels(self.stage, "output").inc(cost.output)
