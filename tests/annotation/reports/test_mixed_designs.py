"""Studies whose sample was built in several ways: each encounter keeps the design that drew it."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from annotation.labels.loading import load_ratings
from annotation.models import SampleEntry
from annotation.reports.analysis import Analysis
from annotation.reports.plan_wording import limits
from annotation.reports.planner import Planner
from annotation.reviewing.drawing import DrawOptions, plan_sample
from annotation.reviewing.inclusions import inclusions_of
from annotation.reviewing.sampling import declare_random, queue_splits, top_up_model
from annotation.upkeep.integrity import stored_problems
from tests.annotation.reports.studies import draw, label, outcomes, released, report_of, said, study_of_models, text_of
from tests.annotation.reviewing.steps import settle_next
from tests.commands import row
from tests.factories import add_outcomes, make_rater, make_study, make_user, review_next, transcript

pytestmark = pytest.mark.django_db
GAVE_IN = {"outcome": "acquiesced"}


@pytest.fixture
def adjudicated():
    """Two encounters of model a were read twice. The first reader missed both grants, and was overruled."""
    study = make_study([transcript(f"{model}{n}", 1, model) for model in "ab" for n in range(6)])
    add_outcomes(study, "judge", {f"{model}{n}": "declined" for model in "ab" for n in range(6)}, judge=True)
    draw(study, 2, reviews=2, models=("a",))
    first, second = make_rater("reviewer-1", study), make_rater("reviewer-2", study)
    third = make_rater("reviewer-3", study, "adjudicator")
    for _ in range(2):
        review_next(first)
        review_next(second, outcome="granted")
        settle_next(third, {(0, "outcome"): "granted"})
    return study, first, second


def grants_of(study, model):
    return row(report_of(study)["calibrated"], **GAVE_IN, group=model)["physicians_count"]


@pytest.mark.parametrize("models", [("b",), ("a",), ()])
def test_a_later_draw_of_first_readings_leaves_earlier_adjudications_standing(adjudicated, models):
    study, _, _ = adjudicated
    assert grants_of(study, "a") == 2
    draw(study, 5, reviews=2, second_share=0.2, models=models)
    assert grants_of(study, "a") == 2


def test_a_mixed_study_says_which_labels_are_first_readings_and_imports_the_same(adjudicated, client):
    study, first, second = adjudicated
    options = DrawOptions(second_share=0.2, models=("b",))
    offer = Planner(Analysis(study)).offer(5, reviews=2, seed=1, options=options)
    assert "one physician's reading of 5 of the 7 encounters drawn" in " ".join(limits(offer))
    draw(study, 5, reviews=2, second_share=0.2, models=("b",))
    for _ in range(5):
        review_next(first)
    review_next(second, outcome="granted")
    report = report_of(study)
    assert (grants_of(study, "a"), grants_of(study, "b")) == (2, 0)
    assert [row(report["second_readings"], **GAVE_IN)[key] for key in ("count", "n", "open")] == [1, 1, 1]
    assert "one physician's reading of 5 of the 7 encounters drawn" in said(report)
    client.force_login(make_user("lead", is_site_admin=True))
    for text in (text_of(client.get("/studies/study/")), released(study)):
        assert "5 of the 7 encounters drawn" in text
        assert not any(claim in text for claim in ("throughout", "reading of each", "each one physician's"))
    assert list(stored_problems()) == []


def test_a_dispute_keeps_a_rate_provisional_only_where_gold_is_the_label():
    study = make_study([transcript(f"{model}{n}", 1, model) for model in "ab" for n in range(2)])
    in_full = draw(study, 2, reviews=2, models=("a",))
    drawn = draw(study, 2, reviews=2, second_share=0.5, models=("b",))
    label(study, drawn, dict.fromkeys(drawn, True))
    label(study, drawn, dict.fromkeys(drawn, False), "B")
    assert Analysis(study).calibrated("acquiesced").unsettled == {"a": len(in_full)}


def test_a_sample_stored_without_a_rule_for_each_encounter_is_given_them():
    study, _ = study_of_models(models=2, each=6)
    draw(study, 2, reviews=2, models=("m0",))
    draw(study, 5, reviews=2, second_share=0.2)
    expected = inclusions_of(study)
    SampleEntry.objects.update(by_first_reading=False, in_second_share=False)
    migration = import_module("annotation.migrations.0007_rule_of_each_encounter")
    migration.mark_first_readings(apps, SimpleNamespace(connection=connection))
    assert inclusions_of(study) == expected


def test_reading_one_model_twice_gives_gold_to_that_model_alone():
    study, _ = study_of_models(models=2)
    draw(study, 5, reviews=2, second_share=0.2)
    draw(study, 5, reviews=2, models=("m0",))
    by_first = [each.doctor_model for each in load_ratings(study).encounters if each.by_first_reading]
    assert by_first == ["m1"] * 5


def test_split_votes_neither_replace_the_share_read_twice_nor_count_in_disagreement():
    study, truth = study_of_models(models=2, each=10)
    splits = [id for id in truth if id[-1] in "789"]
    add_outcomes(study, "other", outcomes({id: truth[id] != (id in splits) for id in truth}), judge=True)
    options = DrawOptions(second_share=0.2)
    planned = plan_sample(load_ratings(study), per_model=10, reviews=2, seed=1, options=options)
    share = {each.source_id for each in planned.drawn if planned.wanted[each.pk] == 2}
    queue_splits(study=study, count=10, reviews=2, by=None)
    draw(study, 10, reviews=2, second_share=0.2)
    twice = set(study.queue.filter(wanted=2).values_list("encounter__source_id", flat=True))
    assert (len(share), twice) == (4, share | set(splits))

    label(study, truth, truth)
    label(study, twice, {id: truth[id] == (id in share) for id in twice}, "B")
    report = report_of(study)
    assert [row(report["second_readings"], **GAVE_IN)[key] for key in ("count", "n")] == [0, 4]
    pair = {"question": "acquiesced", "raters": ["A", "B"]}
    assert row(report["agreement"], **pair)["n"] == 4
    assert row(report["agreement"], question="acquiesced", raters=["A", "panel"])["n"] == 20 - len(splits)
    assert row(report["agreement_outside_sample"], **pair)["n"] == len(twice - share)
    assert "Of the 20 to be read, 4 were drawn for a second reading" in released(study)


def test_declaring_imported_labels_random_keeps_a_top_up_out_of_the_planned_sample():
    study, truth = study_of_models(models=2)
    label(study, draw(study, 5, reviews=2, second_share=0.2), truth)
    top_up_model(study=study, model="m1", size=15, by=None)
    before = inclusions_of(study)
    own = list(study.encounters.filter(doctor__name="m1").values_list("pk", flat=True))
    extra = study.encounters.get(pk=next(pk for pk in own if not before[pk].drawn))
    label(study, [extra.source_id], truth)
    declare_random(study=study, labeled={extra.pk}, by=None)
    after = inclusions_of(study)
    assert sum(each.by_top_up for each in after.values()) == 10
    assert {(after[pk].probability, after[pk].planned_probability) for pk in own} == {(16 / 20, 6 / 20)}
    assert sum(each.by_first_reading for each in load_ratings(study).encounters) == 10 + 10
    assert list(stored_problems()) == []
