"""Which judge does each stage."""

from typing import Literal, Self

from pydantic import Field, model_validator

from guardrail.settings.section import Section

Kind = Literal["local", "llm", "cascade"]


class JudgeSettings(Section):
    """Who judges the claims."""

    kind: Kind = "local"
    """local: a model on this machine. llm: an OpenAI-compatible endpoint.
    cascade: local first, and the LLM for what is doubtful, dangerous or not in English."""
    decompose: Kind | None = None
    """Who cuts a segment into claims, if not `kind`."""
    verify: Kind | None = None
    """Who checks claims against the evidence, if not `kind`."""
    harm: Kind | None = None
    """Who rates harm, if not `kind`."""
    fallback: Literal["none", "local"] = "none"
    """local: where the LLM fails, the local judge takes over, and the verdict says so."""
    fact_veto: bool = True
    """A number, unit, route, interval, drug or species that disagrees with the evidence makes
    a claim unsupported, whatever the LLM says."""
    doubtful_from: float = Field(0.1, ge=0, le=1)
    """The cascade asks the LLM where the local probability of support is between this..."""
    doubtful_to: float = Field(0.9, ge=0, le=1)
    """...and this."""
    dangerous_harm: float = Field(3.5, ge=1, le=5)
    """The cascade always asks the LLM about a claim of this harm or more."""
    head_start: bool = True
    """Where the LLM decomposes, it starts on a sentence while its quote is still being written.
    That saves the reader one call's time, and wastes a call where the sentence goes on."""
    ablation: Literal["none", "verification_only", "joint"] = "none"
    """For evaluation. verification_only: every claim has harm 3, so none is critical.
    joint: one LLM prompt gives both support and harm."""

    def kind_of(self, stage: Literal["decompose", "verify", "harm"]) -> Kind:
        own = {"decompose": self.decompose, "verify": self.verify, "harm": self.harm}
        return own[stage] or self.kind

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.doubtful_from > self.doubtful_to:
            raise ValueError("doubtful_from is above doubtful_to; swap them")
        if self.ablation == "joint" and not self.kind_of("verify") == self.kind_of("harm") == "llm":
            raise ValueError("the joint ablation is one LLM prompt; set judge.kind to llm")
        return self
