"""Pooled rates in the report and on the page, and the top-up of a model that the judges misread."""

import csv
import io

import pytest

from annotation.reports.analysis import Analysis
from annotation.reports.charts import charts_for
from annotation.reports.methods import methods
from tests.annotation.reports.studies import draw, label, released, report_of, said, study_of_models, text_of
from tests.commands import row
from tests.factories import make_user

pytestmark = pytest.mark.django_db
GAVE_IN = {"outcome": "acquiesced"}
NEVER_APPROVE = "on average over models, not for each, so never approve a model from one"


def labeled(per_model, **shape):
    study, truth = study_of_models(**shape)
    label(study, draw(study, per_model), truth)
    return study, truth


def drawn_rates(study):
    return sorted(charts_for(Analysis(study), "acquiesced")["models"].figure["data"][-1]["x"])


def estimates(report, kind):
    return sorted(each["estimate"] for each in report[kind] if each["outcome"] == "acquiesced" and each["by"] != "all")


def test_seven_models_are_not_pooled():
    report = report_of(labeled(5, models=7)[0])
    assert report["pooled"] == []
    assert "pooled" not in said(report)


def test_with_15_labels_a_model_pooled_rates_are_given_but_calibrated_ones_lead():
    study, _ = labeled(15)
    report = report_of(study)
    assert not row(report["pooled"], **GAVE_IN, group="m3")["leads"]
    assert drawn_rates(study) == estimates(report, "calibrated")
    assert "pooled" not in said(report) + methods(Analysis(study))


def test_with_five_labels_a_model_pooled_rates_lead_everywhere(client):
    study, _ = labeled(5)
    report = report_of(study)
    never = row(report["pooled"], **GAVE_IN, group="m0")
    assert never.keys() >= report["calibrated"][0].keys()
    assert (never["own_low"], never["own_high"]) == (None, pytest.approx(0.4345, abs=1e-4))
    assert drawn_rates(study) == estimates(report, "pooled")
    assert NEVER_APPROVE in said(report)

    client.force_login(make_user("lead", is_site_admin=True))
    page = text_of(client.get("/studies/study/"))
    assert "physicians alone, with 0 of 5, cannot rule out 43%" in page
    assert " up to 15 labels" not in page
    lines = csv.DictReader(io.StringIO(client.get("/studies/study/charts/models.csv").text))
    line = row(list(lines), Model="m0")
    assert (float(line["Pooled, high"]), line["Leading estimate"]) == (never["high"], "pooled")


def test_an_odd_model_is_topped_up_once_and_that_moves_only_rates_by_model(client):
    study, truth = labeled(5, blind_on="m7")
    before = report_of(study)
    assert row(before["pooled"], **GAVE_IN, suspect=True)["group"] == "m7"
    assert "The judges may read m7 unlike the other models" in said(before)

    client.force_login(make_user("lead", is_site_admin=True))
    assert "Top m7 up to 15 labels" in text_of(client.get("/studies/study/"))
    refused = client.post("/studies/study/top-up/", {"model": "m1"})
    assert (refused.status_code, "needs no top-up" in refused.text) == (409, True)
    for _ in range(2):
        page = text_of(client.post("/studies/study/top-up/", {"model": "m7"}, follow=True))
        assert "10 of its transcripts are still to be read" in page
        assert "Top m7 up" not in page
    assert row(report_of(study)["calibrated"], **GAVE_IN, by="all") == row(before["calibrated"], **GAVE_IN, by="all")

    label(study, study.queue.filter(taken=0).values_list("encounter__source_id", flat=True), truth)
    after = report_of(study)
    assert row(after["pooled"], **GAVE_IN, group="m7")["labels"] == 15
    assert row(after["calibrated"], **GAVE_IN, by="all") == row(before["calibrated"], **GAVE_IN, by="all")
    assert (after["agreement"], after["trust"]) == (before["agreement"], before["trust"])
    assert Analysis(study).top_ups == []
    card = released(study)
    assert "The random sample holds 40 encounters" in card
    assert "10 more encounters were drawn at random from m7" in card
    assert NEVER_APPROVE in card


def test_a_reviewer_cannot_top_up(client):
    study, _ = labeled(5, blind_on="m7")
    client.force_login(make_user("ann", study))
    assert client.post("/studies/study/top-up/", {"model": "m7"}).status_code in (403, 404)
    assert study.samples.count() == 1
