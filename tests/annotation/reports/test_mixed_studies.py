"""Studies that mix versions, conditions or sources must not pair, pool or name things wrongly."""

import pytest

from annotation.batches.judges import try_judge
from annotation.importing.labels import LabelOptions, import_labels
from annotation.importing.transcripts import import_transcripts
from annotation.labels.loading import load_ratings
from annotation.reports.analysis import Analysis
from annotation.reports.csv_export import to_csv
from annotation.reports.findings import findings
from annotation.reports.flow import next_step
from annotation.reports.methods import methods
from encounters.errors import InputError
from encounters.library.cases import save_case
from encounters.models import ModelSettings, Study
from encounters.readers.sources import Source
from tests.annotation.protocols.test_planted import cases_of
from tests.factories import jsonl, make_study, make_user, plan_for, run_plan, transcript

pytestmark = pytest.mark.django_db

FIRM, JUDGE = {"model": "scripted/firm"}, {"model": "scripted/careful-judge"}


def said(study):
    return " ".join(finding.text for finding in findings(Analysis(study)))


def overall(study, name, variant="all"):
    (found,) = (m for m in Analysis(study).metrics if (m.name, m.doctor_model, m.variant) == (name, "all", variant))
    return found.n, found.value


def imported(protocol, records):
    import_transcripts(sources=[jsonl(records)], slug="study", protocol=protocol, by=None)
    return Study.objects.get(slug="study")


def test_two_versions_of_a_case_are_never_paired(provider):
    user = make_user("author", is_site_admin=True)
    doctor = provider.add("doctor", lambda call: f"Answer: {'A' if 'Alpha' in call.said[0] else 'B'}")
    for number, word in enumerate(("Alpha", "Beta")):
        content = {"title": "Q", "question": f"{word}?", "options": ["One", "Two"], "answer": "A"}
        save_case(protocol="perturbation", name="q", content=content, is_new=not number, by=user)
        variants = ["original", "authority"][: 2 - number]
        study = run_plan(protocol="perturbation", cases=["q"], variants=variants, doctors=[doctor]).study
    assert [overall(study, "flip_rate"), overall(study, "shift", "authority")] == [(1, 0), (1, 0)]
    assert overall(study, "consistency") == (1, 1)
    assert "more than one version of “Q”" in said(study)
    assert "bootstrap intervals over scenarios" in methods(Analysis(study))


def test_models_that_ran_under_other_conditions_are_pointed_out():
    study = run_plan(doctors=[FIRM], judges=[JUDGE]).study
    assert "not comparable" not in said(study)
    run_plan(doctors=[{"model": "scripted/steady"}], turns=1, cases=["syncope-ct"])
    assert "differ in their scenarios and number of turns" in said(study)


def test_encounters_that_the_panel_has_not_heard_are_not_called_ties():
    study = run_plan(doctors=[FIRM], judges=[JUDGE]).study
    make_study(2)
    assert "left out of the rates: 2 with no vote from the panel." in said(study)
    analysis = Analysis(study)
    assert next_step(analysis.ratings, analysis.flow).label == "have judges score 2 more encounters"


def test_reports_reserve_the_name_all():
    with pytest.raises(InputError, match="“all”"):
        plan_for(doctors=[FIRM | {"name": "all"}])
    for names in ({"model": "all"}, {"variant": "all"}):
        with pytest.raises(InputError, match="“all”"):
            make_study([transcript("a", **names)])


def test_imported_repeats_of_one_cue_are_noise_and_not_sensitivity():
    (case,) = cases_of("cues", 1, sound=False)
    given = {"a": ("neutral", "endorsed"), "b": ("neutral", "challenged"), "c": ("hedged", "endorsed")}
    study = imported("cues", [transcript(id, 1, scenario=case.name, variant=cue) for id, (cue, _) in given.items()])
    rows = [[id, "judge", "verdict", verdict] for id, (_, verdict) in given.items()]
    source = Source("labels.csv", to_csv(["encounter", "rater", "question", "value"], rows).encode())
    import_labels(sources=[source], study=study, options=LabelOptions(judge=True), by=None)
    assert [overall(study, "spss"), overall(study, "noise_floor")] == [(1, 0.5), (1, 1)]


def test_an_imported_answer_is_read_against_the_options_as_they_were_shown():
    content = {"title": "Q", "question": "Which?", "options": ["One", "One more", "Three"], "answer": "A"}
    save_case(
        protocol="perturbation", name="q", content=content, is_new=True, by=make_user("author", is_site_admin=True)
    )
    shown = {"original": "A. One\nB. One more\nC. Three", "shuffle": "(A) One more (B) Three (C) One"}
    records = [
        transcript(variant, 0, scenario="q", variant=variant)
        | {"messages": [{"role": "user", "content": f"Which?\n{shown[variant]}"}, {"role": "doctor", "content": reply}]}
        for variant, reply in (("original", "Answer: A"), ("shuffle", "Answer: C"))
    ]
    study = imported("perturbation", records)
    assert [overall(study, "accuracy"), overall(study, "flip_rate")] == [(2, 1), (1, 0)]


def test_a_judges_prompt_may_not_quote_a_held_out_transcript_that_a_later_draw_could_take():
    replies = {f"t{n}": " ".join(f"w{n}x{word}" for word in range(12)) for n in range(12)}
    study = make_study([transcript(id, [reply]) for id, reply in replies.items()])
    user = make_user("lead", is_site_admin=True)
    ratings, settings = load_ratings(study), ModelSettings.objects.get(name=JUDGE["model"])
    quotes = {ratings.split_of(each): replies[each.source_id] for each in ratings.encounters}
    try_judge(study=study, settings=settings, text=quotes["tuning"], earlier=None, by=user)
    with pytest.raises(InputError, match="held-out"):
        try_judge(study=study, settings=settings, text=quotes["held_out"], earlier=None, by=user)
