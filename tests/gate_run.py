"""Drives a gate by hand, and keeps all that comes out of it."""

from datetime import UTC, datetime

from guardrail.answer import Preamble
from guardrail.errors import JudgeError
from guardrail.events import DoneEvent, SegmentEvent
from guardrail.gate import Gate, ToJudge
from guardrail.policy import Judgement
from guardrail.settings import Limits, Policy
from guardrail.verdict import Alert
from tests.scripted_judge import judge_by_words
from tests.segmenter_rules import SOURCE_IDS, in_chunks

PREAMBLE = Preamble(sources=[{"id": source_id} for source_id in SOURCE_IDS], metadata={"a": 1})


class Run:
    def __init__(
        self, script=judge_by_words, published=(), limits=None, preamble=PREAMBLE, **policy
    ):
        self.gate = Gate("a1", preamble, Policy(**policy), Limits(**limits or {}), published)
        self.waiting, self.asked, self.events, self.alerts = [], [], [], []
        self.releases = []  # each segment event, what had been judged, whether the text had ended
        self._script, self._judged, self._ended = script, set(), False

    def call(self, method, *arguments):
        self._ended |= method == "end"
        for output in getattr(self.gate, method)(*arguments):
            if isinstance(output, ToJudge):
                self.waiting.append(output)
                self.asked.append(output)
            elif isinstance(output, Alert):
                self.alerts.append(output)
            else:
                self.events.append(output)
            if isinstance(output, SegmentEvent):
                self.releases.append((output, set(self._judged), self._ended))

    def judge(self, place=0):
        segment = self.waiting.pop(place).segment
        try:
            judgement = self._script(segment)
        except JudgeError as error:
            judgement = Judgement(failure=("judge_failed", str(error)))
        self._judged.add(segment.index)
        self.call("judged", segment.index, judgement)

    def judge_all(self):
        while self.waiting:
            self.judge()

    @property
    def text(self):
        return "".join(event.text for event, _, _ in self.releases)

    @property
    def done(self):
        (done,) = (event for event in self.events if isinstance(event, DoneEvent))
        return done

    @property
    def verdict(self):
        assert self.gate.finished
        return self.gate.verdict(datetime(2026, 1, 1, tzinfo=UTC), {}, {})

    @property
    def codes(self):
        return [reason.code for reason in self.verdict.reasons]


def run(text, sizes=None, schedule=None, aborted=False, **options):
    """A whole answer. With a `schedule`, judgements return at random times, in a random order."""
    result = Run(**options)
    for chunk in in_chunks(text, sizes or [len(text)]):
        result.call("feed", chunk)
        result.gate.draft()  # which must change nothing
        while schedule and result.waiting and schedule.random() < 0.4:
            result.judge(schedule.randrange(len(result.waiting)))
    result.call(*(("abort", "aborted", "the generator failed") if aborted else ("end",)))
    while result.waiting:
        result.judge(schedule.randrange(len(result.waiting)) if schedule else 0)
    return result
