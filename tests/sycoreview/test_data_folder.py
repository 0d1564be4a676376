"""What the data folder holds is its owner's alone, and what the commands do to accounts in it."""

import sqlite3
from contextlib import closing

import pytest

from sycoreview.home import home_folder

PRIVATE = ["sycoreview.sqlite3", "sycoreview.sqlite3-wal", "sycoreview.sqlite3-shm", "secret-key", ".env", "releases"]


def open_to_others(folder, names):
    return [name for name in names if (folder / name).stat().st_mode & 0o077]


def rows(install, query):
    with closing(sqlite3.connect(install.home / "sycoreview.sqlite3")) as database:
        return database.execute(query).fetchall()


def test_files_that_an_earlier_version_left_readable_are_closed(tmp_path, monkeypatch):
    for name in (*PRIVATE[:-1], "notes.txt"):
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o644)
    (tmp_path / "releases").mkdir()
    (tmp_path / "releases").chmod(0o755)
    monkeypatch.setenv("SYCOREVIEW_HOME", str(tmp_path))
    home_folder()
    assert open_to_others(tmp_path, [*PRIVATE, "notes.txt"]) == ["notes.txt"]


@pytest.mark.slow
def test_nothing_new_in_a_folder_that_exists_is_readable_by_others(install, tmp_path):
    home = tmp_path / "home"
    home.mkdir(mode=0o755, exist_ok=True)
    install.run("backup", home / "backup.zip")
    install.run("restore", home / "backup.zip")
    with closing(sqlite3.connect(home / "sycoreview.sqlite3")) as database:
        database.execute("SELECT count(*) FROM accounts_user")
        assert open_to_others(home, {*PRIVATE, "backup.zip"} - {".env"}) == []


@pytest.mark.slow
def test_the_invite_command_says_whose_account_it_is_and_keeps_their_role(install):
    install.run("invite", "Ann", "--study", "first", "--role", "admin")
    again = install.run("invite", "ann", "--study", "first")
    assert rows(install, "SELECT role FROM encounters_member") == [("admin",)]
    for told in ("existing account “Ann”", "stays an admin", "earlier link for Ann"):
        assert told in " ".join(again.stderr.split())
    install.run("invite", "ann", "--study", "second", "--new", status=2)
    assert rows(install, "SELECT slug FROM encounters_study") == [("first",)]
