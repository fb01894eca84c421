"""The pure parts: writing, reading and numbering events, and fitting values to a message."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Answer, DoneEvent, GuardrailError, SegmentEvent, Verdict
from guardrail.events import Delta, Start
from guardrail.verdict import Alert, Claim, Evidence, SegmentVerdict
from streams.kafka.intake import Unreadable, read_record
from streams.kafka.reading import HoleError, Reading
from streams.kafka.sequence import Sequence, SequenceError
from streams.kafka.truncation import encode_within
from streams.kafka.wire import EventWriter

LIMIT = 20_000
long_text = st.builds(
    str.__mul__, st.sampled_from(["a", "é", "\x00", "🐈"]), st.integers(0, 30_000)
)


@given(st.lists(long_text, max_size=4), long_text)
def test_every_event_fits_a_message_and_the_pieces_join_up_again(sources, text):
    writer = EventWriter("🐈" * 512, LIMIT)
    values = writer.start(Answer(text="A.", sources=sources), 1) + writer.deltas(text)
    assert max(map(len, values)) <= LIMIT
    joined, events = [], list(map(json.loads, values))
    for event in events:
        texts = [source["text"] for source in event.get("sources", [])]
        if event.get("continues"):
            joined[-1] += texts.pop(0)
        joined += texts
    assert (joined, "".join(event.get("text", "") for event in events)) == (sources, text)
    assert [event["seq"] for event in events] == list(range(len(events)))


def test_metadata_that_cannot_fit_is_refused_by_name():
    with pytest.raises(GuardrailError, match=r"metadata.*max_message_bytes"):
        EventWriter("a", LIMIT).start(Answer(text="A.", metadata={"m": "x" * LIMIT}), None)


@given(st.lists(st.integers(0, 3)))
def test_repeats_of_earlier_events_change_nothing(steps_back):
    sequence, sent = Sequence(), [Start(id="a")]
    assert sequence.is_new(sent[0])
    for back in steps_back:
        if not back:
            sent.append(Delta(id="a", seq=len(sent), text=str(len(sent))))
        assert sequence.is_new(sent[max(0, len(sent) - 1 - back)]) == (not back)
    with pytest.raises(SequenceError, match=f"seq {len(sent)} is missing"):
        sequence.is_new(Delta(id="a", seq=len(sent) + 1, text=""))


field = st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["", "a", "1", "x" * 513])


@given(field.filter(lambda id: id is not None), field, field)
def test_the_quick_reading_of_a_delta_agrees_with_its_model(id, seq, text):
    value = json.dumps({"type": "delta", "id": id, "seq": seq, "text": text}).encode()
    try:
        event = Delta.model_validate(json.loads(value))
    except ValueError:
        assert isinstance(read_record(None, value), Unreadable)
    else:
        assert read_record(None, value) == (event.id, event.seq, event.text)


def test_a_value_that_windows_saved_reads_the_same():
    plain = b'{"id": 1, "text": "A."}'
    assert read_record(None, b"\xef\xbb\xbf" + plain + b"\r\n") == read_record(None, plain)


def segment(index, start, text):
    place = {"index": index, "start": start, "end": start + len(text)}
    event = SegmentEvent(id="a", mode="stream", action="pass", text=text, **place)
    return event.model_dump_json().encode()


def test_a_reader_drops_repeats_unknown_events_and_all_after_the_first_done():
    done = DoneEvent(id="a", mode="stream", action="block").model_dump_json().encode()
    values = [segment(0, 0, "ab"), segment(0, 0, "a"), b'{"type": "new"}', None, segment(1, 2, "c")]
    reading = Reading()
    taken = filter(None, map(reading.take, [*values, done, segment(2, 3, "d"), done]))
    assert [getattr(event, "text", "done") for event in taken] == ["ab", "c", "done"]


@pytest.mark.parametrize("following", [segment(2, 2, "c"), segment(1, 1, "bc"), segment(1, 3, "d")])
def test_a_reader_refuses_text_that_does_not_join_on(following):
    reading = Reading()
    reading.take(segment(0, 0, "ab"))
    with pytest.raises(HoleError):
        reading.take(following)


def verdict_with(evidence="e", explanation="x", text="t", released="r", metadata="m"):
    claim = Claim(
        text=text,
        supported=False,
        support=0,
        harm=5,
        finding="not_found",
        evidence=[Evidence(source_id="1", text=evidence)],
        explanation=explanation,
    )
    part = SegmentVerdict(
        index=0, start=0, end=1, text=text, action="block", score=0, claims=[claim]
    )
    return Verdict(
        id="a",
        mode="stream",
        action="block",
        score=0,
        judged_at=datetime.now(UTC),
        guardrail_version="0",
        released_text=released,
        metadata={"m": metadata},
        segments=[part],
    )


@pytest.mark.parametrize(
    ("large", "kept"), [("evidence", ("x", "t")), ("explanation", ("", "t")), ("text", ("", ""))]
)
def test_a_verdict_drops_evidence_then_explanations_then_text(large, kept):
    fitted = Verdict.model_validate_json(encode_within(verdict_with(**{large: "x" * LIMIT}), LIMIT))
    (claim,) = fitted.segments[0].claims
    assert (fitted.truncated, fitted.released_text, claim.evidence) == (True, "r", ())
    assert (claim.explanation, claim.text) == kept


@given(st.tuples(*[long_text] * 5))
def test_any_verdict_or_alert_fits_and_still_opens(texts):
    verdict = verdict_with(*texts)
    claim = verdict.segments[0].claims[0]
    shared = claim.model_dump(include={"harm", "finding", "evidence", "explanation"})
    own = {"key": "k", "id": "a", "segment": 0, "mode": "stream", "released": False}
    alert = Alert(question=texts[3], claim=claim.text, metadata=verdict.metadata, **shared, **own)
    for value in (verdict, alert):
        encoded = encode_within(value, LIMIT)
        assert len(encoded) <= LIMIT
        opened = type(value).model_validate_json(encoded)
        assert opened.truncated or opened == value
