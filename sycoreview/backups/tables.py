"""Moves the rows of every model between two databases, whichever kind each is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.db.utils import ConnectionHandler

from encounters.jobs.clearing import gone_once_cleared
from encounters.models import Job, WorkerHost
from encounters.models.statements import insert_values

from ..accounts.models import Link

OUR_APPS = ("accounts", "encounters", "annotation")
SIGN_IN_APPS = ("sessions", "axes")  # they refer to accounts, so a restore empties them
# A link that was used since the backup would work again, and a worker that is gone would seem alive.
LEFT_OUT = (Link, WorkerHost)
ROWS_AT_ONCE = 500


def models_of(*labels: str) -> list[type[Model]]:
    return [model for label in labels for model in apps.get_app_config(label).get_models(include_auto_created=True)]


def kept_models() -> list[type[Model]]:
    return [model for model in models_of(*OUR_APPS) if model not in LEFT_OUT]


@contextmanager
def sqlite_file(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """A second connection, for a scratch file."""
    database = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}})["default"]
    database.alias = "backup"
    connections[database.alias] = database
    try:
        yield database
    finally:
        database.close()
        del connections[database.alias]


def create_tables(database: BaseDatabaseWrapper) -> None:
    """Only our own, so that a backup does not depend on which libraries a later version has."""
    with database.schema_editor() as editor:
        for model in models_of(*OUR_APPS):
            if not model._meta.auto_created:
                editor.create_model(model)
    for app, name in MigrationRecorder(connection).applied_migrations():
        if app in OUR_APPS:
            MigrationRecorder(database).record_applied(app, name)


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read sees one moment, and writers carry on. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        try:
            if connection.vendor == "postgresql":
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                lock_tables("ACCESS SHARE")  # a restore's TRUNCATE shows even in a snapshot, so it must wait
            else:
                cursor.execute("BEGIN DEFERRED")
            yield
        finally:
            cursor.execute("ROLLBACK")


def lock_tables(mode: str) -> None:
    """Until the transaction ends. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        tables = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in models_of(*OUR_APPS))
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {tables} IN {mode} MODE")


def empty_tables() -> None:
    tables = [model._meta.db_table for model in models_of(*OUR_APPS, *SIGN_IN_APPS)]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, reset_sequences=True))


def copy_rows(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Call it in a transaction of the target, where references are checked only at the end."""
    unfinished = {}
    if source.alias == connection.alias:
        unfinished = gone_once_cleared(list(Job.objects.filter(finished_at=None)))
    for model in kept_models():
        fields, hidden = model._meta.concrete_fields, unfinished.get(model, set())
        for page in _pages(model, source):
            rows = [row for row in page if row[model._meta.pk.attname] not in hidden]
            # Not `bulk_create`, which would stamp every `auto_now_add` field with the present.
            values = [[field.get_db_prep_save(row[field.attname], target) for field in fields] for row in rows]
            insert_values(target, model, [field.column for field in fields], values)
    with target.cursor() as cursor:
        for statement in target.ops.sequence_reset_sql(no_style(), kept_models()):
            cursor.execute(statement)
    target.check_constraints()


def _pages(model: type[Model], source: BaseDatabaseWrapper) -> Iterator[list[dict[str, Any]]]:
    rest = rows = model._base_manager.using(source.alias).order_by("pk").values()
    while page := list(rest[:ROWS_AT_ONCE]):
        yield page
        rest = rows.filter(pk__gt=page[-1][model._meta.pk.attname])
