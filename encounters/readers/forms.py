"""What form tools add to a table of answers: header rows, columns of their own, and responses that do not count."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from .columns import IGNORE, Basis, Column, Role
from .mapping import Mapper
from .notes import Notes
from .tables import Row, Table, bare_heading, normal

# Qualtrics follows its header with the questions' wording, which could be taken for the header itself.
LAYOUTS = [("startdate",), ("responseid",)]
STATUS = Role("row_status", "A status: leave out the rows that it marks as unfinished or as tests", many=True)

_QUALTRICS = re.compile(
    r"startdate|enddate|ipaddress|durationinseconds|recordeddate|responseid|recipient(firstname|lastname|email)"
    r"|external(data)?reference|location(latitude|longitude)|distributionchannel|userlanguage"
)
_REDCAP = re.compile(r"redcap\w+|surveyidentifier|repeatinst(rument|ance)")
_TIMES = re.compile(r"\w*timestamp|(start|completion|lastmodified)time")
_TIME = re.compile(r"\d[-/:]\d|\d{4}")
_LANGFUSE = re.compile(r"id|source|datatype|(observation|session|config|queue|project)id|environment|(crea|upda)tedat")
_REDCAP_STATES = {"", "0", "1", "2", "incomplete", "unverified", "complete"}
_UNFINISHED = ("0", "false", "no", "incomplete", "unfinished")
# The marks of a row that is no finished response. Qualtrics exports its response types as words or as numbers.
_QUALTRICS_MARKS = {
    "status": ("survey_preview", "survey_test", "spam", "offline_survey_preview", "1", "2", "8", "9", "12", "17"),
    "distributionchannel": ("preview", "test"),
    "finished": _UNFINISHED,
}
_REPLACE = "replace"


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", bare_heading(heading).casefold())


class Form:
    """Any table can be read as one. If no form tool wrote it, nothing is taken from it."""

    def __init__(
        self,
        table: Table,
        mapper: Mapper,
        notes: Notes,
        *,
        is_question: Callable[[str], object] = lambda heading: False,
        by_judges: bool = False,
    ) -> None:
        """A heading that `is_question` is never the tool's own. Langfuse's scores are people's or, else, judges'."""
        self.mapper, self.notes, self._by_judges = mapper, notes, by_judges
        self._spelled = {name: _letters(name) for name in table.headings.values() if not is_question(name)}
        headings = set(self._spelled.values())
        self.is_langfuse = {"traceid", "name"} <= headings and bool({"stringvalue", "datatype"} & headings)
        self._is_qualtrics = any(map(_QUALTRICS.fullmatch, headings))
        self._is_microsoft = {"starttime", "completiontime"} <= headings
        self.captions: dict[str, str] = {}  # the wording of each column's question, if the file has it
        self.table = table
        self._drop_header_rows()
        self.own = {name for name in self._spelled if self._is_own(name)}
        self._statuses: set[str] = set()
        self._doubtful: set[str] = set()  # statuses that may or may not be meant to leave rows out
        for name in table.headings.values():
            self._apply_status(name)

    @cached_property
    def contents(self) -> dict[str, list[str]]:
        return self.table.contents()

    def assign(self, roles: Sequence[Role], spared: Collection[str] = (), *, strict: bool = True) -> dict[str, Column]:
        """As `Mapper.assign`, with the tool's own columns left out unless they are stated to be something."""
        spared, roles = {*self.own, *spared}, [*roles, STATUS]
        captions = {name: text for name, text in self.captions.items() if re.match(r"Q(ID)?\d", name)}
        columns = self.mapper.assign(
            self.contents, roles, kind=self.table.column_word, spared=spared, strict=strict, captions=captions
        )
        for name in self.own:
            if (column := columns[name]).basis == Basis.STATED or column.why:
                continue
            if name in self._doubtful:
                keep = {STATUS.key: STATUS.title, IGNORE: "Leave it out, and keep every row"}
                columns[name] = column.opened("It marks some rows as unfinished.", keep)
            else:
                columns[name] = column.taken_as(STATUS.key if name in self._statuses else IGNORE)
        return columns

    def once_each(self, table: Table, keys: Sequence[str], answers: Sequence[str]) -> list[Row]:
        """The rows of a table with roles. If someone sent the form again with other answers, it asks which count."""
        if not self.own:
            return table.rows
        earlier: dict[tuple[str, ...], list[Row]] = {}
        asked = []
        for row in table.rows:
            same = earlier.setdefault(tuple(row.id(key).casefold() for key in keys), [])
            if rivals := [other for other in same if _differ(row, other, answers)]:
                asked.append(choice := self._second_response(row, rivals[0], answers))
                if choice.role != _REPLACE:
                    continue
                same[:] = [other for other in same if other not in rivals]
            same.append(row)
        if asked:
            self.mapper.settle(table.name, asked)
        kept = sorted((row for same in earlier.values() for row in same), key=lambda row: row.number)
        self.notes["responses left out for another by the same rater"] += len(table.rows) - len(kept)
        return kept

    def _second_response(self, row: Row, first: Row, answers: Sequence[str]) -> Column:
        choices = {_REPLACE: "Keep it in place of the earlier one", IGNORE: "Leave it out, and keep the earlier one"}
        column = Column(row.place, [row[each] for each in answers[:3]], choices, kind="response")
        if ours := normal(self.mapper.stated(row.place, lambda ours: normal(ours) in choices)):
            return column.taken_as(ours, basis=Basis.STATED)
        return column.opened(f"The same rater gave other answers in {first.place}.")

    def _drop_header_rows(self) -> None:
        """Qualtrics has the questions' wording under its header and, except in a workbook, their ids under that."""
        table = self.table
        opening = table.with_rows(table.rows[:2]).contents()
        ids = [n for n, row in enumerate(table.rows[:2], 1) if any('"ImportId"' in cell for cell in row.cells)]
        says_itself = (
            _QUALTRICS.fullmatch(spelled) and opening[name] and _letters(opening[name][0]) == spelled
            for name, spelled in self._spelled.items()
        )
        has_captions = ids == [2] or any(says_itself)
        if has_captions:
            self.captions = {name: cells[0] for name, cells in opening.items()}
        if has_captions or ids:
            self._is_qualtrics = True
            self.table = table.with_rows(table.rows[max(ids, default=1) :])

    def _is_own(self, name: str) -> bool:
        spelled = self._spelled[name]
        if spelled.endswith(("complete", "finished")):
            return set(map(normal, self._cells(name))) <= {*_REDCAP_STATES, *_UNFINISHED, "true"}
        return bool(
            _QUALTRICS.fullmatch(spelled)
            or _REDCAP.fullmatch(spelled)
            or (_TIMES.fullmatch(spelled) and any(map(_TIME.search, self._cells(name))))
            or (self._is_qualtrics and spelled in ("status", "progress"))
            or (self._is_microsoft and spelled == "id")
            or (self.is_langfuse and _LANGFUSE.fullmatch(spelled))
        )

    def _cells(self, name: str) -> list[str]:
        place = next(self.table.positions[key] for key, heading in self.table.headings.items() if heading == name)
        return [row.cells[place] if place < len(row.cells) else "" for row in self.table.rows]

    def _sure_marks(self, name: str) -> Sequence[str]:
        spelled = self._spelled[name] if name in self.own else ""
        if self.is_langfuse and spelled == "source":
            return ("annotation",) if self._by_judges else ("eval", "api")
        return _QUALTRICS_MARKS.get(spelled, ()) if self._is_qualtrics else ()

    def _apply_status(self, name: str) -> None:
        stated = normal(self.mapper.stated(name)) if name in self.own else ""
        stated = stated or normal(self.mapper.stated(name, lambda ours: normal(ours) == STATUS.key))
        marks = self._sure_marks(name)
        if stated == STATUS.key or (marks and not stated):
            self._statuses.add(name)
            self._leave_out(name, marks or _UNFINISHED)
        elif name in self.own and self._spelled[name].endswith(("complete", "finished")) and self._is_mixed(name):
            self._doubtful.add(name)

    def _is_mixed(self, name: str) -> bool:
        """REDCap calls a form incomplete until someone says otherwise, and many teams never do."""
        table = self.table
        places = [table.positions[key] for key, heading in table.headings.items() if heading not in self.own][1:]
        unfinished = {
            normal(cell) in _UNFINISHED
            for row, cell in zip(table.rows, self._cells(name), strict=True)
            if cell and any(normal("".join(row.cells[place : place + 1])) not in ("", "unchecked") for place in places)
        }
        return unfinished == {True, False}

    def _leave_out(self, name: str, marks: Sequence[str]) -> None:
        kept = []
        for row, cell in zip(self.table.rows, self._cells(name), strict=True):
            if normal(cell) in marks:
                self.notes[f"rows left out because {name} is “{cell}”"] += 1
            else:
                kept.append(row)
        self.table = self.table.with_rows(kept)


class FormColumns:
    """The columns of one form, while their roles are being worked out."""

    form: Form
    columns: dict[str, Column]

    def holder(self, role: Role) -> str:
        return next((name for name, column in self.columns.items() if column.role == role.key), "")

    def free(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.is_open and not column.why]

    def wording(self, name: str) -> str:
        return self.form.captions.get(name) or name

    def called(self, role: Role) -> list[str]:
        """Those that the mapping gives this role, however many they are."""
        return [
            name for name in self.form.contents if self.form.mapper.stated(name, lambda ours: normal(ours) == role.key)
        ]

    def leave_out(self, names: Iterable[str], note: str = "columns not used") -> None:
        for name in names:
            self.form.notes.name(note, [name])
            self.columns[name] = self.columns[name].taken_as(IGNORE)


def _differ(row: Row, other: Row, answers: Sequence[str]) -> bool:
    return any(row[each] and other[each] and normal(row[each]) != normal(other[each]) for each in answers)
