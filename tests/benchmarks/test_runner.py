from pathlib import Path

import pytest

from benchmarks.__main__ import find_benchmarks, main
from benchmarks.rows import Row

MEASURES = """
from benchmarks.rows import Row
def measure():
    print("chatter")
    return [Row("speed", "a peer", 3, 2, "s", "at most 1")]
"""


@pytest.mark.parametrize(
    ("theirs", "target", "met"),
    [
        (2, "at least 1.5", True),
        (2, "at most 1.4", False),
        (None, "at least 3", True),
        (2, "", None),
    ],
)
def test_a_target_is_of_the_ratio_or_of_a_lone_figure(theirs, target, met):
    assert Row("what", "beside", 3, theirs, "s", target).met is met


def test_benchmarks_and_their_peers_are_found_without_importing_them(tmp_path):
    (tmp_path / "one.py").write_text(f"import absent\nPEERS = ['absent']\n{MEASURES}")
    (tmp_path / "other.py").write_text("import absent\n")
    assert find_benchmarks(tmp_path) == {"one": ["absent"]}


def test_a_benchmark_that_fails_is_named_and_the_rest_are_printed(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    (tmp_path / "broken.py").write_text("def measure(): raise RuntimeError")
    (tmp_path / "good.py").write_text(MEASURES)
    assert main([], tmp_path) == 1
    table, errors = capfd.readouterr()
    cells = [cell.strip() for cell in table.splitlines()[2].strip("|").split("|")]
    assert cells == ["speed", "a peer", "3", "2", "s", "1.5", "at most 1", "NO"]
    assert "see above: broken" in errors
