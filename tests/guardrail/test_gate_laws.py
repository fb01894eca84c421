"""The eight laws at the top of guardrail/gate.py, on random answers, policies and schedules."""

import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.events import DoneEvent, SegmentEvent
from guardrail.verdict import Verdict
from tests.gate_run import Run, run
from tests.segmenter_rules import PIECES, in_chunks, segments_of

CLAIMS = ["Sound", "Sound", "Sound", "Sound", "TRIVIAL", "DOUBTFUL", "RISKY", "CRITICAL"]
ENDINGS = [
    " [1]. ",
    ' ["so"](1). ',
    " [1] ",
    " [1], ",
    ".\n\n",
    " [1].\n\n",
    ".\n- ",
    "\n# ",
    "\n| ",
]


def answers(words):
    part = st.tuples(st.sampled_from(words), st.sampled_from(ENDINGS)).map("".join)
    noise = st.sampled_from(PIECES)
    return st.lists(st.one_of(part, part, part, noise), max_size=12).map("".join)


texts = answers([*CLAIMS, *CLAIMS, "FAILS"])
judged_texts = answers(CLAIMS)
sizes = st.lists(st.integers(1, 25), min_size=1, max_size=4)
schedules = st.randoms(use_true_random=True)
gating_modes = st.sampled_from(["stream", "hold"])
modes = st.sampled_from(["stream", "hold", "shadow"])
policies = st.fixed_dictionaries(
    {
        "on_critical": st.sampled_from(["block", "redact", "flag"]),
        "on_judge_error": st.sampled_from(["block", "flag"]),
        "block_below": st.sampled_from([0, 0.5, 0.5, 0.9]),
    }
)


@given(texts, sizes, schedules, modes, policies, st.booleans())
def test_law_1_segments_tile_the_answer(text, sizes, schedule, mode, policy, aborted):
    segments = run(text, sizes, schedule, aborted, mode=mode, **policy).verdict.segments
    assert "".join(segment.text for segment in segments) == text
    assert all(text[segment.start : segment.end] == segment.text for segment in segments)


@given(texts, sizes, schedules, modes, policies, st.booleans())
def test_law_2_chunking_and_timing_change_nothing(text, sizes, schedule, mode, policy, aborted):
    at_once = run(text, aborted=aborted, mode=mode, **policy)
    shuffled = run(text, sizes, schedule, aborted, mode=mode, **policy)
    assert shuffled.asked == at_once.asked
    assert shuffled.events == at_once.events
    assert shuffled.alerts == at_once.alerts
    assert shuffled.verdict == at_once.verdict


@given(texts, policies, st.booleans())
def test_law_2_the_mode_changes_no_finding(text, policy, aborted):
    stream, hold, shadow = (
        run(text, aborted=aborted, mode=mode, **policy).verdict.model_dump(
            include={"action", "score", "reasons", "segments"}
        )
        for mode in ("stream", "hold", "shadow")
    )
    assert stream == hold == shadow


@given(texts, sizes, schedules, gating_modes, policies)
def test_law_3_text_leaves_in_order_and_only_once_judged(text, sizes, schedule, mode, policy):
    result = run(text, sizes, schedule, mode=mode, **policy)
    position = 0
    for index, (event, judged, ended) in enumerate(result.releases):
        assert (event.index, event.start) == (index, position)
        position = event.end
        assert set(range(index + 1)) <= judged
        if mode == "hold":
            assert ended
            assert len(judged) == len(result.verdict.segments)
        if event.action != "redact":
            assert event.text == text[event.start : event.end]
        assert "FAILS" not in event.text or policy["on_judge_error"] == "flag"
        assert "CRITICAL" not in event.text or policy["on_critical"] == "flag"
    assert result.verdict.released_text == result.text
    assert position == len(text) or result.done.action == "block"


@given(texts, sizes, schedules, policies, st.booleans())
def test_law_3_shadow_passes_everything(text, sizes, schedule, policy, aborted):
    result = run(text, sizes, schedule, aborted, mode="shadow", **policy)
    assert result.text == text
    assert {event.action for event in result.events} == {"pass"}


@given(texts, sizes, schedules, gating_modes, policies, st.booleans())
def test_law_4_a_sentence_leaves_whole_or_not_at_all(text, sizes, schedule, mode, policy, aborted):
    result = run(text, sizes, schedule, aborted, mode=mode, **policy)
    segments, released = segments_of(text), result.events[:-1]
    assert not released or segments[len(released) - 1].ends_sentence
    for (first, second), segment in zip(pairwise(released), segments, strict=False):
        if not segment.ends_sentence:
            assert (first.action == "redact") == (second.action == "redact")


@given(texts, sizes, schedules, policies)
def test_law_4_the_tail_of_an_aborted_answer_never_leaves(text, sizes, schedule, policy):
    result = run(f"{text} give TAIL 0.", sizes, schedule, aborted=True, **policy)
    assert "TAIL" not in result.text
    assert result.done.action == "block"


@given(judged_texts, gating_modes)
def test_law_4_a_redaction_runs_to_the_end_of_its_paragraph(text, mode):
    result = run(text, mode=mode, on_critical="redact", block_below=0)
    actions = [segment.action for segment in result.verdict.segments]
    for (before, after), segment in zip(pairwise(actions), segments_of(text)[1:], strict=True):
        assert before != "redact" or after == "redact" or segment.opens_block
    if "redact" in actions:
        assert result.done.action == "block" or "[Removed" in result.text
        assert result.done.action == "block" or "pass" in actions or "flag" in actions
        assert result.done.action != "pass"


@given(judged_texts, sizes, schedules, st.sampled_from(["block", "flag"]))
def test_law_5_the_longest_prefix_that_would_pass_alone_leaves(text, sizes, schedule, on_critical):
    result = run(text, sizes, schedule, on_critical=on_critical)
    # The policy, written again from its description and not from the gate's running sums.
    longest, claims = 0, []
    for segment, judged in zip(segments_of(text), result.verdict.segments, strict=True):
        claims += judged.claims
        wrong = [claim.harm for claim in claims if not claim.supported]
        total = sum(claim.harm**2.426 for claim in claims)
        score = round(1 - sum(harm**2.426 for harm in wrong) / total, 4) if total else 1
        critical = on_critical == "block" and 5 in wrong
        if segment.ends_sentence and not critical and not (score < 0.5 and max(wrong) >= 2.5):
            longest = segment.end
    assert result.text == text[:longest]
    assert (result.done.action == "block") == (longest < len(text) or not text.strip())


@given(texts, sizes, schedules, gating_modes, policies)
def test_law_6_judging_goes_on_after_a_block_and_nothing_leaves(
    text, sizes, schedule, mode, policy
):
    result = run(text, sizes, schedule, mode=mode, **policy)
    assert result.events[-1] is result.done
    for segment in result.verdict.segments:
        assert segment.claims or "FAILS" in segment.text or not segment.text.strip()
        assert segment.action != "block" or segment.index >= len(result.releases)


steps = st.lists(
    st.one_of(
        st.tuples(st.just("feed"), texts),
        st.tuples(st.just("judge"), st.integers(0, 9)),
        st.tuples(st.sampled_from(["abort", "abandon", "give_up"]), st.just("incomplete")),
        st.tuples(st.sampled_from(["end", "cut_short"])),
    ),
    max_size=10,
)


@given(steps, modes, policies, st.sampled_from([40, 100_000]))
def test_law_7_any_calls_end_in_exactly_one_done(steps, mode, policy, limit):
    result = Run(limits={"text_characters": limit}, mode=mode, **policy)
    for name, *arguments in steps:
        if name == "judge":
            if result.waiting:
                result.judge(arguments[0] % len(result.waiting))
        elif name == "feed":
            result.call(name, *arguments)
        else:
            result.call(name, *([*arguments, "why"] if arguments else []))
    result.call("end")
    result.judge_all()
    assert [type(event) for event in result.events] == [SegmentEvent] * len(result.releases) + [
        DoneEvent
    ]
    assert Verdict.model_validate_json(result.verdict.model_dump_json()) == result.verdict
    assert mode == "shadow" or result.verdict.action == result.done.action


def work_for(text, size, **policy):
    """Lines of Python that are run. No clock is read."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    published = run(text, **policy).events[:-1] if policy else ()
    result, earlier = Run(published=published, **policy), sys.gettrace()
    sys.settrace(trace)
    try:
        for chunk in in_chunks(text, [size]):
            result.call("feed", chunk)
            result.judge_all()
        result.call("end")
        result.judge_all()
    finally:
        sys.settrace(earlier)
    return count


@pytest.mark.parametrize(
    "unit",
    [
        *("Sound [1]. ", "word ", "on [1] ", "DOUBTFUL [1]. ", "[1]", "[", '["', '["a] ', "[1]("),
        *(" ", "\n", "- a\n", "| a |\n", "# a\n", "**a**\n", "#", "[a b c "),
    ],
)
def test_law_8_work_is_linear_in_the_text(unit):
    short, long = (work_for("Start " + unit * repeats, size=1) for repeats in (40, 320))
    assert long < 8 * 1.25 * short


def test_law_8_holds_on_a_replay():
    unit = "Sound [1]. CRITICAL [1].\n\n"
    short, long = (work_for(unit * repeats, 50, on_critical="redact") for repeats in (40, 320))
    assert long < 8 * 1.25 * short


def test_law_8_a_long_answer_hands_the_judge_no_more_context_than_a_short_one():
    def largest_context(size):
        text = f"# {'h ' * size}\n{'a ' * size}:\n| {'c |' * size}\n| d |\n" + "on [1] " * size
        result = Run()
        result.call("feed", text)
        return max(len(repr(work.context)) for work in result.waiting)

    assert largest_context(1600) < 1.05 * largest_context(1000)
