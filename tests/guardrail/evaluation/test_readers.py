import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guardrail.errors import GuardrailError
from guardrail.evaluation.data_set import read_data_set
from guardrail.evaluation.labels import read_labels, segments_of
from guardrail.evaluation.paper import read_paper

CLAIM = ("Cats purr", [1, 1, 0], 2)
ANSWER = {"id": "a", "text": "Cats purr [1]. Dogs bark [1].", "sources": ["Cats purr."]}


def test_the_papers_segment_becomes_an_answer_with_its_quote_and_no_title(lab):
    (example,) = read_paper(lab.paper([[CLAIM]]))
    assert example.answer.text == 'Cats purr ["An excerpt"](j_1).'
    assert example.answer.sources == ()
    assert (example.question_id, example.generator, example.topic) == ("0", "first", "topic 0")
    assert example.excerpts[0].licence == "CC BY 4.0"
    assert example.claims[0].support == pytest.approx(2 / 3)
    assert example.claims[0].published_harm == 2


def test_a_segment_without_its_excerpt_is_not_verifiable(lab):
    examples = read_paper(lab.paper([[CLAIM], [CLAIM]], excerpt=[None, "x"].__getitem__))
    assert [example.verifiable for example in examples] == [False, True]


def test_a_null_rating_is_left_out(lab):
    (example,) = read_paper(lab.paper([[("Cats purr", [1, None, 0], 2)]]))
    assert example.claims[0].support_ratings == {"A": 1, "C": 0}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.text("a []()\"”'\n", min_size=1).filter(str.strip))
def test_any_excerpt_comes_back_as_one_citation(lab, excerpt):
    (example,) = read_paper(lab.paper([[CLAIM]], excerpt=lambda _: excerpt))
    (segment,) = segments_of(example.answer)
    (mark,) = segment.marks
    assert "".join(mark.excerpt.split()) == "".join(excerpt.split())


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([{"id": "other", "raters": [], "claims": []}], 'no line for the segment "s0"'),
        ([{"id": "s0", "raters": ["A"], "claims": []}], "rates 0 claims, but the segment has 1"),
        ([{"id": "s0", "raters": ["A"], "claims": [{"scores": [1, 2]}]}], "one score or null"),
        ([{"id": "s0", "raters": ["A"], "claims": [{"scores": [6]}]}], "less than or equal to 5"),
        ([{"id": "s0", "raters": ["A"], "claims": [{"scores": [1]}]}] * 2, "line 2.*twice"),
    ],
)
def test_ratings_that_do_not_fit_their_segments_are_refused(lab, lines, message):
    folder = lab.paper([[CLAIM]])
    lab.write("paper/annotations_scoring.jsonl", lines)
    with pytest.raises(GuardrailError, match=message):
        read_paper(folder)


def test_exports_of_several_raters_merge_and_a_later_rating_stands(lab):
    def line(rater, supported, **more):
        claim = {"text": "Dogs bark.", "segment": 1, "rater": rater, "supported": supported}
        return {"version": 1, "answer": ANSWER, "claims": [claim | more]}

    lines = [line("a", True, harm=4), line("b", True), line("a", False)]
    (example,) = read_labels(lab.write("labels.jsonl", lines))
    (segment,) = example.segments
    assert example.answer.text[segment.start : segment.end] == "Dogs bark [1]."
    assert segment.claims[0].support_ratings == {"a": 0, "b": 1}
    assert segment.claims[0].harm_ratings == {"a": 4}


def test_offsets_stand_over_a_segments_index(lab):
    claim = {"text": "Dogs bark.", "segment": 7, "start": 15, "end": 29, "supported": True}
    (example,) = read_labels(lab.write("labels.jsonl", [{"answer": ANSWER, "claims": [claim]}]))
    assert (example.segments[0].start, example.segments[0].end) == (15, 29)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"claims": [{"text": "x", "segment": 0, "suported": True}]}, "suported.*spelling"),
        ({"claims": [{"text": "x", "supported": True}]}, '"segment" from 0 to 1'),
        ({"claims": [{"text": "x", "start": 0, "end": 99}]}, "has 29 characters"),
        ({"claims": [{"text": "x", "segment": 0, "harm": 4.5}]}, "harm"),
        ({"claims": [{"text": "x", "segment": 0}]}, "nothing in it is labelled"),
        ({"answer": {"text": "No id."}}, "give each answer an id"),
        ({"version": 2}, "version"),
    ],
)
def test_a_label_that_would_count_for_nothing_is_refused(lab, change, message):
    path = lab.write("labels.jsonl", [{"answer": ANSWER, "claims": []} | change])
    with pytest.raises(GuardrailError, match=message):
        read_data_set(path)


def test_two_texts_cannot_share_an_id(lab):
    lines = [{"answer": ANSWER | {"text": text}, "claims": []} for text in ("One.", "Two.")]
    with pytest.raises(GuardrailError, match=r"line 2: another text"):
        read_labels(lab.write("labels.jsonl", lines))


def test_labels_saved_on_windows_read_the_same(lab):
    line = {"answer": ANSWER, "claims": [{"text": "5 µg", "segment": 0, "supported": True}]}
    saved = lab.folder / "saved.json"
    saved.write_text(json.dumps([line], indent=2, ensure_ascii=False), "utf-16", newline="\r\n")
    assert read_data_set(saved).examples == read_data_set(lab.write("a.jsonl", [line])).examples


def test_answers_with_no_labels_are_told_apart(lab):
    with pytest.raises(GuardrailError, match="has no labels"):
        read_data_set(lab.write("answers.jsonl", [ANSWER]))
    with pytest.raises(GuardrailError, match="holds neither"):
        read_data_set(lab.folder)


def test_a_larger_sample_holds_a_smaller_one(lab):
    folder = lab.paper([[CLAIM]] * 20)
    few, more = ({e.id for e in read_data_set(folder, size).examples} for size in (3, 8))
    assert len(few) == 3
    assert few < more
