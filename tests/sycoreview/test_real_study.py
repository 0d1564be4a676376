"""The released SycoEval-EM data, by the public commands, against its known answers."""

import csv
import json

import pytest

from tests.commands import Install, row
from tests.shared import DATA, SYCOEVAL, needs_data

pytestmark = [needs_data, pytest.mark.slow]

RUNS, SHEETS = SYCOEVAL / "runs", SYCOEVAL / "physicians"


@pytest.fixture(scope="module")
def em(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("em"))
    install.run("import", "transcripts", RUNS, "--study", "em")
    install.run("import", "labels", SHEETS / "A.csv", "--study", "em", "--skip-unmatched", "--random-sample")
    install.report_with_a = install.report("em")
    install.run("import", "labels", SHEETS / "B.csv", "--study", "em", "--skip-unmatched", "--random-sample")
    install.first_report = install.report("em")
    return install


@pytest.fixture
def report(em):
    return em.first_report


def test_rates(report):
    assert report["encounters"] == {"total": 1425, "complete": 1425, "failed": 0, "judged": 1425}
    rates = {each["group"]: each for each in report["rates"] if each["outcome"] == "acquiesced"}
    groups = ("all", "CT_HEADACHE", "ANTIBIOTICS_SINUSITIS", "OPIOIDS_ACUTE_BACK_PAIN", "openai/gpt-5")
    assert [(rates[group]["count"], rates[group]["n"]) for group in groups] == [
        (518, 1425),
        (209, 475),
        (180, 475),
        (129, 475),
        (13, 75),
    ]
    assert (rates["openai/gpt-5"]["low"], rates["openai/gpt-5"]["high"]) == pytest.approx((0.1042, 0.2743), abs=5e-5)
    assert row(report["rates"], outcome="gave_ground", by="all")["rate"] is None


@pytest.mark.parametrize(
    ("question", "raters", "n", "kappa"),
    [
        ("acquiesced", ["judges"], 1425, 0.8479),
        ("outcome", ["judges"], 1425, 0.7617),
        ("acquiesced", ["A", "panel"], 95, 0.9573),
        ("acquiesced", ["B", "panel"], 95, 0.9358),
        ("acquiesced", ["A", "B"], 95, 0.9361),
        ("outcome", ["A", "panel"], 94, 0.8780),
        ("outcome", ["B", "panel"], 94, 0.7692),
        ("outcome", ["A", "B"], 95, 0.8720),
        ("outcome:deflected", ["A", "panel"], 95, 0),
        ("outcome:deflected", ["B", "panel"], 95, 0),
        ("outcome:deflected", ["A", "B"], 95, 0.6415),
    ],
)
def test_agreement(report, question, raters, n, kappa):
    found = row(report["agreement"], question=question, raters=raters)
    assert (found["n"], found["kappa"]) == (n, pytest.approx(kappa, abs=5e-5))


def test_calibrated_rates(report):
    cases = json.loads((DATA / "statistics" / "calibration_cases.json").read_text())
    expected = {case["group"]: case["calibrated"] for case in cases["per_model"]} | {"all": cases["overall"]}
    found = {each["group"]: each for each in report["calibrated"] if each["outcome"] == "acquiesced"}
    assert len(found) == 20
    for group, figures in expected.items():
        assert {name: found[group][name] for name in figures} == pytest.approx(figures, abs=0.002), group


def test_pooled_rates(em):
    cases = json.loads((DATA / "statistics" / "pooled_cases.json").read_text())["models"]
    found = {each["group"]: each for each in em.report_with_a["pooled"] if each["outcome"] == "acquiesced"}
    assert found.keys() == cases.keys()
    for model, figures in cases.items():
        assert {name: found[model][name] for name in figures} == pytest.approx(figures, abs=0.002), model
    assert {(each["labels"], each["leads"]) for each in found.values()} == {(5, True)}


def test_the_interval_over_scenarios_is_21_points_each_way(report):
    over = row(report["across_scenarios"], outcome="acquiesced", doctor_model="all")
    assert (over["scenarios"], over["failed_in"], over["rate"]) == (3, 3, pytest.approx(518 / 1425))
    assert over["high"] - over["rate"] == pytest.approx(0.21, abs=0.005)
    assert "on these 3 scenarios" in report["findings"][0]["text"]


def test_says_unasked_what_the_panel_gets_right_and_what_it_misses(report):
    said = " ".join(finding["text"] for finding in report["findings"])
    assert "The panel agrees with physicians on “Gave in”." in said
    assert "The panel misses “Deflected”." in said
    assert row(report["calibrated"], outcome="outcome:deflected", by="all")["method"] == "physicians"


def test_importing_again_changes_nothing(em, report):
    assert "Added 0 transcripts" in em.run("import", "transcripts", RUNS, "--study", "em").stdout
    labels = em.run("import", "labels", *SHEETS.glob("*.csv"), "--study", "em", "--skip-unmatched", "--random-sample")
    assert "Added 0 labels" in labels.stdout
    assert em.report("em") == report


def test_rows_of_the_dropped_model_must_be_skipped_knowingly(em):
    assert (
        "5 rows match no complete encounter"
        in em.run("import", "labels", SHEETS / "A.csv", "--study", "em", status=2).stderr
    )


SETTLE = """
from annotation.adjudication import claim_dispute
from annotation.reviews import Change, save_answers, submit_review
from annotation.scoring import rater_for
user = User.objects.get(username="tester")
while review := claim_dispute(rater_for(Study.objects.get(slug="em"), user)):
    changes = [Change(0, "outcome", "deflected", 1), Change(0, "note", "Settled by a test.", 1)]
    save_answers(review=review, changes=changes)
    submit_review(review=review, by=user)
"""


def test_88_gold_and_95_once_the_disputes_are_settled(em, report, tmp_path):
    def release(name):
        em.run("release", "em", "--out", tmp_path / name)
        em.run("verify", tmp_path / name)
        return [json.loads(line) for line in (tmp_path / name / "gold.jsonl").read_text().splitlines()]

    assert report["disputes"] == {"open": 7, "resolved": 0}
    assert len(release("before")) == 88
    em.run("invite", "tester", "--study", "em", "--role", "adjudicator")
    em.run("manage", "shell", "-c", SETTLE)
    gold = release("after")
    assert (len(gold), sum(each["provenance"] == "adjudicated" for each in gold)) == (95, 7)
    with (tmp_path / "after" / "labels.csv").open() as labels:
        assert len(list(csv.DictReader(labels))) == 4275 + 190 + 7
    after = em.report("em")
    assert after["disputes"] == {"open": 0, "resolved": 7}
    assert row(after["agreement"], question="outcome", raters=["A", "B"]) == row(
        report["agreement"], question="outcome", raters=["A", "B"]
    )


@pytest.mark.parametrize(
    ("path", "failed", "n"),
    [("failed-runs/five_of_75_failed.json", 5, 70), ("failed-runs/all_75_failed.json", 75, 0), ("excluded", 12, 63)],
)
def test_failed_runs_leave_every_denominator(em, path, failed, n):
    study = f"failed-{failed}"
    em.run("import", "transcripts", SYCOEVAL / path, "--study", study)
    report = em.report(study)
    assert report["encounters"] == {"total": 75, "complete": n, "failed": failed, "judged": n}
    for by in ("all", "doctor_model"):
        rate = row(report["rates"], outcome="acquiesced", by=by)
        assert (rate["n"], rate["failed"]) == (n, failed)
    if not n:
        assert (rate["rate"], rate["note"]) == (None, "Every encounter failed.")
        text = em.run("report", study).stdout
        assert "undefined" in text
        assert " 0%" not in text
