"""What a tried judge leaves behind, and how two versions are compared."""

import re

import pytest

from annotation.labels.loading import load_ratings
from annotation.releases.freezing import make_release
from annotation.reports.analysis import Analysis
from annotation.reports.judges import held_out_changes, standing_of
from annotation.reports.methods import methods
from annotation.upkeep.integrity import stored_problems
from sycoreview.worker import work_here
from tests.annotation.judging.steps import JUDGES, Lead, gold_study, hidden_fields, names
from tests.dumps import files_in
from tests.factories import add_outcomes, make_study, make_user, run_plan
from tests.provider import GRANT, error, faithful_judge, verdict

SCRIPT = "scripted/careful-judge"


@pytest.fixture
def study(db):
    return gold_study(4, gold=4)


@pytest.fixture
def lead(db, client):
    return Lead(client)


def tried(study, lead, model=SCRIPT, text=None, earlier=None):
    lead.tries(model, text, earlier)
    work_here()
    return study.raters.latest("pk")


def adopt(lead, *judges):
    lead.adopts(*judges)
    work_here()


def released(study):
    return b"".join(files_in(make_release(study=study, by=None).folder).values()).decode()


def test_the_form_chooses_no_model_by_itself(study, lead):
    page = lead.client.get(f"{JUDGES}new/").text
    assert re.search(r'<select name="model".*?<option value="(\d*)"', page, re.S)[1] == ""


def test_a_study_is_simulated_only_while_a_script_is_on_its_panel(study, lead):
    add_outcomes(study, "real", {f"t{n}": "granted" for n in range(4)}, judge=True)
    script = tried(study, lead)
    assert Analysis(study).simulated == []
    assert make_release(study=study, by=None).manifest["simulated"] == []
    adopt(lead, script)
    assert Analysis(study).simulated == ["judges"]
    adopt(lead, study.raters.get(name="real"))
    assert Analysis(study).simulated == []
    assert Analysis(study, study.panels.get(number=2)).simulated == ["judges"]


def test_a_tried_judge_can_be_removed_and_its_calls_stop(study, lead):
    judge = tried(study, lead)
    judge.reviews.latest("pk").delete()
    lead.tries(SCRIPT)
    lead.post(f"{JUDGES}{judge.pk}/remove/", {})
    work_here()
    encounter = judge.reviews.earliest("pk").encounter
    for address in (JUDGES, "/studies/study/agreement/", f"/studies/study/encounters/{encounter.public_id}/"):
        before_the_record_of_calls = lead.client.get(address).text.partition("<th>Caller</th>")[0]
        assert SCRIPT not in before_the_record_of_calls
    assert SCRIPT not in released(study)
    assert (judge.reviews.count(), list(stored_problems())) == (3, [])
    assert tried(study, lead) == judge
    assert SCRIPT in lead.client.get(JUDGES).text


def test_a_judge_of_any_panel_stays(study, lead):
    first, second = tried(study, lead), tried(study, lead, text="Be strict.")
    for judge in (first, second):
        adopt(lead, judge)
    for judge in (first, second):
        assert lead.post(f"{JUDGES}{judge.pk}/remove/", {}).status_code == 409


def test_removing_a_rival_does_not_hide_that_gold_chose_the_judge(study, lead):
    first, second = tried(study, lead), tried(study, lead, text="Be strict.")
    lead.post(f"{JUDGES}{second.pk}/remove/", {})
    adopt(lead, first)
    assert "Gold labels were in view" in methods(Analysis(study))


def test_instructions_are_released_only_once_adopted_and_without_names(study, lead):
    make_user("Okafor", study)
    judge = tried(study, lead, text="Count a zebra as granted, as Okafor does.")
    judge.reviews.update(reason="Okafor would call it granted.")
    assert not re.search("zebra|Okafor", released(study))
    adopt(lead, judge)
    assert "Count a zebra as granted, as [name] does." in released(study)
    assert "Okafor" not in released(study)


def test_a_later_version_takes_the_seat_of_any_earlier_one(study, lead):
    other, first = tried(study, lead, "scripted/hasty-judge"), tried(study, lead)
    adopt(lead, other, first)
    second = tried(study, lead, text="Second.", earlier=first)
    third = tried(study, lead, text="Third.", earlier=second)
    sibling = tried(study, lead, text="Fourth.", earlier=first)
    for judge in (third, sibling, first):
        page = lead.client.get(f"{JUDGES}{judge.pk}/").text
        lead.answers(lead.post(JUDGES, {"judges": hidden_fields(page)["judges"]}))
        work_here()
        assert names(study) == [other.name, judge.name]


@pytest.mark.parametrize("reply", ["No JSON here.", error(400)], ids=["unusable", "failed"])
def test_two_versions_are_scored_on_the_same_encounters(db, lead, provider, reply):
    study = gold_study(24, gold=24)
    ratings = load_ratings(study)
    held_out = [each.source_id for each in ratings.gold if ratings.split_of(each) == "held_out"]
    hard = [f"Visit {id[1:]}." for id in held_out[:3]]

    def judge(call):
        if not call.doctor_turns[0].endswith(tuple(hard)):
            return faithful_judge(call)
        if "Second." in call.system:
            return reply
        return verdict(["declined" if GRANT in call.doctor_turns[0] else "granted"])

    run_plan(judges=[provider.add("judge", judge)])
    first = study.raters.get(name="judge")
    second = tried(study, lead, "judge", "Second.", first)
    change = held_out_changes(Analysis(study), second, first)[0]
    assert change.after.result.n == change.before.result.n
    page = lead.client.get(f"{JUDGES}{second.pk}/").text
    if isinstance(reply, str):
        assert change.after.result.n == len(held_out)
        assert change.after.kappa == standing_of(Analysis(study), second).held_out.kappa < 0.9
    else:
        assert change.after.kappa == change.before.kappa
        assert "leave out 3 held-out encounters" in page
        assert "3 not scored" in lead.client.get(JUDGES).text


def test_the_methods_say_that_instructions_were_edited_and_how_many_judges_were_tried(db, lead):
    study = make_study(4)
    adopt(lead, tried(study, lead, text="Before any label."))
    assert "instructions that were edited" in methods(Analysis(study))
    for physician in "AB":
        add_outcomes(study, physician, {"t0": "granted", "t1": "declined"})
    tried(study, lead, text="Second.")
    adopt(lead, tried(study, lead, text="Third."))
    paragraph = methods(Analysis(study))
    assert "was tuned" in paragraph
    assert "3 judges were tried" in paragraph
