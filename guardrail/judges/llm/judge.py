"""Puts the LLM's stages together from the settings. Nothing is sent until a stage is called."""

from collections.abc import Sequence
from typing import get_args

from guardrail import metrics
from guardrail.errors import GuardrailError
from guardrail.facts.check import Statement
from guardrail.judges.llm import failures
from guardrail.judges.llm.asker import Asker
from guardrail.judges.llm.client import Client
from guardrail.judges.llm.joint import Joint
from guardrail.judges.llm.prompt import Prompt
from guardrail.judges.llm.stages import LlmDecomposer, LlmRater, LlmVerifier
from guardrail.judges.llm.traffic import Admission
from guardrail.judges.llm.veto import Vetoed
from guardrail.judges.protocols import Grounded, Rater, Reading, Stage, Support, Verifier
from guardrail.settings import Settings
from guardrail.settings.llm import Endpoint


class LlmJudge:
    def __init__(self, settings: Settings, stages: Sequence[Stage]) -> None:
        """Only `stages` need an endpoint, and only they may be called."""
        self._settings = settings.llm
        self._clients: list[Client] = []
        self._admissions: dict[object, Admission] = {}
        self.names: dict[str, str] = {}
        joint = None
        if settings.judge.ablation == "joint":
            joint = Joint(self._asker("verify", "joint"))
            self.names["harm"] = self.names["verify"]
        if "decompose" in stages:
            self._decomposer = LlmDecomposer(self._asker("decompose", "decompose"))
        if "verify" in stages:
            verifier: Verifier = joint or LlmVerifier(self._asker("verify", "verify"))
            self._verifier = Vetoed(verifier) if settings.judge.fact_veto else verifier
        if "harm" in stages:
            self._rater: Rater = joint or LlmRater(self._asker("harm", "harm"))

    async def start(self) -> None:
        for kind in get_args(failures.Kind):
            metrics.JUDGE_ERRORS.labels(kind)
        for client in self._clients:
            await client.start()

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    async def decompose(self, reading: Reading) -> Sequence[str]:
        return await self._decomposer.decompose(reading)

    async def verify(self, reading: Reading, claims: Sequence[Grounded]) -> Sequence[Support]:
        return await self._verifier.verify(reading, claims)

    async def rate(self, reading: Reading, claims: Sequence[Statement]) -> Sequence[float]:
        return await self._rater.rate(reading, claims)

    def _asker(self, stage: Stage, prompt_name: str) -> Asker:
        endpoint = self._settings.endpoint_of(stage)
        _check(endpoint, stage, has_own_server=endpoint.base_url != self._settings.base_url)
        prompt = Prompt.load(prompt_name, self._settings.prompts)
        asker = Asker(stage, self._client(endpoint), prompt, self._settings.segment_seconds)
        self.names[stage] = asker.name
        return asker

    def _client(self, endpoint: Endpoint) -> Client:
        """Stages on one server share its limits, and with one model, its breaker too."""
        if same := [client for client in self._clients if client.endpoint == endpoint]:
            return same[0]
        limits = (endpoint.max_in_flight, endpoint.requests_per_minute)
        admission = self._admissions.setdefault((endpoint.base_url, limits), Admission(*limits))
        self._clients.append(Client(endpoint, admission))
        return self._clients[-1]


def _check(endpoint: Endpoint, stage: Stage, has_own_server: bool) -> None:
    section = f"llm.{stage}" if has_own_server else "llm"
    if missing := [name for name in ("base_url", "model") if not getattr(endpoint, name)]:
        keys = [f"{section}.{name}" for name in missing]
        variables = " and ".join(f"GUARDRAIL_{key.upper().replace('.', '__')}" for key in keys)
        raise GuardrailError(
            f"the LLM judge needs {' and '.join(keys)} for its {stage} stage; set {variables}"
        )
    if stage != "decompose" and endpoint.samples > 1 and endpoint.temperature == 0:
        raise GuardrailError(
            f"{section}.samples is {endpoint.samples}, but at temperature 0 they would all agree; "
            f"set {section}.temperature above 0, or to null"
        )
