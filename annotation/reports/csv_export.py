"""Writes CSV in which no text can run as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from types import SimpleNamespace

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_ECHO = SimpleNamespace(write=str)  # with this for a file, writing a row returns it


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_line(row: Iterable[object]) -> str:
    # Text is always quoted: a spreadsheet set to split on semicolons would otherwise find a formula after one.
    return csv.writer(_ECHO, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, row))


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    return map(csv_line, chain([header], rows))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(csv_lines(header, rows))
