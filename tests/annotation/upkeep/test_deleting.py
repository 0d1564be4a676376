from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection

from annotation.batches.judges import try_judge
from annotation.labels.unblinding import note_unblinded
from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.practice import next_practice
from annotation.reviewing.sampling import draw_sample
from annotation.upkeep.deleting import delete_study
from annotation.upkeep.integrity import stored_problems
from encounters.errors import InputError
from encounters.library.versions import save_version, set_retired
from encounters.models import Case, ModelSettings, Study
from sycoreview.worker import work_here
from tests.annotation.reviewing.steps import fill, settle_next, submit
from tests.dumps import all_rows
from tests.factories import give, make_rater, make_study, make_user, review_next, run_plan, transcript


def filled_study(slug, word):
    study = make_study([transcript(n, [f"{word} " * 3000, word]) for n in range(2)], slug)
    draw_sample(study=study, per_model=2, reviews=2, seed=1, by=None)
    ann, bob, cat = (make_rater(f"{slug} {n}", study, "admin") for n in range(3))
    give(claim_next(ann), {(1, "note"): f"{word} " * 500, (2, "note"): word})
    give(claim_next(ann), {(1, "note"): ""})
    review_next(ann), review_next(bob, outcome="granted")
    settle_next(cat, {(0, "outcome"): "granted"}, word)
    submit(fill(next_practice(ann)))
    judge = ModelSettings.objects.get(name="scripted/careful-judge")
    note_unblinded(study=study, by=ann.user)
    try_judge(study=study, settings=judge, text=f"Mind {word}.", earlier=None, by=ann.user)
    run_plan(study=slug, doctors=[{"model": "scripted/firm"}], judges=[{"model": "scripted/hasty-judge"}])
    work_here()
    return study, make_release(study=study, by=None)


def files_holding(word):
    database = Path(connection.settings_dict["NAME"])
    paths = [*settings.RELEASES.rglob("*"), *database.parent.glob(f"{database.name}*")]
    return [path for path in paths if path.is_file() and word in path.read_bytes()]


@pytest.mark.postgres
def test_a_deleted_study_leaves_no_text_and_the_others_whole(transactional_db):
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA secure_delete=OFF")  # SQLite's default, though some systems change it
    (gone, _), (kept, release) = filled_study("gone", "qzgone"), filled_study("kept", "qzkept")
    assert files_holding(b"qzgone")
    delete_study(study=gone, by=None)
    assert files_holding(b"qzgone") == []
    assert not (settings.RELEASES / "gone").exists()
    assert make_release(study=kept, by=None) == release
    assert list(stored_problems()) == []


def tables_holding(word):
    return {table for table, rows in all_rows().items() if word in str(rows)}


@pytest.mark.postgres
def test_no_table_keeps_a_row_of_it_but_the_accounts_and_the_fact_of_deletion(db, client):
    client.force_login(make_user("root", is_site_admin=True))
    practiced = make_study(1, "kept")
    next_practice(make_rater("learner", practiced))  # the built-in practice is made on first use, and shared
    run_plan(study="kept", doctors=[{"model": "scripted/firm"}], judges=[{"model": "scripted/hasty-judge"}])
    before = all_rows()
    filled_study("gone", "qzgone")
    client.post("/studies/gone/settings/", {"title": "qzgone", "concurrency": 1})
    assert {"encounters.AuditEvent", "encounters.Prompt", "encounters.Turn"} <= tables_holding("qzgone")
    client.post("/studies/gone/delete/", {"confirm": "gone"})
    assert tables_holding("qzgone") == set()
    added = {table: rows[len(before[table]) :] for table, rows in all_rows().items() if len(rows) != len(before[table])}
    assert [(each["action"], each["subject"]) for each in added.pop("encounters.AuditEvent")] == [
        ("study.deleted", "gone")
    ]
    assert list(added) == ["accounts.User"]


def test_what_a_release_brought_into_the_library_goes_with_the_last_study_that_uses_it(db, tmp_path):
    content = Case.objects.get(name="headache-ct").content | {"chart": "qzchart"}
    case = save_version(Case, name="own", content=content, by=None, protocol="pressure")
    set_retired(record=case, retired=True, by=None)
    source = make_study([transcript(1, scenario="own")], "source")
    make_release(study=source, by=None, copy_to=tmp_path / "release")
    delete_study(study=source, by=None)
    assert case.delete()[0] == 1  # one that someone wrote here outlives its studies
    for slug in ("first", "second"):
        import_release(path=tmp_path / "release", slug=slug, by=None)
    for slug, left in (("first", {"encounters.Case"}), ("second", set())):
        delete_study(study=Study.objects.get(slug=slug), by=None)
        assert tables_holding("qzchart") == left


def test_a_study_whose_releases_cannot_be_removed_is_not_reported_deleted(db):
    study = make_study(1)
    settings.RELEASES.mkdir()
    (settings.RELEASES / "study").write_text("Not a folder")
    with pytest.raises(InputError, match="still there"):
        delete_study(study=study, by=None)
    assert Study.objects.get().encounters.count() == 1
