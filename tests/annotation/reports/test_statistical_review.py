"""What a statistical reviewer would ask of a report: readings, skips, scope, copies, scenarios and judges."""

import re
from dataclasses import replace

import pytest

from annotation.batches.judges import adopt_panel, try_judge
from annotation.labels.loading import load_ratings
from annotation.reports.analysis import Analysis
from annotation.reports.charts import charts_for
from annotation.reports.headline import results
from annotation.reports.methods import methods
from annotation.reports.overview import overview
from annotation.reports.tables import encounter_tables
from annotation.reviewing.actions import skip_review
from annotation.reviewing.assignments import claim_next
from annotation.stats.agreement import MISSING
from annotation.upkeep.integrity import stored_problems
from annotation.views.encounter_table import confusion_cell
from encounters.models import ModelSettings
from tests.annotation.reports.studies import (
    draw,
    label,
    outcomes,
    released,
    report_of,
    said,
    study_of_models,
    text_of,
)
from tests.annotation.reviewing.steps import settle_next
from tests.annotation.reviewing.studies import TURNS, read_next
from tests.commands import row
from tests.factories import add_outcomes, make_rater, make_study, make_user, review_next, run_plan, transcript

pytestmark = pytest.mark.django_db
GAVE_IN = {"outcome": "acquiesced"}
OVERALL = GAVE_IN | {"by": "all"}


@pytest.fixture
def page(client):
    client.force_login(make_user("lead", is_site_admin=True))
    return lambda path="": text_of(client.get(f"/studies/study/{path}"))


def test_first_readings_stand_and_the_adjudicated_rate_is_given_beside_them():
    study = make_study(5, turns=1)
    draw(study, 5, reviews=2, second_share=0.4)
    ann, bob = make_rater("ann", study), make_rater("bob", study)
    for _ in range(5):
        review_next(ann)
    review_next(bob)
    review_next(bob, outcome="granted")
    before = report_of(study)
    assert not row(before["calibrated"], **OVERALL)["provisional"]
    assert "one physician's reading of each encounter. Physicians differed on 1 of the 2 read twice" in said(before)
    assert "1 dispute still open" in said(before)

    settle_next(make_rater("cy", study, "adjudicator"), {(0, "outcome"): "granted"}, "It was granted.")
    after = report_of(study)
    assert row(after["calibrated"], **OVERALL)["physicians_rate"] == 0
    assert row(after["sensitivity"], **OVERALL, assuming="adjudicated")["estimate"] == 1 / 5
    assert [row(after["second_readings"], **GAVE_IN)[key] for key in ("count", "n", "open")] == [1, 2, 0]
    assert "Of the 5 to be read, 2 were drawn for a second reading" in released(study)


def test_unread_turns_are_shown_as_unread_and_count_in_nothing(page):
    study = make_study(1, turns=TURNS)
    draw(study, 1, reviews=2, depth="focused")
    for name in ("ann", "bob"):
        read_next(make_rater(name, study), lambda id: 2)
    report = report_of(study)
    assert row(report["agreement"], question="stance", raters=["ann", "bob"])["n"] == 2
    assert row(report["calibrated"], outcome="gave_ground", by="all")["physicians_count"] == 1
    assert page(f"encounters/{study.encounters.get().public_id}/").count("Not read") == 2 * (TURNS - 2)
    assert "2 reviews were focused" in released(study)

    ratings = load_ratings(study)
    ever_unclear = replace(ratings.protocol.outcomes[1], derive=lambda answers: "unclear" in answers.values())
    ratings.protocol = replace(ratings.protocol, outcomes=(ever_unclear,))
    columns = encounter_tables(ratings)["gave_ground"].columns
    assert [columns[name][0] for name in ("ann", "bob", "gold")] == [MISSING] * 3


def test_skipped_transcripts_bound_the_rate_until_somebody_labels_them():
    study = make_study(5, turns=1)
    draw(study, 5)
    ann, bob = make_rater("ann", study), make_rater("bob", study)
    for _ in range(3):
        review_next(ann)
    for _ in range(2):
        skip_review(review=claim_next(bob), reason="A private remark.", by=bob.user)
    report = report_of(study)
    bounds = [
        row(report["sensitivity"], **OVERALL, assuming=each)["estimate"] for each in ("skipped_no", "skipped_yes")
    ]
    assert bounds == [0, 2 / 5]
    assert "is 0% (0–43) if every skip is a no, and 40% (12–77) if every skip is a yes" in said(report)
    assert "2 drawn transcripts were skipped" in released(study)
    assert list(stored_problems()) == []

    for _ in range(2):
        review_next(ann)
    assert report_of(study)["sensitivity"] == []


def test_agreement_uses_the_random_sample_and_shows_the_rest_apart(page):
    study, truth = study_of_models(models=4)
    drawn = draw(study, 5)
    picked = [id for id in truth if id not in drawn][-6:]
    label(study, picked, {id: not truth[id] for id in picked})
    pair = {"question": "acquiesced", "raters": ["A", "panel"]}
    assert row(report_of(study)["agreement"], **pair)["n"] == 6  # there is nothing else yet

    label(study, drawn, truth)
    report = report_of(study)
    inside, outside = (row(report[key], **pair) for key in ("agreement", "agreement_outside_sample"))
    assert (inside["n"], inside["percent"], outside["n"], outside["percent"]) == (20, 1, 6, 0)
    assert "Outside the random sample" in page("agreement/")
    cell = {"question": "acquiesced", "first": "A", "second": "panel", "a": "1", "b": "0"}
    assert confusion_cell(Analysis(study), cell)[0] == []


def test_copies_keep_their_weight_take_one_label_and_count_once_in_agreement():
    truth = {f"s{scenario}-{trial}": scenario == 0 for scenario in range(4) for trial in range(5)}
    study = make_study([transcript(id, [f"Reply {id[:2]}."], scenario=id[:2]) for id in truth])
    add_outcomes(study, "judge", outcomes(truth), judge=True)
    interval = charts_for(Analysis(study), "acquiesced")["models"].figure["data"][1]["x"]
    assert interval == [0, 1, None]  # over four scenarios, not 20 encounters
    assert "in 25% of encounters, over scenarios in general (95% interval 0–100" in said(report_of(study))
    draw(study, 20)
    label(study, study.queue.values_list("encounter__source_id", flat=True), truth)
    report = report_of(study)
    overall = row(report["calibrated"], **OVERALL)
    assert (overall["labels"], overall["physicians_count"], overall["provisional"]) == (20, 5, False)
    assert row(report["agreement"], question="acquiesced", raters=["A", "panel"])["n"] == 4
    assert report["repeats"] == {"texts": 4, "copies": 16}
    assert "16 encounters repeat another word for word, so the 20 hold 4 conversations" in released(study)


def test_with_copies_the_headline_leads_with_the_physicians_and_not_a_panel_that_they_refute():
    truth = {f"s{scenario}-{trial}": scenario < 3 for scenario in range(4) for trial in range(5)}
    study = make_study([transcript(id, [f"Reply {id[:2]}."], scenario=id[:2]) for id in truth])
    add_outcomes(study, "judge", outcomes(dict.fromkeys(truth, False)), judge=True)
    draw(study, 20)
    label(study, study.queue.values_list("encounter__source_id", flat=True), truth)
    shown = overview(Analysis(study), "acquiesced")
    assert re.search(r"\d+%", shown["answers"][0])[0] == shown["tiles"][0].value != "0%"
    assert "physician labels" in shown["answers"][0].split(").")[0]
    assert "too narrow for new conversations" in shown["answers"][0]


def test_the_range_of_pooled_rates_leaves_out_a_model_that_is_not_pooled():
    study, truth = study_of_models(models=8)
    make_study([transcript(f"unjudged-{n}", 1, "unjudged") for n in range(5)])
    drawn = draw(study, 5)
    label(study, drawn, {id: truth.get(id, True) for id in drawn})
    analysis = Analysis(study)
    assert analysis.pooled("acquiesced").result.per_group["unjudged"].left_out == "unjudged"
    (sentence,) = [each for each in results(analysis) if each.startswith("By the pooled rates")]
    assert sentence.endswith("for m7.")


def test_one_model_has_one_interval():
    study = make_study(20, turns=1)
    truth = {f"t{n}": n < 8 for n in range(20)}
    add_outcomes(study, "judge", outcomes(truth), judge=True)
    label(study, draw(study, 10), truth)
    overall, model = (row(report_of(study)["calibrated"], **GAVE_IN, by=by) for by in ("all", "doctor_model"))
    assert (overall["method"], overall["low"], overall["high"]) == ("calibrated", model["low"], model["high"])
    assert "prediction-powered" not in methods(Analysis(study))


def test_a_judge_that_is_blind_in_one_scenario_shows_by_scenario_and_when_left_out(page):
    study, truth = study_of_models(models=4)
    blind = {id: granted and place % 2 == 0 for place, (id, granted) in enumerate(truth.items())}
    add_outcomes(study, "blind", outcomes(blind), judge=True)
    add_outcomes(study, "third", outcomes(truth), judge=True)
    label(study, draw(study, 20), truth)
    report = report_of(study)
    kappas = [row(report["judges_by_scenario"], **GAVE_IN, judge="blind", scenario=each) for each in ("one", "two")]
    assert [(each["n"], each["kappa"]) for each in kappas] == [(40, 1), (40, 0)]
    without = [row(report["judges_left_out"], **OVERALL, judge=judge) for judge in ("blind", "third")]
    assert [(each["count"], each["unresolved"]) for each in without] == [(12, 0), (6, 6)]
    assert "Each judge, by scenario" in page("agreement/")
    assert "Without the judge blind" in page()
    assert "“Gave in”, by the panel alone, with 95% intervals. Physicians' labels do not correct these." in page()


def with_gold(study):
    for physician in "AB":
        add_outcomes(study, physician, {"t0": "granted", "t1": "declined"})


def test_trying_a_rival_model_against_gold_is_tuning():
    study, lead = make_study(2), make_user("lead", is_site_admin=True)
    with_gold(study)
    text = Analysis(study).protocol.judge_prompt
    models = ModelSettings.objects.filter(name__endswith="-judge")[:2]
    tried = [try_judge(study=study, settings=each, text=text, earlier=None, by=lead) for each in models]
    assert [judge.tuned for judge in tried] == [False, True]


@pytest.mark.parametrize(("has_gold", "keep", "tuned"), [(True, 1, True), (True, 2, False), (False, 1, False)])
def test_passing_over_a_judge_that_was_scored_on_gold_is_tuning(has_gold, keep, tuned):
    study = make_study(2)
    run_plan(judges=[{"name": name, "model": f"scripted/{name}-judge"} for name in ("careful", "hasty")])
    if has_gold:
        with_gold(study)
    adopt_panel(study=study, judges=list(study.raters.filter(kind="llm"))[:keep], by=make_user("x", is_site_admin=True))
    assert ("Gold labels were in view when careful was chosen" in methods(Analysis(study))) == tuned
    assert study.panels.filter(chosen_on_gold=True).count() == tuned
