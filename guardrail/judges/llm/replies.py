"""What a model must reply. Anything else is a failure: a reply is never repaired or guessed at."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic import WithJsonSchema as Schema

from guardrail.judges.llm.failures import Failure
from guardrail.settings.llm import Endpoint
from guardrail.verdict import Finding

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)

# The schemas keep to the few keywords that every server's grammar knows.
Text = Annotated[str, StringConstraints(pattern=r"\S"), Schema({"type": "string"})]
Harm = Annotated[int, Field(ge=1, le=5), Schema({"type": "integer", "enum": [1, 2, 3, 4, 5]})]


class Reply(BaseModel):
    model_config = ConfigDict(
        frozen=True, strict=True, json_schema_extra={"additionalProperties": False}
    )


class Claims(Reply):
    claims: list[str]


class Reasoned(Reply):
    id: int
    reason: Text  # before the ruling, so that the model writes it first


class Verified(Reasoned):
    passages: list[int]
    finding: Finding


class Rated(Reasoned):
    harm: Harm


class VerifiedAndRated(Rated, Verified):
    pass


Item = TypeVar("Item", bound=Reasoned)


class Judgements(Reply, Generic[Item]):
    judgements: list[Item]


Shape = TypeVar("Shape", bound=Reply)


@dataclass(frozen=True)
class Expected(Generic[Shape]):
    shape: type[Shape]
    judgements: int = 0

    @property
    def schema(self) -> dict[str, Any]:
        return _schema(self.shape, self.judgements)

    def read(self, content: str, endpoint: Endpoint) -> Shape:
        try:
            reply = self.shape.model_validate(_json_in(content, endpoint))
        except ValidationError as error:
            # The place and the rule only: the value may be clinical text.
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"])) or "the top"
            raise Failure("bad_reply", f"the reply is wrong at {place}: {problem['msg']}") from None
        if isinstance(reply, Judgements):
            ids = [judgement.id for judgement in reply.judgements]
            if len(ids) != self.judgements:
                cause = f"the reply has {len(ids)} judgements for {self.judgements} claims"
                raise Failure("bad_reply", cause)
            if ids != list(range(1, self.judgements + 1)):
                raise Failure("bad_reply", "the reply's ids do not count up from 1, in order")
        return reply


@lru_cache(maxsize=256)
def _schema(shape: type[Reply], judgements: int) -> dict[str, Any]:
    schema = shape.model_json_schema()
    if judgements:
        schema["properties"]["judgements"] |= {"minItems": judgements, "maxItems": judgements}
    return schema


def _json_in(content: str, endpoint: Endpoint) -> object:
    if endpoint.reasoning_ends_with:
        content = content.rpartition(endpoint.reasoning_ends_with)[2]
    if fenced := _FENCED.fullmatch(content.strip()):
        if not endpoint.code_fence:
            raise Failure("bad_reply", "the reply is in a code fence", "set llm.code_fence: true")
        content = fenced[1]
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
        json.dumps(document, ensure_ascii=False).encode()  # half a surrogate pair cannot be stored
    except (ValueError, RecursionError):
        advice = "check llm.response_format and llm.reasoning_ends_with"
        raise Failure("bad_reply", "the reply is not one JSON object", advice) from None
    return document


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Of two findings for one claim, a parser would keep the last."""
    if len(fields := dict(pairs)) != len(pairs):
        raise Failure("bad_reply", "the reply repeats a key")
    return fields
