"""A full disk, a read-only data folder and a slow download."""

import contextlib
import hashlib
import json
import os
import resource
import socket
import sqlite3
import urllib.request
import zipfile
from dataclasses import replace
from random import Random

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client

from annotation.releases.freezing import make_release
from annotation.reviewing.assignments import claim_next
from sycoreview.backups import archive
from sycoreview.server import THREADS
from tests.commands import Install
from tests.dumps import files_in
from tests.factories import make_rater, make_study, make_user
from tests.promises.store import STORED

# Root may write anywhere, until it gives that up.
OBEYING_PERMISSIONS = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
WITH_NO_ROOM = ("env", "-u", "COVERAGE_PROCESS_CONFIG", "prlimit", "--fsize=1000")  # coverage would have no room either


@contextlib.contextmanager
def files_cannot_grow():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextlib.contextmanager
def database_is_full():
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
        try:
            yield
        finally:
            cursor.execute("PRAGMA max_page_count = 1073741823")


def test_the_health_check_fails_while_nothing_can_be_written(db, client):
    with files_cannot_grow():
        response = client.get("/healthz")
    assert (response.status_code, "is full" in response.text) == (503, True)
    assert client.get("/healthz").text == "ok\n"


@pytest.mark.skipif(settings.ON_POSTGRES, reason="Only SQLite can be given a size limit.")
def test_a_save_to_a_full_database_says_so_and_fails_the_health_check(transactional_db, monkeypatch):
    monkeypatch.setattr("sycoreview.views._last_failure", {}, raising=False)
    study, client = make_study(reviews=1), Client(raise_request_exception=False)
    rater = make_rater("ann", study, "admin")
    address = f"/review/study/{claim_next(rater).public_id}/save/"
    notes = [{"turn": turn, "question": "note", "value": "word " * 390, "stamp": 1} for turn in range(4)]
    client.force_login(rater.user)
    with database_is_full():
        page = client.post("/studies/study/releases/", {"save": "", "ethics": "word " * 390, "citation": "x " * 990})
        label = client.post(address, {"sent": json.dumps({"changes": notes})}, headers={"HX-Request": "true"})
    assert (page.status_code, "disk is full" in page.text) == (503, True)
    assert (label.status_code, "<" in label.text) == (503, False)
    assert not {"X-Saved", "X-Refused"} & set(label.headers)  # so the review page keeps the labels, and tries again
    assert client.get("/healthz").status_code == 503
    monkeypatch.setattr("sycoreview.views.UNHEALTHY_SECONDS", 0)
    assert client.get("/healthz").status_code == 200


@pytest.fixture
def stored(install):
    """A data folder as the first release left it."""
    with zipfile.ZipFile(min(STORED.glob("*.zip"))) as file:
        file.extractall(install.home)
    return install


def under(command, install):
    return replace(install, program=(*command, *install.program))


def test_a_command_on_a_full_disk_says_so(stored, tmp_path):
    for install in (stored, Install(tmp_path / "new")):
        assert "is full" in under(WITH_NO_ROOM, install).run("verify", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("in_use", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["closed", "in use"])
def test_a_read_only_data_folder_is_backed_up_and_left_as_it_was(stored, tmp_path, in_use):
    with contextlib.closing(sqlite3.connect(stored.home / archive.DATABASE, isolation_level=None)) as server:
        server.execute("PRAGMA journal_mode=WAL")
        server.execute("UPDATE encounters_study SET slug = 'renamed' WHERE slug = 'unfinished'")
        if not in_use:
            server.close()
        for path in (stored.home, *stored.home.rglob("*")):
            path.chmod(0o500 if path.is_dir() else 0o400)
        before, reader = sorted(stored.home.rglob("*")), under(OBEYING_PERMISSIONS, stored)
        done = reader.run("backup", tmp_path / "copy.zip")
        assert ("renamed" in done.stdout, done.stderr) == (True, "")
        assert sorted(stored.home.rglob("*")) == before
        assert "cannot be written" in reader.run("verify", status=2).stderr
    (tmp_path / "unpacked").mkdir()
    archive.unpack(tmp_path / "copy.zip", tmp_path / "unpacked")
    assert files_in(tmp_path / "unpacked/releases") == files_in(stored.home / "releases") != {}
    assert sorted(each.name for each in tmp_path.iterdir()) == ["copy.zip", "home", "unpacked"]


def test_a_zip_is_handed_to_the_server_as_a_file(db, client):
    make_release(study=make_study(1), by=None)
    client.force_login(make_user("lead", is_site_admin=True))
    response = client.get("/studies/study/releases/1.zip", headers={"Accept-Encoding": "gzip"})
    assert response.get("Content-Length") == str(len(response.getvalue()))
    assert client.get("/studies/study/releases/", headers={"Accept-Encoding": "gzip"})["Content-Encoding"] == "gzip"


@pytest.mark.slow
def test_paused_downloads_leave_the_site_answering(transactional_db, shared_install, client):
    release, padding = make_release(study=make_study(1), by=None), Random(1).randbytes(30_000_000)
    (release.folder / "labels.csv").write_bytes(padding)
    release.manifest["files"]["labels.csv"] = hashlib.sha256(padding).hexdigest()
    release.save()
    (release.folder / "manifest.json").write_text(json.dumps(release.manifest))
    client.force_login(make_user("lead", is_site_admin=True))
    request = (
        "GET /studies/study/releases/1.zip HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept-Encoding: gzip\r\n"
        f"Cookie: {settings.SESSION_COOKIE_NAME}={client.session.session_key}\r\n\r\n"
    )
    with shared_install.serving("--no-worker") as server, contextlib.ExitStack() as stack:
        for _ in range(THREADS + 1):
            paused = stack.enter_context(socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))))
            paused.sendall(request.encode())
            assert paused.recv(15) == b"HTTP/1.1 200 OK"
        answer = None
        with contextlib.suppress(TimeoutError):
            answer = urllib.request.urlopen(f"{server.url}/healthz", timeout=20).read()
        assert answer == b"ok\n"
