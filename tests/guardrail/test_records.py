import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Answer, DoneEvent
from guardrail.records import read_answers, read_records

A = {"id": "a", "text": "Give 5 µg – “once” [1].\nThen stop.", "sources": ["S"]}
B = {"id": "b", "text": "B"}
LINE_A, LINE_B = (json.dumps(answer, ensure_ascii=False) for answer in (A, B))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, text, encoding="utf-8"):
        if name == "-":
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode(encoding))))
        else:
            Path(name).write_bytes(text.encode(encoding))
        problems = []
        return [record.value for record in read_answers([Path(name)], problems.append)], problems

    return read


@pytest.mark.parametrize("name", ["a.json", "a.JSONL", "a.txt", "-"])
@pytest.mark.parametrize(
    "text",
    [
        f"{LINE_A}\n{LINE_B}\n",
        f"\n{LINE_A}  \r\n\r\n{LINE_B}",
        f"{LINE_A}\r{LINE_B}\r",
        json.dumps([A, B]),
        json.dumps([A, B], indent=2),
        f"{json.dumps(A, indent=2)}\n{json.dumps(B, indent=2)}",
    ],
)
def test_every_layout_of_json_gives_the_same_answers(read, name, text):
    assert read(name, text) == ([Answer(**A), Answer(**B)], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_the_encodings_of_windows_are_read(read, encoding):
    assert read("a.jsonl", LINE_A, encoding) == ([Answer(**A)], [])


def test_each_bad_line_is_named_and_the_rest_are_read(read):
    lines = ["hello", LINE_A, '{"text": "cut', "{", '{"answer": "x"}', '{"text": ""}', "7", LINE_B]
    answers, problems = read("a.jsonl", "\n".join(lines))
    assert [answer.id for answer in answers] == ["a", "b"]
    places = [problem.partition(":")[0] for problem in problems]
    assert places == [f"a.jsonl line {number}" for number in (1, 3, 4, 5, 6, 7)]


def test_a_broken_document_is_one_problem_with_its_line(read):
    answers, (problem,) = read("a.json", '{\n  "id": "a"\n  "text": "T"\n}')
    assert answers == []
    assert problem.startswith("a.json line 3: not valid JSON")


def test_a_bad_item_of_a_list_is_named(read):
    answers, (problem,) = read("a.json", json.dumps([{}, B]))
    assert answers == [Answer(**B)]
    assert problem.startswith("a.json item 1:")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", " \n", "is empty"),
        ("a.json", "[]", "is an empty list"),
        ("a.md", "a\0b\0", "save it as UTF-8"),
        ("a.md", "---\nid: a\nid: b\n---\nT", 'line 3: "id" is already set on line 2'),
        ("a.csv", "id,text\na,T\n", "must be .json, .jsonl, .md or .txt"),
    ],
)
def test_a_file_that_gives_no_answer_says_why(read, name, text, cause):
    answers, (problem,) = read(name, text)
    assert answers == []
    assert cause in problem


@pytest.mark.parametrize("name", ["a.md", "-"])
def test_markdown_is_one_answer_with_its_fields_in_front_matter(read, name):
    text = "---\r\nid: 010\r\nquestion: Q\r\nsources:\r\n- S\r\n---\r\n\r\n# Dose\r\n[1] T\r\n"
    expected = Answer(id="010", question="Q", sources=["S"], text="# Dose\n[1] T\n")
    assert read(name, text) == ([expected], [])


@pytest.mark.parametrize("text", ["[1] says so.", "---\nGive it.\n---\nT", "---\nDose: 5\n---\nT"])
def test_markdown_that_only_looks_like_something_else_loses_no_text(read, text):
    assert read("-", text) == ([Answer(text=text)], [])


def test_other_records_are_read_and_a_missing_file_does_not_stop_the_next(tmp_path):
    done, problems = DoneEvent(id="a", mode="hold", action="pass"), []
    (path := tmp_path / "events").write_text(done.model_dump_json())
    records = read_records([tmp_path / "absent", path], DoneEvent, problems.append)
    assert [record.value for record in records] == [done]
    assert "absent: cannot be read" in problems[0]


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=3))
def test_any_text_survives_json_lines(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    lines = (json.dumps({"text": text}, ensure_ascii=False) for text in texts)
    path.write_bytes("\n".join(lines).encode())
    assert [record.value.text for record in read_answers([path], pytest.fail)] == texts
