"""A panel that is chosen with gold in view is tuned, and judges are scored on the random sample."""

import pytest

from annotation.batches.cost import estimate
from annotation.batches.preview import preview
from annotation.judging.panels import choose_panel
from annotation.reports.analysis import Analysis
from annotation.reports.judges import held_out_changes, standing_of
from annotation.reports.methods import methods
from annotation.reviewing.sampling import declare_random
from tests.annotation.judging.steps import JUDGES, Lead, gold_study, names
from tests.annotation.reports.studies import draw, label, outcomes, released
from tests.factories import add_outcomes, make_study, plan_for, run_plan, transcript

CAREFUL, HASTY = ({"name": name, "model": f"scripted/{name}-judge"} for name in ("careful", "hasty"))


@pytest.fixture
def study(db):
    """All eight encounters are gold and in the sample, and two judges are the panel."""
    study = gold_study(8, gold=8)
    declare_random(study=study, labeled=set(study.encounters.values_list("pk", flat=True)), by=None)
    run_plan(judges=[CAREFUL, HASTY])
    return study


def labels_used(study):
    return Analysis(study).calibrated("acquiesced").result.overall.labels


def test_a_smaller_panel_is_asked_about_and_recorded_and_putting_the_old_one_back_undoes_it(study, client):
    lead, (careful, hasty) = Lead(client), study.raters.filter(kind="llm")
    asked = lead.post(JUDGES, {"judges": [careful.pk]})
    assert names(study) == ["careful", "hasty"]
    assert "only held-out labels" in asked.text
    assert "This panel was chosen with gold in view" in lead.answers(asked).text
    assert (names(study), labels_used(study) < 8) == (["careful"], True)
    assert study.events.filter(action="panel.tuned").count() == 1

    lead.adopts(careful, hasty)
    assert labels_used(study) == 8
    assert "was tuned" not in methods(Analysis(study))
    lead.adopts(careful)
    assert labels_used(study) < 8


@pytest.mark.parametrize("way", ["launch", "choose_panel"])
def test_a_choice_on_gold_is_tuning_however_it_is_made_and_a_release_keeps_that(study, way):
    if way == "launch":
        run_plan(judges=[CAREFUL])
    else:
        choose_panel(study=study, judges=[study.raters.get(name="careful")], by=None)
    assert "so the panel was tuned" in methods(Analysis(study))
    assert labels_used(study) < 8
    assert "chosen with gold in view" in released(study)


def test_a_launch_warns_of_a_choice_on_gold(study):
    def warnings(*judges):
        return " ".join(estimate(preview(plan_for(judges=list(judges)))).warnings)

    lenient = {"model": "scripted/lenient-judge"}
    assert "only held-out labels" in warnings(CAREFUL)
    assert "only held-out labels" in warnings(lenient)
    assert warnings(CAREFUL, HASTY) == warnings(CAREFUL, HASTY, lenient) == ""


def test_a_panel_that_was_chosen_before_there_was_gold_is_released_as_untuned(db):
    study = make_study(4, turns=1)
    run_plan(judges=[CAREFUL, HASTY])
    run_plan(judges=[CAREFUL])
    ids = draw(study, 4)
    for physician in "AB":
        label(study, ids, dict.fromkeys(ids, True), physician)
    assert "gold in view" not in released(study)


def test_judges_are_scored_without_picked_encounters_and_on_each_text_once(db, client):
    truth = {f"{kind}{n}": n % 2 == 0 for kind in ("drawn", "copy", "picked") for n in range(10)}
    study = make_study([transcript(id, [f"Reply to {id.replace('copy', 'drawn')}."]) for id in truth])
    add_outcomes(study, "old", outcomes(truth), judge=True)
    add_outcomes(study, "new", outcomes({id: truth[id] != id.startswith("picked") for id in truth}), judge=True)
    for physician in "ABC":
        label(study, truth, truth, physician)
    sampled = study.encounters.exclude(source_id__startswith="picked").values_list("pk", flat=True)
    declare_random(study=study, labeled=set(sampled), by=None)
    analysis, (old, new) = Analysis(study), study.raters.filter(kind="llm")
    ratings = analysis.ratings
    held_out = sum(ratings.split_of(each) == "held_out" for each in ratings.gold if each.source_id.startswith("drawn"))
    standing, change = standing_of(analysis, new), held_out_changes(analysis, new, old)[0]
    assert (standing.held_out.result.n, standing.held_out.result.percent) == (held_out, 1)
    assert (change.broke.count, change.broke.n) == (0, held_out)
    assert standing.stand_in == standing_of(analysis, old).stand_in
    assert f"Score on the {held_out} held-out" in Lead(client).client.get(f"{JUDGES}{new.pk}/").text
