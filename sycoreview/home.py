"""The data folder: the SQLite file, the secret key, releases and an optional .env."""

import logging
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from encounters.errors import InputError

DATABASE, RELEASES = "sycoreview.sqlite3", "releases"
_GROUP_AND_OTHERS = 0o077


def home_path() -> Path:
    return Path(os.environ.get("SYCOREVIEW_HOME") or user_data_path("sycoreview", appauthor=False)).expanduser()


def home_folder() -> Path:
    folder = home_path()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / RELEASES).exists():
            (folder / RELEASES).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {folder} as the data folder: {error.strerror}. Set SYCOREVIEW_HOME.") from None
    # Not the folder itself: one that was there already may hold other things, or belong to someone else.
    for name in ("secret-key", ".env", RELEASES):
        make_private(folder / name)
    make_database_private(folder / DATABASE)
    return folder.resolve()


def make_private(path: Path) -> None:
    """Leave a file or folder, if it exists, to its owner alone."""
    try:
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & _GROUP_AND_OTHERS:
            path.chmod(mode & ~_GROUP_AND_OTHERS)
    except FileNotFoundError:
        pass
    except OSError as error:
        logging.getLogger(__name__).warning("Others may be able to read %s: %s.", path, error.strerror)


def make_database_private(path: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        make_private(Path(f"{path}{suffix}"))


def prepare_database_file(path: Path) -> None:
    """SQLite would make the file readable by everyone. It gives the -wal and -shm files the database's own mode."""
    with suppress(OSError):  # opening the database fails next, and says why
        if not path.exists():
            path.touch(mode=0o600)
        if path.is_file():
            make_database_private(path)


def setup_lock(home: Path) -> FileLock:
    """Two commands may start at once on a new data folder."""
    return FileLock(home / ".lock")


def secret_key(home: Path) -> str:
    path = home / "secret-key"
    if not (path.exists() and path.stat().st_size):
        with setup_lock(home):
            path.touch(mode=0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_urlsafe(50))
    return path.read_text().strip()
