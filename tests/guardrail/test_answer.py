from functools import reduce

import pytest
from pydantic import ValidationError

from guardrail import Answer, Source
from guardrail.answer import pool
from guardrail.errors import explain


def problem_with(fields):
    with pytest.raises(ValidationError) as caught:
        Answer.model_validate(fields)
    return explain(caught.value)


def test_the_papers_names_nulls_and_numeric_ids_are_read():
    fields = {"id": 7, "user_question": "Q", "synthesis_content": "T", "sources": None}
    assert Answer.model_validate(fields) == Answer(id="7", question="Q", text="T")


@pytest.mark.parametrize("name", ["text", "content", "page_content", "pageContent"])
def test_a_sources_text_goes_by_several_names(name):
    assert Answer(text="T", sources=[{name: "S", "url": None}]).sources == (Source(text="S"),)


def test_sources_are_numbered_by_place_and_pooled_by_id():
    sources = ["bare", {"id": "a", "text": "x"}, {"id": "a", "text": "y"}, {"text": "last"}]
    pooled = pool(Answer(text="T", sources=sources).sources)
    assert {id: s.text for id, s in pooled.items()} == {"1": "bare", "a": "x\n\ny", "4": "last"}


def test_ignored_fields_are_noted_and_survive_json():
    answer = Answer.model_validate({"text": "T", "context": [], "sources": [{"body": "S"}]})
    assert answer.ignored_fields == ("context", "sources[].body")
    assert Answer.model_validate_json(answer.model_dump_json()) == answer


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"answer": "secret"}, '"text" is missing (found "answer"'),
        ({"text": " \n"}, '"text": is empty'),
        ({"text": ["secret"]}, '"text": Input should be a valid string'),
        ({"text": "T", "sources": "secret"}, '"sources": must be a list'),
        ({"text": "T", "type": "delta"}, 'no "type"'),
        ({"text": "T", "id": True}, '"id"'),
        ({"text": "T", "metadata": {"a": float("nan")}}, '"metadata'),
        ("secret", "must be an object"),
    ],
)
def test_a_bad_answer_is_explained_without_its_values(fields, cause):
    assert cause in problem_with(fields)
    assert "secret" not in problem_with(fields)


def test_ignored_fields_is_not_among_the_names_that_an_error_finds():
    assert "ignored_fields" not in problem_with({"answer": "T"})


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "\ud83d"},
        {"question": "\ud83d"},
        {"sources": ["\ud83d"]},
        {"metadata": {"a": [{"\ud83d": 1}]}},
    ],
)
def test_what_could_not_be_stored_is_refused(fields):
    assert "surrogate" in problem_with({"text": "T"} | fields)


def test_metadata_too_deep_for_its_verdict_to_be_read_back_is_refused():
    nested = reduce(lambda inner, _: [inner], range(220), [])
    assert "nested more than 32" in problem_with({"text": "T", "metadata": {"a": nested}})
