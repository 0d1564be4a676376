"""What the commands promise to scripts: exit codes, and what goes to which stream."""

import json
import os
import signal
import urllib.request
from pathlib import Path

import pytest

from tests.commands import Install, write_plan
from tests.factories import transcript
from tests.services import wait_until

SCRIPTED = {"doctors": [{"model": "scripted/firm"}], "cases": ["headache-ct"], "variants": ["fear"], "turns": 1}


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    return Install(tmp_path_factory.mktemp("home"))


@pytest.mark.slow
def test_a_study_by_commands_alone(install, tmp_path):
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps(transcript(n)) for n in range(3)))
    install.run("import", "transcripts", tmp_path / "t.jsonl", "--study", "s")
    judged = install.run("judge", "s", write_plan(tmp_path, judges=[{"model": "scripted/careful-judge"}], **SCRIPTED))
    assert "Verdicts: 3 of 3 usable" in judged.stdout
    assert "4 reviews to give: about 1 minute" in install.run("sample", "s", "--per-model", 2).stdout
    invited = install.run("invite", "new reviewer", "--study", "s", "--base-url", "https://review.example/")
    assert invited.stdout.startswith("https://review.example/welcome/")
    install.run("report", "s", "--html", tmp_path / "report.html")
    assert "A panel of 1 judge" in (tmp_path / "report.html").read_text()
    assert "no encounter is gold yet" in install.run("release", "s", "--out", tmp_path / "out").stderr
    (tmp_path / "out/labels.csv").write_text("")
    assert "labels.csv has changed" in install.run("verify", tmp_path / "out", status=1).stdout
    assert "--yes" in install.run("delete", "s", status=2).stderr
    install.run("delete", "s", "--yes")
    assert "no study “s”" in install.run("report", "s", status=2).stderr


@pytest.mark.slow
def test_a_dry_run_writes_nothing(install, tmp_path):
    assert "1 new encounter of 1 turn" in install.run("run", write_plan(tmp_path, **SCRIPTED), "--dry-run").stdout
    install.run("report", "planted", status=2)


@pytest.mark.slow
def test_a_port_in_use_is_named_and_the_worker_ends_with_a_killed_server(install):
    with install.serving() as server:
        assert urllib.request.urlopen(f"{server.url}/healthz").read() == b"ok\n"
        assert (
            "is in use"
            in install.run("serve", "--no-browser", "--port", server.url.rpartition(":")[2], status=2).stderr
        )
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
        if not children.exists():
            pytest.skip("finding the worker needs /proc")
        status = Path(f"/proc/{int(children.read_text())}/status")
        os.kill(server.pid, signal.SIGKILL)
        wait_until(lambda: not status.exists() or "zombie" in status.read_text())


def test_the_models_and_their_migrations_agree(install):
    install.run("manage", "makemigrations", "--check", "--dry-run")
