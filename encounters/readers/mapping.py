"""Gives each column a role: the one that the user states, or one that is sure. Any other is asked about."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from ..errors import InputError
from .columns import FIRST_VALUES, IGNORE, Basis, Column, OpenRolesError, Reading, Role
from .notes import Notes
from .rater_names import is_a_raters
from .sources import Source
from .tables import Layouts, Table, bare_heading, normal, plain_id, read_tables

LEAVE_OUT = Role(IGNORE, "Leave it out", many=True)
_HEADINGS_OF_TRANSCRIPTS = (("role", "content"), ("speaker", "text"), ("prompt", "response"))

_watched: ContextVar[list[Reading] | None] = ContextVar("watched", default=None)


def parse_map(pairs: Iterable[str]) -> dict[str, str]:
    """Each is THEIRS=OURS, and THEIRS may hold `=`. Of two for one name, the later counts."""
    names: dict[str, str] = {}
    for pair in pairs:
        theirs, _, ours = (part.strip() for part in pair.rpartition("="))
        if not theirs or not ours:
            raise InputError(f"“{pair}” is not a mapping. Write THEIRS=OURS, as in gave_in=granted.")
        names.pop(theirs, None)
        names[theirs] = ours
    return names


def spelling(name: str) -> str:
    """Of THEIRS, without what typing or a spreadsheet changes. An answer may have its question before a colon."""
    return ":".join(normal(plain_id(part.strip().removesuffix("."))) for part in name.split(":"))


@contextmanager
def watching_readings() -> Iterator[list[Reading]]:
    """Collects what any mapper reads in this block. A page needs that even when an unrelated error ends the import."""
    readings: list[Reading] = []
    held = _watched.set(readings)
    try:
        yield readings
    finally:
        _watched.reset(held)


class Mapper:
    """The mapping of one import. It remembers which of its names were met, and how each file was read."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        self.names = dict(names or {})
        self.readings: list[Reading] = []
        self._written = {spelling(theirs): theirs for theirs in self.names}
        self._met: set[str] = set()

    def stated(self, theirs: str, accept: Callable[[str], object] = bool) -> str:
        """OURS, or empty. One word can be both a heading and an answer, so `accept` says which OURS make sense here."""
        written = self._written.get(spelling(theirs)) if self.names else None
        if written is None or not accept(self.names[written]):
            return ""
        self._met.add(written)
        return self.names[written]

    def tables(self, source: Source, roles: Sequence[Role], layouts: Layouts, notes: Notes) -> list[Table]:
        """With their columns under their own headings. The roles and layouts only help to find the header."""
        return read_tables(source, layouts, notes, aliases=self.aliases(roles), any_layout=True, as_headed=True)

    def aliases(self, roles: Sequence[Role]) -> dict[str, str]:
        """The role of each heading that is stated or sure to have one, as `read_tables` takes them."""
        keys = {role.key for role in roles}
        stated = {normal(theirs): normal(ours) for theirs, ours in self.names.items() if normal(ours) in keys}
        return stated | {name: role.key for role in roles for name in role.names if name not in stated}

    def assign(
        self,
        contents: Mapping[str, Sequence[str]],
        roles: Sequence[Role],
        *,
        kind: str = "column",
        spared: Collection[str] = (),
        strict: bool = True,
        captions: Mapping[str, str] | None = None,
    ) -> dict[str, Column]:
        """A column for each name in `contents`. Those left over are open, unless they are empty.

        A column that is `spared` gets no role from its heading. Unless `strict`, a mapping to something other
        than these roles is left for the caller to read. `captions` stand in for headings that say nothing.
        """
        by_key = {role.key: role for role in (*roles, LEAVE_OUT)}
        choices = {key: role.title for key, role in by_key.items()}
        columns = {
            name: self._as_stated(Column(name, values[:FIRST_VALUES], choices, kind=kind), strict)
            for name, values in contents.items()
        }
        unstated = [name for name, column in columns.items() if not column.why and name not in spared]
        headings = {name: normal((captions or {}).get(name) or bare_heading(name)) for name in unstated}
        for role in roles:
            stated = [name for name, column in columns.items() if column.role == role.key]
            free = [name for name in headings if columns[name].is_open and headings[name] in role.names]
            free = [name for name in free if role.fits(contents[name])]
            if not role.many:
                best = min((headings[name] for name in free), key=role.names.index, default="")
                free = [] if stated else [name for name in free if headings[name] == best]
            columns |= {name: columns[name].taken_as(role.key) for name in free}
        _open_rivals(columns, [role for role in roles if not role.many])
        empty = [name for name, column in columns.items() if column.is_open and not any(contents[name])]
        return columns | {name: columns[name].taken_as(IGNORE) for name in empty}

    def _as_stated(self, column: Column, strict: bool) -> Column:
        def accept(ours: str) -> bool:
            return strict or normal(ours) in column.choices

        if not (ours := self.stated(column.name, accept) or self.stated(bare_heading(column.name), accept)):
            return column
        key, colon, argument = ours.partition(":")
        if (key := normal(key)) not in column.choices:
            return column.opened(f"It is mapped to “{ours[:60]}”, which a {column.kind} cannot be.")
        title = f"{column.choices[key]}: {argument.strip()}" if colon else ""
        return column.taken_as(f"{key}{colon}{argument.strip()}", title, Basis.STATED)

    def settle(self, place: str, columns: Iterable[Column], needs: Iterable[Role] = ()) -> Reading:
        """Keeps the reading, and refuses it if a column is open or a role that is needed has none."""
        columns = list(columns)
        given = {column.role for column in columns}
        reading = Reading(place, columns, [role for role in needs if role.key not in given], self.seems(columns))
        self.readings.append(reading)
        if (watched := _watched.get()) is not None:
            watched.append(reading)
        if reading.open or reading.missing:
            raise OpenRolesError(self.readings)
        return reading

    def seems(self, columns: Sequence[Column]) -> str:
        """What a file with these columns may hold, if it was given to the wrong import."""
        headings = {normal(column.name) for column in columns}
        has_words = any(headings.issuperset(pair) for pair in _HEADINGS_OF_TRANSCRIPTS)
        return "transcripts" if has_words and not any(is_a_raters(column.name) for column in columns) else ""

    def note_unmet(self, notes: Notes) -> None:
        """Call this once every file has been read."""
        unmet = (f"“{theirs}={self.names[theirs]}”" for theirs in self._written.values() if theirs not in self._met)
        notes.name("mappings that match nothing, and so change nothing", unmet)


def _open_rivals(columns: dict[str, Column], single: Sequence[Role]) -> None:
    holders = Counter(column.role for column in columns.values())
    for role in single:
        for name, column in columns.items():
            if column.role == role.key and holders[role.key] > 1:
                columns[name] = column.opened(f"Only one {column.kind} can be “{role.title}”.", [role.key, IGNORE])
