"""Restores a backup of this version or any earlier one: all of it, or none."""

import filecmp
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.db.migrations.executor import MigrationExecutor

from encounters import audit
from encounters.errors import InputError
from encounters.studies import visible_studies

from ..setup import alone, install_built_ins, unknown_migrations
from ..storage import storage_trouble
from . import archive, swapping, tables
from .archive import DamageError
from .replacing import is_new_install


def restore_backup(*, source: Path, replace: bool = False) -> list[str]:
    """Returns the studies' names."""
    # In the data folder, so that the releases can be moved into place in one step.
    with swapping.restore_lock(), tempfile.TemporaryDirectory(dir=settings.HOME, prefix=swapping.SCRATCH) as scratch:
        folder = Path(scratch)
        manifest = archive.unpack(source, folder)
        try:
            _check_room(folder, replace)
            _upgrade(folder)
            with alone():
                return _replace_everything(folder, manifest, replace)
        except (DatabaseError, ValidationError, ValueError, TypeError) as error:
            if trouble := storage_trouble(error):
                raise DamageError(f"the {trouble}") from None
            raise DamageError(f"its data cannot be copied ({str(error).partition(chr(10))[0]})") from None
        except OSError as error:
            raise DamageError(f"{settings.RELEASES} cannot be replaced ({error.strerror})") from None


def _replace_everything(folder: Path, manifest: archive.Manifest, replace: bool) -> list[str]:
    swapping.settle_releases()  # of a restore that was killed while this one waited
    try:
        with transaction.atomic():
            studies = _load(folder, manifest, replace)
            _swap_releases(folder)
    finally:
        with suppress(DatabaseError, OSError):  # the next command tries again, and says what is wrong
            swapping.settle_releases()
    return studies


def _upgrade(folder: Path) -> None:
    with tables.sqlite_file(folder / archive.DATABASE) as copy:
        executor = MigrationExecutor(copy)
        if newer := unknown_migrations(executor.loader):
            raise DamageError(f"a newer sycoreview made it ({newer[0]}), so upgrade first")
        if not {app for app, _ in executor.loader.applied_migrations} & set(tables.OUR_APPS):
            raise DamageError("its database is not sycoreview's")
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if not any(migration.app_label in tables.OUR_APPS for migration, _ in plan):
        return
    # A process of its own, whose only database and data folder are the copy's: no migration can touch the real ones.
    own = {"SYCOREVIEW_HOME": str(folder), "DATABASE_URL": "", "DJANGO_SETTINGS_MODULE": "sycoreview.settings"}
    command = [sys.executable, "-P", "-m", "sycoreview", "manage", "migrate", "--no-input"]
    done = subprocess.run(command, env=os.environ | own, capture_output=True, text=True)
    if done.returncode:
        raise DamageError(f"it cannot be upgraded to this version ({done.stderr.strip().rpartition(chr(10))[2]})")


def _load(folder: Path, manifest: archive.Manifest, replace: bool) -> list[str]:
    tables.lock_tables("ACCESS EXCLUSIVE")
    _check_room(folder, replace)  # again, now that nobody can write
    tables.empty_tables()
    with tables.sqlite_file(folder / archive.DATABASE) as copy:
        tables.copy_rows(copy, connections[DEFAULT_DB_ALIAS])
    install_built_ins()
    taken_at = manifest.created_at.isoformat(timespec="seconds")
    facts = {"taken_at": taken_at, "replace": replace, "id": swapping.id_of(folder)}
    audit.record(swapping.RESTORED, f"version {manifest.version}", by=None, new=facts)
    return list(visible_studies().order_by("slug").values_list("slug", flat=True))


def _check_room(folder: Path, replace: bool) -> None:
    if not replace and _holds_data(folder):
        raise InputError(
            "This install holds data, and a restore would replace all of it: every account, study and stored release. "
            "Back it up and add --replace, or restore into a new install. Nothing was changed."
        )


def _holds_data(folder: Path) -> bool:
    if not is_new_install():
        return True
    # Someone who has pointed DATABASE_URL at a new database still has the old one's releases.
    for path in filter(Path.is_file, settings.RELEASES.rglob("*")):
        twin = folder / archive.RELEASES / path.relative_to(settings.RELEASES)
        if not (twin.is_file() and filecmp.cmp(path, twin, shallow=False)):
            return True
    return False


def _swap_releases(folder: Path) -> None:
    """The last step before the commit, which may yet fail."""
    swapping.swap_in(folder / archive.RELEASES, swapping.id_of(folder))
