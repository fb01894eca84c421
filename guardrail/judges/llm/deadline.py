"""All of one segment's calls, at whatever stage, share one deadline.

The calls keep it themselves, and the segment is not cancelled: a fallback may still have to run.
"""

import time
from contextvars import ContextVar

from guardrail.answer import Preamble
from guardrail.judges.panel import Panel, PanelCase
from guardrail.policy import Judgement
from guardrail.text.outline import Context
from guardrail.text.segmenter import Segment

_began: ContextVar[float] = ContextVar("segment_began")


def segment_began() -> float:
    """Now, for a stage that is called outside any segment."""
    return _began.get(time.monotonic())


class PanelWithDeadline(Panel):
    def open_case(self, preamble: Preamble) -> PanelCase:
        return _CaseWithDeadline(self, preamble)


class _CaseWithDeadline(PanelCase):
    async def judge(self, segment: Segment, context: Context) -> Judgement:
        token = _began.set(time.monotonic())
        try:
            return await super().judge(segment, context)
        finally:
            _began.reset(token)
