"""The sheets of an XLSX workbook, as rows of text."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from functools import partial
from itertools import repeat
from typing import Any
from xml.parsers import expat

from ..errors import InputError
from . import limits
from .archives import Archive
from .notes import Notes
from .sources import OtherContentError, Source

UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that was saved without its result

warnings.filterwarnings("ignore", module="openpyxl")  # they are about styles and features that it would not save

_NOTHING: list[str] = []
_USE_CSV = "Save the sheet as CSV."


def read_sheets(source: Source, notes: Notes) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, by its title."""
    archive = Archive(source)
    if not archive.is_workbook:
        raise OtherContentError(
            f"{source.name} is an archive, but not an .xlsx workbook. Unpack it, or save it as one."
        )
    archive.check_size(limits.LARGEST_WORKBOOK)
    survey = _Survey(archive)
    try:
        return _sheets(source, survey, notes)
    except InputError:
        raise
    except Exception:  # openpyxl has no error of its own, and raises whatever the damage leads to
        raise InputError(f"{source.name} is a damaged workbook. Open it and save it again, or as CSV.") from None


class _Survey:
    """A quick pass over the XML. openpyxl would take minutes and gigabytes to find that there is too much."""

    def __init__(self, archive: Archive) -> None:
        self.name, self.has_formulas = archive.name, False
        self.sheets = elements = 0
        for member in archive.sizes:
            data = archive.read(member)
            elements += data.count(b"<") - data.count(b"</")
            limits.check(self.name, elements, limits.MOST_VALUES, "XML elements", _USE_CSV)
            limits.check(self.name, data.count(b"="), 2 * limits.MOST_VALUES, "XML attributes", _USE_CSV)
            self._depth, parser = 0, expat.ParserCreate()
            parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
            parser.StartDoctypeDeclHandler = self._doctype
            with contextlib.suppress(expat.ExpatError):  # a picture; or damage, which openpyxl will meet too
                parser.Parse(data, True)

    def _start(self, tag: str, attributes: object) -> None:
        self._depth += 1
        limits.check_depth(self.name, self._depth)
        name = tag.rpartition(":")[2]
        if name == "f":
            self.has_formulas = True
        elif name == "sheet":
            self.sheets += 1
            limits.check(self.name, self.sheets, limits.MOST_SHEETS, "sheets")

    def _end(self, tag: str) -> None:
        self._depth -= 1

    def _doctype(self, *declaration: object) -> None:
        raise InputError(f"{self.name} declares XML entities, which no spreadsheet does. {_USE_CSV}")


def _sheets(source: Source, survey: _Survey, notes: Notes) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook  # slow to import, and most files are not workbooks
    from openpyxl.utils.escape import unescape

    # openpyxl gives a formula or its result, never both, and a missing result looks like an empty cell.
    load = partial(load_workbook, read_only=True, keep_links=False)
    results = load(io.BytesIO(source.data), data_only=True)
    formulas = load(io.BytesIO(source.data)) if survey.has_formulas else None
    if len(results.sheetnames) < survey.sheets:
        raise LookupError  # openpyxl drops a sheet that it cannot find
    sheets: dict[str, list[list[str]]] = {}
    cells = gaps = characters = 0
    most_text = limits.allowance(len(source.data), limits.LARGEST_WORKBOOK)
    for sheet in results.worksheets:
        if sheet.sheet_state != "visible":
            notes.name("hidden sheets passed over", [sheet.title])
            continue
        rows = sheets[sheet.title] = []
        for row, written in zip(_rows(sheet), _rows(formulas[sheet.title]) if formulas else repeat(()), strict=False):
            cells += len(row)
            limits.check(source.name, cells, limits.MOST_WORKBOOK_CELLS, "cells, empty ones included", _USE_CSV)
            if not row:
                gaps += 1
                limits.check(source.name, gaps, limits.LAST_ROW, "rows, empty ones included", _USE_CSV)
                rows.append(_NOTHING)
                continue
            texts = ["" if cell.value is None else _text(cell.value) for cell in row]
            for place, cell in enumerate(written):
                if cell.data_type == "f" and row[place].value is None and row[place].data_type != "str":
                    texts[place] = UNCALCULATED
            characters += sum(map(len, texts))
            limits.check(source.name, characters, most_text, "characters for a workbook of its size", _USE_CSV)
            rows.append(texts)
    return {
        title: [[unescape(text).replace("\r\n", "\n") if text else "" for text in row] for row in rows]
        for title, rows in sheets.items()
    }


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # the size that a sheet declares may hide rows, or invent billions of cells
    return sheet.iter_rows()


def _text(value: object) -> str:
    """What saving as CSV would give, but with dates in ISO form."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15G}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
