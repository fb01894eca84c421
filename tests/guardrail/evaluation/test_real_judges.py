"""The commands with the judges that the settings really choose."""

import json
import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[3] / "docs" / "evaluation.md"


@pytest.fixture
def labels(lab, no_plots):
    """The manual's example: a dose ten times the source's."""
    example = re.search(r"```json\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    return lab.write("labels.jsonl", [json.loads(example)])


def test_the_llm_judge_runs_both_ablations_and_is_asked_anew_on_a_repeat(lab, labels, llm_server):
    Path("llm.yaml").write_text(json.dumps(llm_server.settings()))
    lab.run("eval", labels, "--config", "llm.yaml")
    once = len(llm_server.calls_to("verify"))
    lab.run("eval", labels, "--config", "llm.yaml", "--repeats", 2)
    assert len(llm_server.calls_to("verify")) == 2 * once > 0
    assert not llm_server.calls_to("joint")
    assert lab.run("eval", labels, "--config", "llm.yaml", "--ablations")[0] == 0
    assert llm_server.calls_to("joint")
    assert len(lab.results()["tables"]["ablations"]["rows"]) == 3
    assert lab.values()["critical_recall"] == 1


def test_the_local_judge_catches_the_wrong_dose(lab, labels):
    assert lab.run("eval", labels)[0] == 0
    assert lab.values()["critical_recall"] == lab.values()["critical_withheld"] == 1
