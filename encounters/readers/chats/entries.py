"""The rows of a table and the records of a JSON file, made alike: each is an entry, with values by name."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...text import counted, storable
from .. import limits
from ..message_reader import CONTENT_KEYS, DOCTOR, ROLE_KEYS, first_key
from ..tables import Row, Table
from ..transcripts import read_name
from .dialogues import are_dialogues
from .looks import is_container, plain_name, side_of
from .replies import is_api_reply
from .roles import ERROR, ROLES, SYSTEM_PROMPT

COLUMN = "column"
FIELD = "field"

_DEEPEST = 3  # parts of a dotted name
_KEPT_WHOLE = {*ROLES[ERROR].names, *ROLES[SYSTEM_PROMPT].names}
_TELLING = {name for role in ROLES.values() for name in role.names} | {"name", "case", "answer", "output"}


@dataclass(frozen=True, slots=True)
class Record:
    """A JSON object, read as a table's row is."""

    place: str
    fields: Mapping[str, Any]

    def at(self, name: str) -> str:
        return f"{self.place}, field {name}"

    def __getitem__(self, name: str) -> Any:
        return self.fields.get(name)

    def id(self, name: str) -> str:
        return read_name(self.place, name, self.fields.get(name))


Entry = Row | Record


@dataclass(frozen=True)
class Entries:
    """Of one file or sheet."""

    place: str
    kind: str  # what its names are called
    contents: Mapping[str, Sequence[str]]  # each name's values, as text, in step with the entries
    read: Callable[[Collection[str]], Iterable[Entry]]  # the entries, with at least these names
    lists: Collection[str] = ()  # the names under which there are lists
    talks: Collection[str] = ()  # or lists of messages
    replies: Collection[str] = ()  # or an API's reply
    may_be_other: bool = False  # it was found among other files or sheets


def table_entries(table: Table, *, may_be_other: bool) -> Entries:
    places = {table.headings[column]: place for column, place in table.positions.items()}
    rows = Table(table.name, table.sheet, {heading: heading for heading in places}, places).with_rows(table.rows).rows
    return Entries(table.name, COLUMN, table.contents(), lambda names: rows, may_be_other=may_be_other)


@dataclass
class Survey:
    """Takes a file's records once to learn its fields. It keeps none, since parsed JSON takes much memory."""

    place: str
    mapped: Collection[str]  # names that the user has stated, any of which may be a path into an object
    count: int = 0
    _contents: dict[str, list[str]] = field(default_factory=dict)
    _lists: set[str] = field(default_factory=set)
    _talks: set[str] = field(default_factory=set)
    _replies: set[str] = field(default_factory=set)

    def add(self, record: Mapping[str, Any]) -> None:
        for name, value in self._flattened(record).items():
            values = self._contents.setdefault(name, [])
            values += [""] * (self.count - len(values))
            values.append(_as_text(value))
            self._note_form(name, value)
        self.count += 1
        limits.check(self.place, len(self._contents), limits.MOST_COLUMNS, "different fields", "")
        limits.check(self.place, len(self._contents) * self.count, limits.MOST_CELLS, "fields in all")

    def entries(self, again: Callable[[], Iterable[tuple[str, Any]]], *, may_be_other: bool = False) -> Entries:
        """`again` gives the same records anew, each with its place."""

        def read(names: Collection[str]) -> Iterator[Record]:
            for place, record in again():
                yield Record(place, {name: value for name, value in self._flattened(record).items() if name in names})

        for values in self._contents.values():
            values += [""] * (self.count - len(values))
        return Entries(self.place, FIELD, self._contents, read, self._lists, self._talks, self._replies, may_be_other)

    def _note_form(self, name: str, value: Any) -> None:
        if isinstance(value, list):
            self._lists.add(name)
        if name not in self._talks and _is_talk(value):
            self._talks.add(name)
        if is_api_reply(value):
            self._replies.add(name)

    def _flattened(self, record: Mapping[str, Any], path: str = "") -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in record.items():
            name = path + storable(key[: limits.LONGEST_NAME])
            if isinstance(value, dict) and name.count(".") < _DEEPEST - 1 and self._is_opened(name, value):
                fields |= self._flattened(value, f"{name}.")
            else:
                fields[name] = value
        return fields

    def _is_opened(self, name: str, value: dict[str, Any]) -> bool:
        """An object is one field, unless something in it could have a role."""
        if any(each.casefold().startswith(f"{name.casefold()}.") for each in self.mapped):
            return True
        is_words = side_of(name) == DOCTOR and first_key(value, CONTENT_KEYS)
        if is_words or is_api_reply(value) or plain_name(name) in _KEPT_WHOLE:
            return False
        return is_container(name) or not _TELLING.isdisjoint(value) or any(map(_is_talk, value.values()))


def _is_talk(value: Any) -> bool:
    """Whether it is a list of messages, or of lines such as `Doctor: …`."""
    if not isinstance(value, list) or not value:
        return False
    if isinstance(value[0], str):
        return ":" in value[0][:80] and are_dialogues(["\n".join(str(line)[:200] for line in value[:4])])
    return isinstance(value[0], dict) and bool(first_key(value[0], (*ROLE_KEYS, "parts")))


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return storable(value).strip()
    if isinstance(value, list):
        return f"[{counted(len(value), 'item')}]" if value else "[]"
    if isinstance(value, dict):
        return f"{{{counted(len(value), 'field')}}}" if value else "{}"
    return "" if value is None else str(value).lower()
