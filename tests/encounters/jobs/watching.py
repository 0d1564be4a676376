"""Counts what each transaction writes, kills a job at a chosen point, and records what people can see."""

import os
import re
import signal
import sqlite3
import zipfile
from contextlib import closing, contextmanager
from itertools import count

from django.db import connection
from django.test import Client

from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from encounters.studies import visible_studies
from sycoreview.backups.making import make_backup
from tests.dumps import release_files
from tests.statements import writes_in

PAGES = ("", "agreement/", "encounters/", "batches/", "sample/", "team/", "judges/", "settings/", "audit/", "releases/")


@contextmanager
def before_each_commit(call):
    """`call` gets the number of rows that are about to be committed."""
    rows, real_commit = 0, connection.commit

    def commit():
        nonlocal rows
        call(rows)
        rows = 0
        real_commit()

    def watch(execute, sql, parameters, many, context):
        nonlocal rows
        if not writes_in([{"sql": sql}]):
            return execute(sql, parameters, many, context)
        if not connection.in_atomic_block:
            call(0)
        result = execute(sql, parameters, many, context)
        if connection.in_atomic_block:
            rows += max(context["cursor"].rowcount, sql.count("), (") + sql.startswith("INSERT"))
        return result

    connection.commit = commit
    try:
        with connection.execute_wrapper(watch):
            yield
    finally:
        del connection.commit


def rows_per_transaction(action):
    sizes = []
    with before_each_commit(sizes.append):
        action()
    return sizes


def killed_at(point, action):
    """Does the action in another process, which gets SIGKILL just before this commit. False if it ended first."""
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        _wait_for_the_server()
        return status != 0
    commits, status = count(), 1
    try:
        with before_each_commit(lambda _: next(commits) == point and os.kill(os.getpid(), signal.SIGKILL)):
            action()
        status = 0
    finally:
        os._exit(status)


def _wait_for_the_server():
    """PostgreSQL takes a moment to notice that a client has gone."""
    while connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
            if cursor.fetchone() == (0,):
                return


def studies_and_releases():
    studies = {study.slug: summarize(Analysis(study)) for study in visible_studies()}
    return studies, {name: text for name, text in release_files().items() if name.partition("/")[0] in studies}


def pages_for(user):
    client = Client()
    client.force_login(user)
    paths = ["/", "/audit/", "/people/", "/scenarios/", "/models/"]
    paths += [f"/studies/{study.slug}/{page}" for study in visible_studies() for page in PAGES]
    tokens = re.compile(r'name="(csrfmiddlewaretoken|form_id)" value="[^"]*"|"[A-Za-z0-9]{64}"')
    return lambda: {path: tokens.sub("", client.get(path).text) for path in paths}


def backed_up(folder):
    make_backup(target=folder / "backup", replace=True)
    with zipfile.ZipFile(folder / "backup") as archive:
        path = archive.extract("sycoreview.sqlite3", folder)
    with closing(sqlite3.connect(path)) as copy:
        return [line for line in copy.iterdump() if not re.search("django_migrations|sqlite_sequence", line)]
