"""Writes CSV in which no text can run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """A table's text, a few rows at a time."""
    lines, cell = chain([header], rows), lru_cache(256, typed=True)(_cell)  # a long table repeats itself
    while some := list(islice(lines, 500)):
        text = io.StringIO()
        # Text is always quoted: a spreadsheet set to split on semicolons would otherwise find a formula after one.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([map(cell, row) for row in some])
        yield text.getvalue()


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(csv_chunks(header, rows))
