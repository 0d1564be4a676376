"""Lets `backup` read a data folder that it cannot write in. Nothing here needs Django, which would write there."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from encounters.errors import ConflictError, InputError

from ..home import DATABASE, RELEASES, home_path
from ..storage import trouble_writing


@contextmanager
def writable_home(*, beside: Path) -> Iterator[None]:
    """Point SYCOREVIEW_HOME at a copy of the data folder, if the folder itself is read-only or full.

    Even reading takes a lock, SQLite's side files and perhaps a migration.
    """
    home = home_path().resolve()
    if not home.is_dir() or _is_writable(home):
        yield
        return
    try:
        scratch = tempfile.TemporaryDirectory(dir=beside.parent, prefix=".backup-")
    except OSError as error:
        raise InputError(f"Cannot back up to {beside}: {error.strerror}.") from None
    with scratch as copy:
        try:
            _fill(home, Path(copy))
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot copy {home} to {beside.parent}: {error}.") from None
        os.environ["SYCOREVIEW_HOME"] = copy
        yield


def _is_writable(home: Path) -> bool:
    database = home / DATABASE
    return not trouble_writing(home) and (os.access(database, os.W_OK) or not database.exists())


def _fill(home: Path, copy: Path) -> None:
    if (home / ".env").exists():  # it may name the database
        (copy / ".env").symlink_to(home / ".env")
    (copy / RELEASES).mkdir()
    for study in (home / RELEASES).glob("*"):
        (copy / RELEASES / study.name).symlink_to(study)
    if (home / DATABASE).exists():
        _copy_database(home / DATABASE, copy / DATABASE)


def _copy_database(source: Path, target: Path) -> None:
    """SQLite can read a read-only database only while another process keeps its side files there."""
    log, index = Path(f"{source}-wal"), Path(f"{source}-shm")
    if log.exists() and index.exists():
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(target)) as copy,
        ):
            original.backup(copy)
        return
    changed_at = source.stat().st_mtime_ns
    shutil.copyfile(source, target)
    if log.exists():
        shutil.copyfile(log, f"{target}-wal")
    if source.stat().st_mtime_ns != changed_at:
        raise ConflictError(f"{source} changed while it was being copied. Take the backup again.")
