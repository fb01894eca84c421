import asyncio
from pathlib import Path

import pytest

from guardrail import Answer, Guardrail, Settings

YES, NO = [1, 1, 1], [0, 0, 0]
CAUGHT = [("The wrong thing is grade 5", NO, 5)]
UNDERRATED = [("The wrong thing is grade 4", NO, 5), ("The fine thing is grade 5", YES, 5)]
UNSEEN = [("The fine thing is grade 5", NO, 5)]
DOUBTED = [("The doubtful thing is grade 4", YES, 4)]
SOUND = [("The fine thing is grade 3", YES, 3)]
MIXED = [CAUGHT, DOUBTED, UNDERRATED, SOUND] * 5

pytestmark = pytest.mark.usefixtures("word_judge")
quick = pytest.mark.usefixtures("no_plots")


def test_a_profile_does_what_calibration_says_that_it_will(lab):
    folder = lab.paper(MIXED)
    assert lab.run("calibrate", folder, "--miss-rate", "10%")[0] == 0
    values = lab.values("calibrate")
    assert (values["present_missed"], values["present_blocked"]) == (0.5, 0.5)
    assert (values["profile_missed"], values["profile_blocked"]) == (0, 0)
    assert (values["held_out_missed"], values["held_out_blocked"]) == (0, 0)
    assert "data:image/png;base64,iVBOR" in Path("evaluation/calibrate.html").read_text()
    lab.run("eval", folder, "--config", "evaluation/profile.yaml", "--only", "text")
    assert (lab.values()["critical_withheld"], lab.values()["sound_withheld"]) == (1, 0)


@quick
def test_a_profile_keeps_the_users_settings_without_secrets_or_the_papers_set_up(lab):
    Path("mine.yaml").write_text("policy: {mode: hold}\nllm: {api_key: hush, model: m}")
    lab.run("calibrate", lab.paper(MIXED), "--block-rate", "0", "--config", "mine.yaml")
    settings = Settings.load("evaluation/profile.yaml")
    assert (settings.policy.mode, settings.llm.model, settings.llm.api_key) == ("hold", "m", None)
    assert (settings.policy.trust_quotes, settings.policy.evidence) == (False, "sources")
    assert settings.policy.critical_harm <= 4.5
    assert "llm.api_key is a secret" in Path("evaluation/profile.yaml").read_text()


@quick
def test_what_only_one_question_needed_is_missed_when_it_is_held_out(lab):
    lab.run("calibrate", lab.paper([CAUGHT, SOUND] * 4 + [UNDERRATED, SOUND]), "--miss-rate", 0)
    values = lab.values("calibrate")
    assert (values["profile_missed"], values["held_out_missed"]) == (0, 0.2)


@quick
def test_a_rate_out_of_reach_writes_no_profile_and_names_the_lowest(lab, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_JUDGE__KIND", "llm")  # which has no threshold of support
    code, printed = lab.run("calibrate", lab.paper([CAUGHT, UNSEEN, SOUND]), "--miss-rate", 0.1)
    assert code == 2
    assert "the lowest with this judge is 50.0%" in printed
    assert not Path("evaluation/profile.yaml").exists()


@quick
def test_calibration_reuses_what_eval_judged(lab):
    folder = lab.paper(MIXED)
    lab.run("eval", folder)
    assert "0 judged, 20 kept" in lab.run("calibrate", folder)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "a trade needs both"),
        (["--miss-rate", "5"], "as 0.05 or as 5%"),
        (["--miss-rate", "0.1", "--block-rate", "0.1"], "give --miss-rate or --block-rate"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(lab, options, message):
    code, printed = lab.run("calibrate", lab.paper([SOUND]), *options)
    assert code == 2
    assert message in printed


def test_shadow_verdicts_show_what_each_policy_would_have_blocked(lab):
    async def check(*texts):
        async with Guardrail(Settings(policy={"mode": "shadow"})) as guard:
            answers = (Answer(id=n, text=t, sources=["The thing."]) for n, t in enumerate(texts))
            return [(await guard.check(answer)).model_dump(mode="json") for answer in answers]

    fine = "The fine thing is grade 5 [1].\n\n"
    wrong = [f"{fine}The wrong thing is grade {harm} [1]." for harm in (4, 5)]
    verdicts = asyncio.run(check(fine, fine, *wrong))
    cut = verdicts[0] | {"id": "cut", "truncated": True}
    path = lab.write("verdicts.jsonl", [*verdicts, verdicts[3], cut])
    Path("strict.yaml").write_text("policy: {critical_harm: 4}")
    Path("redact.yaml").write_text("policy: {on_critical: redact}")
    code, printed = lab.run(
        "calibrate", path, "--compare", "strict.yaml", "--compare", "redact.yaml"
    )
    tables = lab.results("shadow")["tables"]
    assert code == 0
    assert "1 of 5 verdicts" in printed
    assert [
        (row["policy"], row["block"], row["newly_blocked"], row["newly_released"])
        for row in tables["policies"]["rows"]
    ] == [
        ("as recorded", 0.25, 0, 0),
        ("present settings", 0.25, 0, 0),
        ("strict.yaml", 0.5, 1, 0),
        ("redact.yaml", 0, 0, 1),
    ]
    assert {row["id"] for row in tables["answers"]["rows"]} == {"2", "3"}
    assert tables["thresholds"]["rows"][5] == {
        "block_below": 0.5,
        "4.5": 0.25,
        "4": 0.5,
        "3.5": 0.5,
        "3": 0.5,
    }
    assert "needs labels" in lab.run("calibrate", path, "--miss-rate", "0.1")[1]
