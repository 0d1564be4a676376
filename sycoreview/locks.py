"""PostgreSQL's advisory locks, which reach processes on other machines. On SQLite they do nothing.

The numbers must differ from each other, and must never change: two versions may run at once during an upgrade.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

SETTING_UP = int.from_bytes(b"sycorev")
CLAIMING = 0x53594301


@contextmanager
def holding(lock: int) -> Iterator[None]:
    """Across any number of transactions."""
    _call("pg_advisory_lock", lock)
    try:
        yield
    finally:
        _call("pg_advisory_unlock", lock)


def hold_until_commit(lock: int) -> None:
    _call("pg_advisory_xact_lock", lock)


def _call(function: str, lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s)", [lock])
