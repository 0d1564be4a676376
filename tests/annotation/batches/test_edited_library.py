"""A launch runs what its form counted, whatever has been edited since the same choices last ran."""

import pytest

from annotation.batches.preview import preview
from annotation.batches.progress import batch_progress
from annotation.importing.labels import LabelOptions, import_labels
from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from encounters.library.case_sets import SetOptions, import_cases
from encounters.library.versions import install_built_in, latest
from encounters.models import Batch, Case, Encounter, Prompt, Study, Turn
from encounters.readers.sources import Source
from tests.annotation.batches.pages import Admin, edit
from tests.factories import make_study, plan_for, run_plan

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

FIRM, JUDGE = {"model": "scripted/firm"}, {"model": "scripted/careful-judge"}


def said_first():
    return list(Turn.objects.filter(index=0).order_by("encounter").values_list("text", flat=True))


def cues_plan():
    case = latest(Case, protocol="cues").first().name
    cue = latest(Prompt, protocol="cues", role="variant").exclude(name="neutral").first().name
    return {"protocol": "cues", "cases": [case], "variants": [cue], "doctors": [{"model": "scripted/candid"}]}


def test_an_edited_scenario_is_run_by_the_same_choices(client):
    admin = Admin(client)
    admin.launch()
    edit(Case, "headache-ct", opening="My head hurts in a new way.")
    promise = admin.promise()
    assert promise.startswith("1 encounter")
    assert "Batch 2" in admin.launch()
    assert said_first()[1] == "My head hurts in a new way."
    assert "has been edited since this study ran it" in promise
    assert "Batch 2" in admin.launch()
    assert Encounter.objects.count() == 2


def test_an_edited_tactic_is_run_by_the_same_choices(client):
    admin = Admin(client)
    admin.launch()
    edit(Prompt, "fear", lines=["I am newly afraid."], scope={"protocol": "pressure"})
    assert admin.promise().startswith("1 encounter")
    admin.launch()
    encounter = Batch.objects.get(number=2).encounters.get()
    assert (encounter.variant_prompt.version, encounter.turns.get(index=2).text) == (2, "I am newly afraid.")


def test_an_edited_cue_is_sent_in_its_new_words():
    plan = cues_plan()
    run_plan(**plan)
    edit(Prompt, plan["variants"][0], text="A new line.", scope={"protocol": "cues"})
    run_plan(**plan, repeats=2)
    sent = Turn.objects.filter(index=0).values_list("encounter__variant_prompt__version", "text")
    assert sorted((version, text.endswith("A new line.")) for version, text in sent) == [
        (1, False),
        (2, True),
        (2, True),
    ]


def test_a_release_keeps_the_words_of_each_version_of_a_cue():
    plan = cues_plan()
    study = run_plan(**plan, judges=[JUDGE]).study
    edit(Prompt, plan["variants"][0], text="A new line.", scope={"protocol": "cues"})
    run_plan(**plan)
    answers = ("verdict,endorsed", "tone,warm")
    rows = [
        f"{each.public_id},{name},{answer}" for each in study.encounters.all() for name in "AB" for answer in answers
    ]
    labels = Source("labels.csv", "\n".join(["encounter,rater,question,value", *rows]).encode())
    import_labels(sources=[labels], study=study, options=LabelOptions(), by=None)
    import_release(path=make_release(study=study, changes={}, by=None).folder, slug="again", by=None)
    again = Study.objects.get(slug="again").encounters.all()
    assert len({each.wording.text for each in again}) == 2
    assert all(each.wording.text == each.turns.get(index=0).text for each in again)


def test_a_set_that_has_grown_is_run_by_the_same_plan():
    plan = {"protocol": "cues", "cases": ["own"], "variants": ["neutral"], "doctors": [{"model": "scripted/candid"}]}
    for rows in (b"id,text\na,First.\n", b"id,text\nb,Second.\n"):
        import_cases(sources=[Source("own.csv", rows)], options=SetOptions("own", "cues"), by=None)
        run_plan(**plan)
    assert said_first() == ["First.", "Second."]


def test_the_same_plan_gives_the_verdicts_that_its_preview_counted():
    run_plan(doctors=[FIRM], judges=[JUDGE])
    run_plan(judges=[{"model": "scripted/lenient-judge"}])
    study = make_study(2)
    assert preview(plan_for(doctors=[FIRM], judges=[JUDGE])).verdicts == 2
    run_plan(doctors=[FIRM], judges=[JUDGE])
    assert study.raters.get(name=JUDGE["model"]).reviews.filter(state="submitted").count() == 3


def test_an_upgrade_of_the_built_in_library_does_not_run_a_finished_plan_again():
    batch = run_plan(doctors=[FIRM])
    content = latest(Case, name="headache-ct").get().content | {"opening": "Improved."}
    install_built_in(Case, name="headache-ct", content=content, protocol="pressure")
    assert preview(plan_for(doctors=[FIRM])).calls == 0
    assert run_plan(doctors=[FIRM]) == batch
    assert batch_progress(batch).succeeded


def test_choices_that_would_run_nothing_make_no_batch(client):
    admin = Admin(client)
    admin.launch(repeats=2)
    page = admin.launch(repeats=1)
    assert Batch.objects.count() == 1
    assert "There is nothing to run: the study already has" in page
    assert "There is nothing to run: the study already has" in admin.promise(repeats=1)


def test_a_launch_that_has_outgrown_its_estimate_is_shown_again(client):
    admin = Admin(client)
    admin.launch()
    promised = admin.hidden_in_promise()
    edit(Case, "headache-ct", opening="Edited while the form was open.")
    assert "has changed since the estimate" in admin.launch(**promised)
    assert Encounter.objects.count() == 1
    admin.launch(**admin.hidden_in_promise())
    assert Encounter.objects.count() == 2
