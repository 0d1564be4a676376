"""Tells when data cannot be stored, and says why in words that an operator can act on."""

import errno
import os
import sqlite3
import tempfile
from pathlib import Path

FULL = "disk is full, or its quota is used up"
FULL_OR_FAULTY = "disk is full or faulty"
READ_ONLY = "data cannot be written, since it is read-only or belongs to another user"

_PROBE_BYTES = 256 * 1024  # more than a label's save writes
_OF_THE_SYSTEM: dict[int | None, str] = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: FULL,
    errno.EFBIG: FULL,
    errno.EROFS: READ_ONLY,
    errno.EACCES: READ_ONLY,
}
# SQLite reports a quota, or no room for its -shm file, as an I/O error.
_OF_SQLITE = {sqlite3.SQLITE_FULL: FULL, sqlite3.SQLITE_IOERR: FULL_OR_FAULTY, sqlite3.SQLITE_READONLY: READ_ONLY}
_OF_POSTGRESQL = {"53100": FULL}


def storage_trouble(error: BaseException | None) -> str:
    """What is wrong with the storage, if that is what caused this error. It completes a sentence that starts "The"."""
    if error is None:
        return ""
    if isinstance(error, OSError):
        trouble = _OF_THE_SYSTEM.get(error.errno)
    elif isinstance(error, sqlite3.Error):
        trouble = _OF_SQLITE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    else:
        trouble = _OF_POSTGRESQL.get(getattr(error, "sqlstate", ""))
    return trouble or storage_trouble(error.__cause__ or error.__context__)


def trouble_writing(*folders: Path) -> str:
    """Found by really writing, since a count of free space misses quotas, permissions and read-only mounts."""
    try:
        for folder in dict.fromkeys(folders):
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        return storage_trouble(error) or f"data cannot be written ({error.strerror})"
    return ""
