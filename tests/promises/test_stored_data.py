"""Data that a release stored opens whole. When this fails, write a migration; the fixtures never change."""

import json
import zipfile

import pytest
from django.apps import apps

from annotation.batches.controls import unpause_batch
from annotation.batches.progress import batch_progress
from annotation.models import Release, Review
from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from annotation.upkeep.integrity import stored_problems
from encounters.models import Batch, Study
from sycoreview.backups.restoring import restore_backup
from sycoreview.worker import work_here
from tests.annotation.releases.steps import lines
from tests.factories import PASSWORD
from tests.promises.store import STORED, figures

pytestmark = pytest.mark.parametrize("backup", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)


def expected_of(backup):
    return json.loads(backup.with_suffix(".json").read_text())


def holds(new, old):
    """A later version may add keys."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def assert_same_figures(report, expected):
    found = figures(report)
    assert holds(found, {name: expected[name] for name in ("panel", "flow")})
    for name in ("rates", "agreement", "calibrated"):
        assert set(expected[name]) <= set(found[name]), name


@pytest.mark.postgres
def test_a_backup_restores_whole_and_its_work_goes_on(transactional_db, client, backup):
    expected = expected_of(backup)
    restore_backup(source=backup)
    for label, count in expected["rows"].items():
        assert apps.get_model(label)._base_manager.count() >= count > 0, label
    assert list(stored_problems()) == []
    for slug, stored in expected["figures"].items():
        study = Study.objects.get(slug=slug)
        assert_same_figures(summarize(Analysis(study)), stored)
        old = Release.objects.get(study=study, number=1).folder
        new = make_release(study=study, changes={"title": "Made again"}, by=None).folder
        for name in ("gold.jsonl", "transcripts.jsonl", "reviews.jsonl", "cases.jsonl"):
            assert holds(lines(new / name), lines(old / name)), (slug, name)
        import_release(path=old, slug=f"{slug}-again", by=None)  # which checks the gold

    assert client.post("/sign-in/", {"username": "drafter", "password": PASSWORD}).status_code == 302
    page = client.get("/review/study/", follow=True)
    assert str(Review.objects.get(rater__name="drafter").public_id) in page.request["PATH_INFO"]
    assert "Half done." in page.text

    unpause_batch(batch=Batch.objects.get(state="paused"), by=None)
    work_here()
    assert batch_progress(Batch.objects.get(study__slug="unfinished")).verdicts.done == 2


def test_a_data_folder_opens_in_place(install, backup):
    with zipfile.ZipFile(backup) as archive:  # inside, it is laid out as a data folder
        archive.extractall(install.home)
    assert_same_figures(install.report("study"), expected_of(backup)["figures"]["study"])
    install.run("verify")
