"""A restore that is killed outright leaves the old state or the new."""

import os
import signal
import sys
from itertools import count

import pytest
from django.conf import settings
from django.db import connection, transaction

from annotation.releases.freezing import make_release
from annotation.upkeep.integrity import stored_problems
from encounters.models import AuditEvent, Study
from sycoreview.backups import restoring
from sycoreview.backups.making import make_backup
from sycoreview.setup import prepare
from tests.dumps import all_rows, release_files
from tests.factories import make_study

pytestmark = [pytest.mark.usefixtures("transactional_db"), pytest.mark.processes]

FILE_STEPS = ("os.rename", "shutil.rmtree")
WRITES = ("DELETE", "TRUNCATE", "INSERT")


def state():
    return all_rows(but=[AuditEvent]), release_files()


@pytest.fixture
def states(tmp_path):
    """The backup, and the install as it is and as it would be. Both have a release 1 of "study"."""
    study = make_study(1)
    make_release(study=study, by=None)
    make_backup(target=tmp_path / "backup.zip")
    new = state()
    make_release(study=study, changes={"title": "Second"}, by=None)
    make_release(study=make_study(1, "since"), by=None)
    return tmp_path / "backup.zip", state(), new


def killed(action, when):
    """Whether a child process that does this met a step for which `when` is true, and so was sent SIGKILL."""

    def step(name):
        if when(name):
            os.kill(os.getpid(), signal.SIGKILL)

    def on_statement(execute, sql, *rest):
        if sql.startswith(WRITES):
            step(sql.split()[0])
        if "auditevent" in sql and connection.in_atomic_block:
            transaction.on_commit(lambda: step("committed"))
        return execute(sql, *rest)

    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()
    if not (child := os.fork()):
        try:
            sys.addaudithook(lambda event, _: event in (*FILE_STEPS, "os.rmdir") and step(event))
            with connection.execute_wrapper(on_statement):
                action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def at_step(number, among=None):
    steps = count(1)
    return lambda name: (among is None or name in among) and next(steps) == number


def restore(backup):
    return lambda: restoring.restore_backup(source=backup, replace=True)


def kill_before_the_commit(backup, monkeypatch):
    swap = restoring._swap_releases
    with monkeypatch.context() as patch:
        patch.setattr(restoring, "_swap_releases", lambda *args: swap(*args) or os.kill(os.getpid(), signal.SIGKILL))
        assert killed(restore(backup), lambda name: False)


def left_behind():
    return sorted(each.name for each in (*settings.HOME.glob(".restore-*"), *settings.HOME.glob("releases?*")))


def test_the_next_command_puts_the_old_releases_back_and_keeps_one_made_meanwhile(states, monkeypatch):
    backup, (_, old_files), _ = states
    kill_before_the_commit(backup, monkeypatch)
    hidden = [path.name for folder in settings.HOME.glob(".restore-*") for path in folder.rglob("gold.jsonl")]
    assert hidden == []
    make_release(study=Study.objects.get(slug="since"), changes={"title": "Meanwhile"}, by=None)
    prepare()
    assert (list(stored_problems()), left_behind()) == ([], [])
    assert old_files.items() < release_files().items()


def test_a_command_leaves_a_running_restore_alone(states, monkeypatch):
    backup, _, new = states
    upgrade = restoring._upgrade
    monkeypatch.setattr(restoring, "_upgrade", lambda folder: prepare() or upgrade(folder))
    restore(backup)()
    assert state() == new


@pytest.mark.slow
@pytest.mark.parametrize(
    "among", [(*FILE_STEPS, "committed"), pytest.param(None, marks=pytest.mark.slow)], ids=["main steps", "all steps"]
)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(states, tmp_path, among):
    backup, old, new = states
    make_backup(target=tmp_path / "old.zip")
    seen = []
    while killed(restore(backup), at_step(len(seen) + 1, among)):
        prepare()
        assert list(stored_problems()) == []
        assert left_behind() == []
        seen.append([old, new].index(state()))
        if seen[-1]:
            restore(tmp_path / "old.zip")()
    assert (seen[0], seen[-1], state()) == (0, 1, new)


@pytest.mark.slow
def test_a_kill_while_the_old_releases_are_put_back_loses_nothing(states, monkeypatch):
    backup, old, _ = states
    for step in count(1):
        kill_before_the_commit(backup, monkeypatch)
        was_killed = killed(prepare, at_step(step, (*FILE_STEPS, "os.rmdir")))
        prepare()
        assert (state() == old, left_behind()) == (True, [])
        if not was_killed:
            break
    assert step > 2
