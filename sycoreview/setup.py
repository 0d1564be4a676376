"""Gets a process ready to use the database. Every command that needs one starts here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from encounters.errors import InputError

from . import locks
from .home import setup_lock
from .storage import storage_trouble


def start_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sycoreview.settings")
    django.setup()


def prepare() -> None:
    start_django()
    from annotation.reports.revisions import install_triggers

    from .backups.swapping import tidy_after_killed_restore

    with alone():
        executor = MigrationExecutor(connection)
        if newer := unknown_migrations(executor.loader):
            raise InputError(f"A newer version of sycoreview has used this database ({newer[0]}). Upgrade first.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
        install_triggers()  # a migration that was killed may have left none
        tidy_after_killed_restore()
        install_built_ins()


@contextmanager
def alone() -> Iterator[None]:
    """Other processes wait to start. On PostgreSQL they may be on other machines, where a file lock cannot reach."""
    with setup_lock(settings.HOME):
        try:
            connection.ensure_connection()
        except DatabaseError as error:
            if storage_trouble(error):
                raise
            raise InputError(f"Cannot open the database: {error}") from None
        with locks.holding(locks.SETTING_UP):
            yield


def unknown_migrations(loader: MigrationLoader) -> list[str]:
    """Those that a database has had and this version has not. One that was squashed into another is known."""
    squashed = {key for migration in loader.disk_migrations.values() for key in migration.replaces}
    unknown = set(loader.applied_migrations) - set(loader.disk_migrations) - squashed
    return sorted(f"{app}.{name}" for app, name in unknown)


def install_built_ins() -> None:
    from annotation.labels.setup import install_rubrics
    from encounters.library.built_ins import install_library

    install_library()
    install_rubrics()
