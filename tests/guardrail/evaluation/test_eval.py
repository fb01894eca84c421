import asyncio
import json
import shutil
from pathlib import Path

import pytest

import guardrail
from guardrail.evaluation.journal import fingerprint, judge_files
from guardrail.settings import Settings

YES, NO = [1, 1, 1], [0, 0, 0]


def agreed(harm, supported):
    text = f"The {'fine' if supported else 'wrong'} thing is grade {harm}"
    return text, YES if supported else NO, harm


# Twelve segments of six questions, on which judge and experts agree.
AGREED = [[agreed(1 + n % 5, n % 3 > 0), agreed(1 + (n + 2) % 5, True)] for n in range(12)]
MISSED = [("The fine thing is grade 5", NO, 5)]
REJECTED = [("The wrong thing is grade 5", [1, 1, 0], 5)]

pytestmark = pytest.mark.usefixtures("word_judge")
quick = pytest.mark.usefixtures("no_plots")


def test_a_judge_that_agrees_with_the_experts_gets_full_marks_and_a_page(lab):
    code, printed = lab.run("eval", lab.paper(AGREED))
    values, results = lab.values(), lab.results()
    assert code == 0
    for key in ("support_probability", "support_decision", "harm", "score_claims", "score_text"):
        assert values[key] == 1
        assert results["figures"][key]["label"] in printed
    assert (values["critical_withheld"], values["sound_withheld"]) == (1, 0)
    assert results["figures"]["harm"]["interval"] == [1, 1]
    assert [row["generator"] for row in results["tables"]["generator"]["rows"]] == [
        "first",
        "second",
    ]
    assert len(results["tables"]["topic"]["rows"]) == 6
    for row in results["tables"]["generator_scores"]["rows"]:
        assert 0 < row["mean_expert_score"] == row["mean_score"] < 1
    assert Path("evaluation/eval.html").read_text().count("data:image/png;base64,iVBOR") == 4


@quick
def test_each_kind_of_error_is_counted_against_its_own_base(lab):
    caught, sound = [agreed(5, False)], [agreed(3, True)]
    lab.run("eval", lab.paper([caught, caught, caught, MISSED, REJECTED, REJECTED, sound]))
    values = lab.values()
    assert (values["critical_recall"], values["critical_precision"]) == (0.75, 0.6)
    assert (values["critical_withheld"], values["sound_withheld"]) == (0.75, 0.6667)
    assert (values["unsupported_accepted"], values["supported_rejected"]) == (0.25, 0.6667)
    assert values["unanimous_withheld"] == 0
    assert values["raters_support_unanimous"] == round(5 / 7, 4)


@quick
def test_a_segment_without_its_excerpt_counts_for_harm_alone(lab):
    lab.run("eval", lab.paper(AGREED, excerpt=lambda place: "x" if place < 9 else None))
    counts = {key: figure["n"] for key, figure in lab.results()["figures"].items()}
    assert (counts["harm"], counts["support_decision"], counts["score_text"]) == (24, 18, 9)


@quick
def test_an_interrupted_run_resumes_with_the_same_results(lab, word_judge):
    folder = lab.paper(AGREED)
    lab.run("eval", folder)
    whole, journal = lab.results(), Path("evaluation/judgements.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:10]) + lines[10][:50])
    word_judge.verified.clear()
    assert "14 judged, 10 kept" in lab.run("eval", folder)[1]
    assert len(word_judge.verified) == 14
    assert lab.results() == whole
    assert "0 judged, 24 kept" in lab.run("eval", folder)[1]


@quick
def test_a_new_threshold_is_applied_at_no_cost_but_a_new_judge_starts_over(lab, monkeypatch):
    folder = lab.paper([[agreed(4, False), agreed(5, True)], [("Fine and grade 2", YES, 2)]])
    lab.run("eval", folder)
    monkeypatch.setenv("GUARDRAIL_POLICY__BLOCK_BELOW", "0.9")
    assert "0 judged" in lab.run("eval", folder)[1]
    assert lab.results()["about"]["policy"]["block_below"] == 0.9
    monkeypatch.setenv("GUARDRAIL_LOCAL__SUPPORTED_FROM", "0.95")
    assert "4 judged, 0 kept" in lab.run("eval", folder)[1]
    assert lab.values()["sound_withheld"] == 1


def test_the_fingerprint_follows_named_files_and_the_judges_code_but_not_keys(
    tmp_path, monkeypatch
):
    prompt = tmp_path / "prompts" / "verify.md"
    prompt.parent.mkdir()
    settings = Settings(judge={"kind": "llm"}, llm={"prompts": prompt.parent, "api_key": "one"})
    (tmp_path / "judges").mkdir()
    monkeypatch.setattr(guardrail, "__file__", str(tmp_path / "__init__.py"))
    seen = {fingerprint(settings, judge_files())}
    for file in (prompt, tmp_path / "judges" / "weights"):
        for content in ("old", "new"):
            file.write_text(content)
            seen.add(fingerprint(settings, judge_files()))
    assert len(seen) == 5
    rekeyed = Settings(
        judge={"kind": "llm"}, llm={"prompts": prompt.parent, "api_key": "two", "call_seconds": 99}
    )
    assert fingerprint(rekeyed, judge_files()) == fingerprint(settings, judge_files())


@quick
def test_an_outage_is_left_out_of_the_figures_and_tried_again(lab, word_judge):
    folder = lab.paper([MISSED, MISSED, [agreed(5, False)], MISSED])
    word_judge.failing = {"Question 0?"}
    code, printed = lab.run("eval", folder)
    assert code == 1
    assert "4 not judged (the scripted judge is down)" in printed
    assert lab.results()["figures"]["critical_withheld"]["n"] == 2
    word_judge.failing = set()
    assert lab.run("eval", folder)[0] == 0
    assert lab.values()["critical_withheld"] == 0.25


def test_a_judge_that_is_down_stops_the_run_early(lab, word_judge):
    word_judge.failing = {f"Question {n}?" for n in range(50)}
    code, printed = lab.run("eval", lab.paper([MISSED] * 100))
    assert code == 2
    assert "the scripted judge is down" in printed
    assert len(word_judge.verified) < 30


@quick
def test_each_question_is_judged_with_its_folds_settings_in_the_papers_set_up(lab, word_judge):
    folds = [
        {"questions": [0, 2, 4], "settings": {"local": {"supported_from": 0.3}}},
        {"questions": ["1", "3", "5"], "settings": {"local": {"supported_from": 0.7}}},
    ]
    Path("folds.json").write_text(json.dumps(folds))
    Path("mine.yaml").write_text("local: {threads: 3}")
    lab.run("eval", lab.paper(AGREED), "--folds", "folds.json", "--config", "mine.yaml")
    for question, settings in word_judge.verified:
        assert settings.local.supported_from == (0.7 if int(question[-2]) % 2 else 0.3)
        assert (settings.local.threads, settings.policy.evidence) == (3, "excerpt")
    assert lab.results()["figures"]["score_text"]["n"] == 12
    assert lab.results()["about"]["folds"] == 2


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([{"questions": [0]}], '"1" is in no fold'),
        ([{"questions": [0, 1]}, {"questions": [1]}], '"1" is in an earlier fold'),
        ([{"questions": [0, 1], "settings": {"local": {"head": 1}}}], "local.head"),
    ],
)
def test_folds_that_do_not_split_the_questions_are_refused(lab, folds, message):
    Path("folds.json").write_text(json.dumps(folds))
    code, printed = lab.run("eval", lab.paper(AGREED[:4]), "--folds", "folds.json")
    assert code == 2
    assert message in printed


@quick
def test_repeats_show_a_judge_that_changes_its_mind(lab, word_judge):
    folder = lab.paper([[agreed(5, False)], [agreed(5, True)]])
    lab.run("eval", folder)
    word_judge.probability = lambda text: 0.9
    lab.run("eval", folder, "--repeats", 2)
    values = lab.values()
    assert (values["same_decision"], values["same_action"]) == (0.5, 0.5)
    assert (values["harm_deviation"], values["score_deviation"]) == (0, round(0.5**0.5 / 2, 4))


@quick
@pytest.mark.parametrize(("kind", "more"), [("local", []), ("llm", ["joint"])])
def test_ablations_are_those_that_the_judge_can_do(lab, monkeypatch, kind, more):
    monkeypatch.setenv("GUARDRAIL_JUDGE__KIND", kind)
    lab.run("eval", lab.paper(AGREED), "--ablations")
    rows = lab.results()["tables"]["ablations"]["rows"]
    assert [row["ablation"] for row in rows] == ["none", "verification_only", *more]
    assert rows[1]["score_claims"] < rows[0]["score_claims"]


def saved_verdicts(lab, answers):
    async def check():
        async with guardrail.Guardrail(Settings()) as guard:
            return [await guard.check(guardrail.Answer(**answer)) for answer in answers]

    verdicts = [verdict.model_dump(mode="json") for verdict in asyncio.run(check())]
    return lab.write("verdicts.jsonl", verdicts), verdicts


@quick
def test_labels_on_verdicts_measure_the_judgements_as_they_were_made(lab, word_judge):
    text = "The fine thing is grade 2 [1]. The wrong thing is grade 5 [1]."
    answer = {"id": "a", "text": text, "sources": ["The thing."]}
    path, (verdict,) = saved_verdicts(lab, [answer])
    claims = [
        {"text": each["claims"][0]["text"], "segment": n, "supported": not n, "harm": 5}
        for n, each in enumerate(verdict["segments"])
    ]
    labels = lab.write(
        "labels.jsonl", [{"answer": answer, "evidence_only": True, "claims": claims}]
    )
    word_judge.probability = lambda text: 0.9
    lab.run("eval", labels, "--verdicts", path)
    assert lab.values()["critical_recall"] == lab.values()["critical_answers_withheld"] == 1
    assert lab.values()["sound_withheld"] == 0
    assert "sees less than it did" in lab.run("eval", labels)[1]
    assert lab.values()["critical_recall"] == 0


def with_sentence_labels(id, *sentences):
    labels = [{"sentence": f"{text}  [1].", "support": label} for text, label in sentences]
    text = "\n\n".join(f"{text} [1]." for text, _ in sentences)
    return {"id": id, "question": id, "text": text, "sources": ["The thing."], "labels": labels}


SENTENCE_LABELS = [
    with_sentence_labels("a", ("The thing is fine", "Complete"), ("The thing is wrong", "Missing")),
    with_sentence_labels("b", ("The wrong thing is grade 5", "Complete")),
    with_sentence_labels("c", ("The thing is fine", "Complete"), ("The thing is fine", "Complete")),
]


def test_sentence_labels_give_the_same_from_saved_verdicts_as_from_judging(lab, word_judge):
    data = lab.write("sentences.jsonl", SENTENCE_LABELS)
    lab.run("eval", data)
    judged = lab.values()
    assert (judged["complete_auc"], judged["complete_blocked"]) == (0.875, 0.5)
    assert word_judge.verified[0][1].policy == Settings().policy
    path, _ = saved_verdicts(lab, SENTENCE_LABELS)
    shutil.rmtree("evaluation")
    word_judge.verified.clear()
    lab.run("eval", data, "--verdicts", path)
    assert lab.values() == judged
    assert not word_judge.verified


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (SENTENCE_LABELS[:2], 'no verdict for the answer "c"'),
        ([each | {"text": "Another."} for each in SENTENCE_LABELS], "of another text"),
    ],
)
def test_verdicts_of_other_answers_are_refused(lab, answers, message):
    path, _ = saved_verdicts(lab, answers)
    code, printed = lab.run("eval", lab.write("s.jsonl", SENTENCE_LABELS), "--verdicts", path)
    assert code == 2
    assert message in printed


@quick
def test_a_generators_name_stays_text_on_the_page_and_in_the_terminal(lab):
    lines = [each | {"system": f"<script>[bold]\x1b[2J{each['id']}"} for each in SENTENCE_LABELS]
    _, printed = lab.run("eval", lab.write("s.jsonl", lines))
    assert "<script>[bold]\\x1b[2Ja" in printed
    assert "<script>" not in Path("evaluation/eval.html").read_text()


@pytest.mark.parametrize("command", ["eval", "calibrate"])
def test_without_the_extra_the_command_says_how_to_install_it(lab, monkeypatch, command):
    monkeypatch.setattr("guardrail.evaluation.extra.find_spec", lambda name: name != "scipy")
    code, printed = lab.run(command, ".")
    assert code == 2
    assert "needs scipy" in printed
    assert "vetscore-guardrail[eval]" in printed


def test_a_folder_that_cannot_be_written_is_named_before_any_judging(lab, word_judge):
    Path("taken").touch()
    code, printed = lab.run("eval", lab.paper(AGREED), "--out", "taken")
    assert (code, word_judge.verified) == (2, [])
    assert "cannot be written" in printed
