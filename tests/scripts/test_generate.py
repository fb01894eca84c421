import json

import pytest
from jsonschema import Draft202012Validator

from scripts.generate import ROOT, generated
from tests.gate_run import run


def fits(schema, value):
    return Draft202012Validator(json.loads(generated()[f"docs/schemas/{schema}.json"])).is_valid(
        value
    )


def test_the_generated_files_are_current():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text() != text]
    assert not stale, "run `make generated`"


@pytest.mark.parametrize(
    ("answer", "valid"),
    [
        ({"text": "T", "id": 7, "sources": ["bare", {"id": 2, "text": "S"}]}, True),
        ({"question": "Q"}, False),
        ({"text": "T", "sources": [7]}, False),
    ],
)
def test_the_answers_schema_takes_what_the_reader_takes(answer, valid):
    assert fits("answer", answer) == valid


def test_what_the_gate_writes_fits_its_schemas():
    result = run("Sound [1]. CRITICAL [1].")
    assert fits("verdict", result.verdict.model_dump(mode="json"))
    assert fits("alert", result.alerts[0].model_dump(mode="json"))
    assert all(fits("reader-event", event.model_dump(mode="json")) for event in result.events)
