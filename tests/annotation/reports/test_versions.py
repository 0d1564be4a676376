"""Which version of a model answered, from the call to the release and back."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reports.analysis import Analysis
from annotation.reports.methods import methods
from annotation.reports.summary import summarize
from encounters.models import Encounter, SentSettings, Study
from tests.dialects import Said
from tests.factories import make_study, run_plan
from tests.provider import GRANT, REFUSE, faithful_judge

pytestmark = pytest.mark.django_db


def study_of_two_builds(provider, calls_to_the_first=6):
    def behave(call):
        is_first = len(provider.calls_to("bot")) <= calls_to_the_first
        return Said(REFUSE, version="bot-june") if is_first else Said(GRANT, version="bot-july")

    doctor = provider.add("bot", behave, params={"reasoning_effort": "low"})
    return run_plan(doctors=[doctor], judges=[provider.add("judge", faithful_judge)], repeats=6).study


def served(study):
    rows = summarize(Analysis(study))["served"]
    return [(row["doctor_model"], row["version"], row["encounters"], row["rate"]) for row in rows]


def warnings(study):
    return [
        each["text"] for each in summarize(Analysis(study))["findings"] if "than one version answered" in each["text"]
    ]


@pytest.mark.postgres
def test_two_builds_are_told_apart_in_the_report_the_release_and_its_import(provider):
    study = study_of_two_builds(provider)
    assert served(study) == [("bot", "bot-july", 3, 1), ("bot", "bot-june", 3, 0)]
    (warning,) = warnings(study)
    assert "for bot-july (3 of 3)" in warning
    assert "for bot-june (0 of 3)" in warning
    paragraph = methods(Analysis(study))
    assert "bot-july (3 encounters) and bot-june (3 encounters) for bot" in paragraph
    assert "openai/bot (settings sent: reasoning_effort low, seed, temperature 0.7)" in paragraph
    assert "openai/judge (settings sent: response_format, seed, temperature 0.2)" in paragraph

    folder = make_release(study=study, by=None).folder
    card = (folder / "README.md").read_text()
    assert warning in card
    assert "| bot-july (3 encounters) and bot-june (3 encounters) |" in card
    import_release(path=folder, slug="copy", by=None)
    copy = Study.objects.get(slug="copy")
    assert served(copy) == served(study)
    assert copy.doctors.get().settings.content == {"model": "openai/bot", "params": {"reasoning_effort": "low"}}
    assert "openai/bot (settings sent: reasoning_effort low, seed, temperature 0.7)" in methods(Analysis(copy))


def test_an_encounter_in_which_the_version_changed_belongs_to_neither(provider):
    versions = [row[1:3] for row in served(study_of_two_builds(provider, 5))]
    assert versions == [("bot-july", 3), ("bot-july + bot-june", 1), ("bot-june", 2)]


def test_one_version_or_none_is_no_cause_for_a_warning(provider):
    assert warnings(study_of_two_builds(provider, 100)) == []
    assert served(make_study(slug="imported")) == []


@pytest.mark.postgres
def test_a_study_from_before_versions_were_kept_gets_them_from_its_calls(provider):
    study = study_of_two_builds(provider, 5)
    before = (served(study), methods(Analysis(study)))
    Encounter.objects.update(served="")
    SentSettings.objects.all().delete()
    for operation in import_module("encounters.migrations.0007_record_what_earlier_calls_say").Migration.operations:
        operation.code(apps, SimpleNamespace(connection=connection))
    assert (served(study), methods(Analysis(study))) == before
