import sqlite3
from contextlib import closing
from itertools import count

import pytest
from django.db import connection

from annotation.releases.freezing import make_release
from annotation.upkeep.deleting import delete_study
from annotation.upkeep.integrity import stored_problems
from encounters.errors import InputError
from encounters.jobs import erasing
from encounters.jobs.clearing import clear_abandoned
from encounters.models import Study
from tests.annotation.upkeep.test_deleting import files_holding, tables_holding
from tests.encounters.jobs.watching import backed_up, killed_at, pages_for, studies_and_releases
from tests.factories import make_study, make_user, transcript


def released_study():
    study = make_study([transcript(1, ["qzgone"])], "qzslug")
    make_release(study=study, by=None)
    return study


@pytest.mark.slow
@pytest.mark.postgres
def test_a_kill_at_any_step_leaves_the_whole_study_or_none(transactional_db):
    found = []
    for point in count():
        study = Study.objects.first() or released_study()
        old = studies_and_releases()
        if not killed_at(point, lambda study=study: delete_study(study=study, by=None)):
            break
        assert list(stored_problems()) == []
        assert studies_and_releases() in (old, ({}, {}))
        found.append(Study.objects.exists())
        clear_abandoned()
        assert bool(files_holding(b"qzgone")) == bool(tables_holding("qzgone")) == found[-1], point
    assert set(found) == {True, False}


def test_a_half_deleted_study_is_on_no_page_and_in_no_backup(transactional_db, tmp_path):
    pages, study = pages_for(make_user("root", is_site_admin=True)), released_study()
    Study.objects.update(title="qztitle")
    make_user("lead", study, "admin")
    assert killed_at(2, lambda: delete_study(study=study, by=None))
    assert tables_holding("qzgone")
    assert [path for path, text in pages().items() if "qztitle" in text] == []
    assert [line for line in backed_up(tmp_path) if "qzgone" in line or "qztitle" in line] == []


@pytest.fixture
def reader(transactional_db, monkeypatch):
    """Holds a snapshot, as a backup does."""
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite's file is rewritten.")
    monkeypatch.setattr(erasing, "PATIENCE_SECONDS", 0)
    released_study()
    connection.cursor().execute("PRAGMA busy_timeout=200")
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT count(*) FROM encounters_turn").fetchall()
        yield other
    connection.close()


def test_the_page_does_not_say_deleted_while_a_backup_keeps_the_text_in_the_file(reader, client):
    client.force_login(make_user("root", is_site_admin=True))
    page = client.post("/studies/qzslug/delete/", {"confirm": "qzslug"}, follow=True).text
    assert "Deleted" not in page
    assert "its text is still in the database" in page
    reader.execute("ROLLBACK")
    clear_abandoned()
    assert files_holding(b"qzgone") == []


def test_the_command_finishes_a_deletion_that_a_backup_held_up(reader, shared_install):
    with pytest.raises(InputError, match="sycoreview delete qzslug"):
        delete_study(study=Study.objects.get(), by=None)
    reader.execute("ROLLBACK")
    assert shared_install.run("delete", "qzslug").stdout == "Deleted qzslug.\n"
    assert files_holding(b"qzgone") == []
