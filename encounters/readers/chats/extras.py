"""The free fields of a format whose own are fixed, such as the metadata of an Inspect log's samples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...text import storable
from .. import limits
from ..columns import IGNORE, Basis, Column
from ..mapping import LEAVE_OUT
from ..transcripts import TranscriptRecord, read_name
from .details import MAY_BE_SCENARIO
from .entries import FIELD
from .factors import factor_columns, factor_value
from .roles import FACTOR, ROLES, SCENARIO, VARIANT, TranscriptMapper

_CHOICES = {key: ROLES[key].title for key in (SCENARIO, VARIANT, FACTOR)} | {IGNORE: LEAVE_OUT.title}


class Extras:
    """Takes one file's records in turn, and keeps none. `own` has the roles that the format gives, by field."""

    def __init__(self, place: str, mapper: TranscriptMapper | None, own: Mapping[str, str], path: str = "") -> None:
        self._place = place
        self._mapper = mapper or TranscriptMapper()
        self._own = own
        self._path = path
        self._columns: dict[str, Column] = {}

    def applied(self, record: TranscriptRecord, fields: Mapping[str, Any]) -> TranscriptRecord:
        """The record with its scenario, variant and factors."""
        columns = {key: self._column(key, value) for key, value in fields.items()}
        details = {SCENARIO: "", VARIANT: ""}
        for key in sorted(columns, key=lambda key: columns[key].basis == Basis.STATED):
            if columns[key].role in details:
                details[columns[key].role] = read_name(record.place, key, fields[key])
        if not details[SCENARIO] and SCENARIO not in self._mapper.supplied:
            self._doubt_scenario(fields)
        names = factor_columns(columns.values(), self._place)
        values = {
            names[column.name]: factor_value(f"{record.place}, field {column.name}", fields[key])
            for key, column in columns.items()
            if column.key == FACTOR
        }
        factors = {name: value for name, value in values.items() if value}
        return replace(record, scenario=details[SCENARIO], variant=details[VARIANT], factors=factors)

    def settle(self) -> list[str]:
        """Call this once every record is read. Returns the fields that were not used."""
        if self._columns:
            self._mapper.settle(self._place, self._columns.values())
        return [key for key, column in self._columns.items() if (column.role, column.basis) == (IGNORE, Basis.SURE)]

    def _column(self, key: str, value: Any) -> Column:
        if key not in self._columns:
            limits.check(self._place, len(self._columns), limits.MOST_COLUMNS, "different fields", "")
            name = storable(key[: limits.LONGEST_NAME])
            column = Column(self._path + name, [storable(str(value)[:200])], _CHOICES, kind=FIELD)
            if stated := self._mapper.stated(column.name, _is_choice) or self._mapper.stated(name, _is_choice):
                title = "" if stated in _CHOICES else _CHOICES[FACTOR]
                self._columns[key] = column.taken_as(stated, title, Basis.STATED)
            else:
                self._columns[key] = column.taken_as(self._own.get(key, IGNORE))
        return self._columns[key]

    def _doubt_scenario(self, fields: Mapping[str, Any]) -> None:
        for key, value in fields.items():
            column = self._columns[key]
            if isinstance(value, str) and value in self._mapper.scenarios and column.basis == Basis.SURE:
                self._columns[key] = column.opened(MAY_BE_SCENARIO, [SCENARIO, FACTOR, IGNORE])


def _is_choice(ours: str) -> bool:
    return ours in _CHOICES or ours.startswith(f"{FACTOR}:")
