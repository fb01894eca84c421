import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.answer import Preamble
from guardrail.events import DoneEvent, SegmentEvent
from guardrail.policy import Judgement
from guardrail.verdict import Citation, Claim
from tests.gate_run import Run, run
from tests.scripted_judge import judge_by_words

NOTICE = "[Removed: this could not be verified.]"
SOUND = "Sound [1]. "


def claim(harm, supported):
    finding = "supported" if supported else "not_found"
    return Claim(text="c", supported=supported, support=supported, harm=harm, finding=finding)


def all_is_well(segment):
    return Judgement(claims=(claim(3, True),))


@pytest.mark.parametrize(
    ("supported", "score"),
    [((0, 1, 1), 0.2365), ((1, 1, 0), 0.9846), ((1, 1, 1), 1), ((0, 0, 0), 0)],
)
def test_the_score_weighs_claims_by_harm(supported, score):
    claims = tuple(map(claim, (5, 3, 1), map(bool, supported)))
    assert run("Text.", script=lambda _: Judgement(claims)).verdict.score == score


def test_an_answer_with_no_claims_scores_one():
    verdict = run("Hello.", script=lambda _: Judgement()).verdict
    assert (verdict.action, verdict.score) == ("pass", 1)


def test_the_score_pools_claims_and_is_no_mean_of_segments():
    verdict = run(f"{SOUND}TRIVIAL [1].").verdict
    assert [segment.score for segment in verdict.segments] == [1, 0]
    assert verdict.score == round(1 - 1 / (1 + 3**2.426), 4)


@pytest.mark.parametrize(
    ("text", "action", "codes"),
    [
        (SOUND, "pass", []),
        (f"{SOUND}TRIVIAL [1].", "pass", []),
        ("TRIVIAL [1].", "flag", ["low_score"]),
        ("DOUBTFUL [1].", "block", ["low_score"]),
        (f"{SOUND * 2}DOUBTFUL [1].", "flag", ["low_score"]),
        (f"{SOUND * 20}RISKY [1].", "flag", ["high_risk_claim"]),
        (f"{SOUND * 20}CRITICAL [1].", "block", ["critical_claim"]),
        (f"{SOUND}FAILS [1].", "block", ["judge_failed"]),
        (" \n", "block", ["incomplete"]),
    ],
)
def test_the_default_policy(text, action, codes):
    result = run(text)
    assert (result.verdict.action, result.codes) == (action, codes)
    assert (result.done.action, list(result.done.codes)) == (action, codes)
    assert bool(result.done.message) == (action == "block")


@pytest.mark.parametrize(
    ("harm", "action"), [(3.49, "pass"), (3.5, "flag"), (4.49, "flag"), (4.5, "block")]
)
def test_a_harm_threshold_is_met_at_its_value(harm, action):
    claims = (claim(harm, False), *[claim(5, True)] * 9)
    assert run("Text.", script=lambda _: Judgement(claims)).verdict.action == action


def test_a_critical_claim_blocks_before_the_answer_ends():
    result = Run()
    result.call("feed", f"{SOUND}CRITICAL [1]. And")
    result.judge_all()
    assert (result.text, result.done.action) == (SOUND, "block")
    assert not result.gate.finished


def test_a_low_score_waits_for_later_claims():
    result = Run()
    result.call("feed", "DOUBTFUL [1]. ")
    result.judge_all()
    assert result.events == []
    result.call("feed", SOUND)
    result.judge_all()
    assert result.text == f"DOUBTFUL [1]. {SOUND}"


def test_the_first_half_of_a_sentence_waits_for_the_second():
    assert run(f"{SOUND}Give 10 mg/kg [1] to CRITICAL only.").text == SOUND


def test_hold_releases_nothing_of_a_blocked_answer():
    assert run(f"{SOUND}CRITICAL [1].", mode="hold").text == ""


def test_shadow_releases_before_judging_and_the_verdict_tells_the_truth():
    result = Run(mode="shadow")
    result.call("feed", "CRITICAL [1]. More")
    assert result.text == "CRITICAL [1]. "
    result.call("end")
    assert result.done == DoneEvent(id="a1", mode="shadow", action="pass")
    result.judge_all()
    assert result.verdict.action == "block"
    assert [alert.released for alert in result.alerts] == [True]


@pytest.mark.parametrize("mode", ["stream", "hold"])
def test_one_notice_replaces_the_rest_of_a_paragraph(mode):
    text = f"{SOUND}CRITICAL [1]. So double it [1].\n\nNext [1]."
    result = run(text, mode=mode, on_critical="redact")
    assert result.text == f"{SOUND}{NOTICE} \n\nNext [1]."
    assert result.verdict.action == "flag"
    assert result.verdict.score < 0.5  # the score has the redacted claim; the thresholds do not


def test_a_list_item_is_redacted_alone():
    result = run("- Sound [1]\n- CRITICAL [1]\n- Fine [1]\n", on_critical="redact")
    assert result.text == f"- Sound [1]\n{NOTICE}\n- Fine [1]\n"


@pytest.mark.parametrize("rest", ["", "# Dose\n\n", "---\n\n"])
def test_an_answer_that_is_all_redacted_is_blocked(rest):
    result = run(f"{rest}CRITICAL [1]. More [1].", on_critical="redact")
    assert result.done.action == "block"
    assert NOTICE not in result.text


def test_on_critical_flag_releases_the_claim_and_says_so():
    result = run(f"{SOUND * 9}CRITICAL [1].", on_critical="flag")
    assert result.events[-2].action == result.done.action == "flag"
    assert [alert.released for alert in result.alerts] == [True]


def test_on_critical_flag_is_still_subject_to_a_low_score():
    result = run(f"{SOUND}CRITICAL [1].", on_critical="flag")
    assert (result.text, result.done.action) == (SOUND, "block")


def test_every_critical_claim_alerts_with_a_key_that_repeats():
    text = "CRITICAL one [1]. CRITICAL two [1]."
    first, second = run(text).alerts
    assert first.key != second.key
    assert (first.released, first.metadata) == (False, {"a": 1})
    assert run(text, [3]).alerts == [first, second]


def test_on_judge_error_flag_releases_the_text_with_no_score():
    result = run(f"{SOUND}FAILS [1].", on_judge_error="flag")
    assert result.text == f"{SOUND}FAILS [1]."
    assert (result.done.action, result.done.score, result.verdict.score) == ("flag", None, None)


def test_skipped_text_leaves_with_no_score():
    result = run("Uncited.", script=lambda _: Judgement(skipped=True))
    assert (result.text, result.verdict.score) == ("Uncited.", None)


def test_a_citation_that_leads_nowhere_flags():
    judgement = Judgement(citations=(Citation(source_id="9", match="missing", problem="no 9"),))
    result = run("Text [9].", script=lambda _: judgement)
    assert (result.done.action, result.codes) == ("flag", ["missing_citation"])


def test_claims_with_nothing_to_check_them_by_block_however_minor():
    judgement = Judgement((claim(1, False),), no_sources="no source has text")
    result = run("Text.", script=lambda _: judgement)
    assert (result.done.action, result.codes[0]) == ("block", "no_sources")


def test_an_aborted_answer_keeps_its_whole_sentences_and_has_no_score():
    result = run(f"{SOUND}Give 0.", aborted=True)
    assert (result.text, result.codes, result.verdict.score) == (SOUND, ["aborted"], None)


@pytest.mark.parametrize("mode", ["stream", "shadow"])
@pytest.mark.parametrize("limit", ["text", "source", "question"])
def test_input_past_a_limit_is_refused_unjudged_and_the_limit_is_named(limit, mode):
    preamble = Preamble(question="q" * 30, sources=["s" * 30])
    result = Run(limits={f"{limit}_characters": 29}, preamble=preamble, mode=mode)
    for chunk in ("", SOUND * 3, SOUND):
        result.call("feed", chunk)
    assert (result.waiting, result.codes, result.verdict.score) == ([], ["too_large"], None)
    assert f"limits.{limit}_characters" in result.verdict.reasons[0].message
    assert result.text == (SOUND * 4 if mode == "shadow" else "")


def test_text_of_exactly_the_limit_is_judged_and_one_more_character_voids_the_score():
    result = Run(limits={"text_characters": len(SOUND)})
    result.call("feed", SOUND)
    result.judge_all()
    result.call("feed", "x")
    assert (result.text, result.codes, result.verdict.score) == (SOUND, ["too_large"], None)


def test_an_unknown_action_is_read_as_a_block():
    assert DoneEvent(id="a", mode="stream", action="escalate").action == "block"


REPLAYED = f"{SOUND}Give CRITICAL [1] to cats [1]. More [1].\n\n{SOUND * 9}End."


@given(st.sampled_from(["stream", "hold"]), st.sampled_from(["block", "redact", "flag"]), st.data())
def test_a_replay_goes_on_where_the_published_events_stop(mode, on_critical, data):
    first = run(REPLAYED, mode=mode, on_critical=on_critical)
    count = data.draw(st.integers(0, len(first.events)))
    published = [event for event in first.events[:count] for _ in range(2)]
    again = run(REPLAYED, published=published, mode=mode, on_critical=on_critical)
    assert again.events == first.events[count:]
    assert again.verdict == first.verdict


def test_a_replay_goes_on_from_a_character_inside_a_segment():
    earlier = SegmentEvent(
        id="a1", mode="stream", index=0, start=0, end=3, action="pass", text="Sou"
    )
    result = run(SOUND * 2, published=[earlier])
    assert [(event.index, event.start) for event in result.events[:-1]] == [(1, 3), (2, 11)]
    assert result.verdict.released_text == "Sou" + result.text == SOUND * 2


def test_a_judge_that_turns_strict_on_replay_blocks_and_alerts_on_what_was_shown():
    published = run(REPLAYED, script=all_is_well).events[:3]
    result = run(REPLAYED, published=published)
    assert result.events == [result.done]
    assert result.verdict.released_text == "".join(event.text for event in published)
    assert [alert.released for alert in result.alerts] == [True]


@pytest.mark.parametrize(
    ("first", "second"), [(judge_by_words, all_is_well), (all_is_well, judge_by_words)]
)
def test_a_published_done_stands_whatever_the_judge_says_on_replay(first, second):
    told = run(REPLAYED, script=first)
    again = run(REPLAYED, script=second, published=told.events)
    assert again.events == []
    assert (again.verdict.action, again.verdict.released_text) == (told.done.action, told.text)
    assert set(told.done.codes) <= set(again.codes)


def test_a_redaction_begun_before_a_replay_is_finished_by_a_milder_judge():
    first = run(REPLAYED, on_critical="redact")
    again = run(REPLAYED, script=all_is_well, published=first.events[:2], on_critical="redact")
    assert again.verdict.released_text == first.text
    assert again.done.action == "flag"
