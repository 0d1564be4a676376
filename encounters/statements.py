"""Plain statements for writes that come by the thousand, where composing them with the ORM is most of the cost."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from django.db import connections
from django.db.models import Field, Model

T = TypeVar("T")


def batched(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def insert(rows: Sequence[Model]) -> None:
    """Like `bulk_create`, but the rows do not learn their keys."""
    if not rows:
        return
    meta, database = rows[0]._meta, connections["default"]
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns, blanks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    values = [[field.get_db_prep_save(field.pre_save(row, True), database) for field in fields] for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({blanks})', values)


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
