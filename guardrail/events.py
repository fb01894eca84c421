"""The events of a streamed answer: those that come in, and those that go to the reader.

The reader's events are safe to forward as they are: they never hold withheld text.
"""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from guardrail.answer import Id, Preamble, Sources, Value
from guardrail.verdict import Action, Mode, SegmentAction, Share

Seq = Annotated[int, Field(ge=0)]


class Start(Preamble):
    type: Literal["start"] = "start"
    id: Id
    seq: Literal[0] = 0
    deadline: AwareDatetime | None = None


class MoreSources(Value):
    type: Literal["sources"] = "sources"
    id: Id
    seq: Seq
    sources: Sources
    continues: bool = Field(
        False, description="The first source's text goes on from the last source so far."
    )


class Delta(Value):
    type: Literal["delta"] = "delta"
    id: Id
    seq: Seq
    text: str


class End(Value):
    type: Literal["end"] = "end"
    id: Id
    seq: Seq
    aborted: bool = False
    partial: bool = Field(
        False, description="The generator was stopped after a block; the verdict is partial."
    )
    deadline: AwareDatetime | None = None


InputEvent = Start | MoreSources | Delta | End


class SegmentEvent(Value):
    """Text for the reader. `start` and `end` count code points of the generated answer."""

    type: Literal["segment"] = "segment"
    id: str
    mode: Mode
    index: int
    start: int
    end: int
    action: SegmentAction
    text: str


class DoneEvent(Value):
    """The last event of every answer."""

    type: Literal["done"] = "done"
    id: str
    mode: Mode
    action: Action
    score: Share | None = None
    codes: tuple[str, ...] = ()
    message: str = ""


ReaderEvent = SegmentEvent | DoneEvent
