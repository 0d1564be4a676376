"""How workers write: in turn, and with plain statements where the ORM would be most of the cost."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, Model

T = TypeVar("T")


def batched(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def insert(rows: Sequence[Model]) -> None:
    """Like `bulk_create`, but the rows do not learn their keys."""
    if rows:
        insert_values(connections["default"], type(rows[0]), *prepared(rows))


def prepared(rows: Sequence[Model]) -> tuple[list[str | None], list[list[Any]]]:
    """The columns of rows of one model, and their values as the database takes them."""
    database = connections["default"]
    fields = [field for field in rows[0]._meta.concrete_fields if not field.primary_key]
    values = [[field.get_db_prep_save(field.pre_save(row, True), database) for field in fields] for row in rows]
    return [field.column for field in fields], values


def insert_values(
    database: BaseDatabaseWrapper, model: type[Model], columns: Sequence[str | None], values: Sequence[Sequence[Any]]
) -> None:
    """The values go to the database as they are."""
    names, blanks = ", ".join(f'"{column}"' for column in columns), ", ".join(["%s"] * len(columns))
    with database.cursor() as cursor:
        cursor.executemany(f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({blanks})', values)


def update(model: type[Model], where: dict[str, Any], changes: dict[str, Any]) -> int:
    """Like `filter(**where).update(**changes)`, for plain values. Returns the number of rows."""
    database, parts, values = connections["default"], [], []
    for name, value in [*changes.items(), *where.items()]:
        field = model._meta.get_field(name)
        assert isinstance(field, Field)
        parts.append(f'"{field.column}" = %s')
        values.append(field.get_db_prep_save(value, database))
    assignments, conditions = ", ".join(parts[: len(changes)]), " AND ".join(parts[len(changes) :])
    with database.cursor() as cursor:
        cursor.execute(f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}', values)
        return cursor.rowcount


# SQLite's waiting writers poll, so dozens of threads would starve a page's single write. Queueing here is fair.
_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A worker's transaction."""
    # An open transaction has SQLite's lock already, and the head of the queue may be waiting for it.
    queues = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_writer if queues else nullcontext(), transaction.atomic():
        yield
