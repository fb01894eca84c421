"""Settings of the LLM judge. No address is a default: clinical text goes only where it is sent."""

from pathlib import Path
from typing import Literal

from pydantic import AnyHttpUrl, Field, JsonValue, SecretStr, ValidationError, field_validator

from guardrail.settings.section import Section

_OWN_FIELDS = {"model", "messages", "stream", "n"}


class Endpoint(Section):
    """One model on one OpenAI-compatible server."""

    base_url: str | None = None
    """The address up to /chat/completions, such as http://localhost:8080/v1."""
    model: str | None = Field(None, min_length=1)
    """The model, as the server names it."""
    api_key: SecretStr | None = None
    """Best given as GUARDRAIL_LLM__API_KEY. OPENAI_API_KEY is never sent."""
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    """The strictest that the server takes. The reply is checked in every case."""
    temperature: float | None = Field(0, ge=0, le=2)
    """null sends none, for models that refuse it."""
    max_tokens: int | None = Field(2048, gt=0)
    """The longest reply, reasoning included. null sends no limit."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """The name under which the server takes that limit."""
    context_tokens: int | None = Field(None, gt=0)
    """The context window. Set it for a server that cuts a long prompt without saying so."""
    reasoning_ends_with: str | None = Field(None, min_length=1)
    """For a model that writes its reasoning before the JSON, what ends that: "</think>"."""
    code_fence: bool = False
    """Take JSON that comes inside a Markdown code fence."""
    extra_body: dict[str, JsonValue] = {}
    """More fields for every request, such as reasoning_effort."""
    samples: int = Field(1, ge=1, le=15)
    """Calls for each judgement. Support takes a majority, and harm the mean."""
    requests_per_minute: int | None = Field(None, gt=0)
    """For one process, retries included."""
    max_in_flight: int = Field(64, ge=1, le=1000)
    """The most calls at a time, for one process."""
    call_seconds: float = Field(15, gt=0)
    """A call that takes longer is tried again."""
    attempts: int = Field(3, ge=1, le=10)
    """How often a call is tried, in all."""
    backoff_seconds: float = Field(0.5, ge=0)
    """The pause before the first retry, which then doubles. Retry-After stands over it."""
    breaker_failures: int = Field(5, ge=1)
    """After this many calls in a row that the server did not serve, calls fail at once..."""
    breaker_seconds: float = Field(10, gt=0)
    """...and the server is tried again this often, until it answers."""
    cache_entries: int = Field(4096, ge=0)
    """How many replies are kept in memory, for text that comes again."""

    @field_validator("base_url")
    @classmethod
    def _check_address(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            address = AnyHttpUrl(given)
        except ValidationError:
            raise ValueError("must be an address such as http://localhost:8080/v1") from None
        # Errors show the address, so it must hold no secret.
        if address.username or address.password or address.query or address.fragment:
            raise ValueError("must have no user, password or query; put the key in api_key")
        return str(address).rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, given: SecretStr | None) -> SecretStr | None:
        key = given.get_secret_value().strip() if given else ""
        if not (key.isascii() and key.isprintable()):
            raise ValueError("holds a line break or a character that is not ASCII; copy it again")
        return SecretStr(key) if key else None

    @field_validator("extra_body")
    @classmethod
    def _keep_own_fields(cls, given: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_OWN_FIELDS & given.keys()):
            raise ValueError(f"cannot set {', '.join(taken)}, which the judge sets itself")
        return given


class LlmSettings(Endpoint):
    """The LLM judge, for judge.kind llm or cascade."""

    segment_seconds: float = Field(25, gt=0)
    """The deadline for all of a segment's calls, with their waiting and their retries."""
    prompts: Path | None = None
    """A folder whose decompose.md, verify.md, harm.md or joint.md replaces the built-in one."""
    decompose: Endpoint | None = None
    """What differs for this stage, from base_url to cache_entries, as in {model: small}.
    A stage with another base_url inherits nothing, so a key never goes to another server."""
    verify: Endpoint | None = None
    """Likewise."""
    harm: Endpoint | None = None
    """Likewise."""

    def endpoint_of(self, stage: Literal["decompose", "verify", "harm"]) -> Endpoint:
        own = {"decompose": self.decompose, "verify": self.verify, "harm": self.harm}[stage]
        if own and own.base_url not in (None, self.base_url):
            return own
        shared = Endpoint(**{name: getattr(self, name) for name in Endpoint.model_fields})
        if own is None:
            return shared
        differs = own.model_fields_set - {"base_url"}
        return shared.model_copy(update={name: getattr(own, name) for name in differs})
