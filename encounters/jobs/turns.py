"""One job at a time for each study. The lock ends with its process, so a killed job is known for one at once."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from filelock import FileLock, Timeout

_JOB_LOCKS = 0x53594302  # the first of an advisory lock's two numbers


@contextmanager
def turn(slug: str, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether it has the turn, which with `wait` is always. Take it before any transaction."""
    key = zlib.crc32(slug.lower().encode()) >> 1
    lock = _file_lock if connection.vendor == "sqlite" else _advisory_lock
    with lock(key, wait) as taken:
        yield taken


def is_taken(slug: str) -> bool:
    with turn(slug, wait=False) as taken:
        return not taken


@contextmanager
def _file_lock(key: int, wait: bool) -> Iterator[bool]:
    folder = settings.HOME / ".jobs"
    folder.mkdir(mode=0o700, exist_ok=True)
    lock = FileLock(folder / str(key), mode=0o600)
    with suppress(Timeout):
        lock.acquire(blocking=wait)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def _advisory_lock(key: int, wait: bool) -> Iterator[bool]:
    answer = _call("pg_advisory_lock" if wait else "pg_try_advisory_lock", key)
    taken = wait or bool(answer)
    try:
        yield taken
    finally:
        if taken:
            with suppress(DatabaseError, InterfaceError):  # a lost connection has let go of it
                _call("pg_advisory_unlock", key)


def _call(function: str, key: int) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [_JOB_LOCKS, key])
        return cursor.fetchone()[0]
