"""Agreement in any table of ratings, long or wide. Needs no database."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from encounters.errors import InputError, OptionError
from encounters.readers.notes import Notes
from encounters.readers.sources import Source
from encounters.readers.tables import UNNAMED, Row, Table, read_tables
from encounters.text import listed

from ..stats.agreement import MISSING, Agreement, measure_agreement
from ..stats.ratings import Level

LONG = ("item", "rater", "label")
ITEM_COLUMNS = ("item", "id", "item_id", "encounter", "case", "case_id", "subject", "unit")
NO_RATING = ("", "na", "n/a", "nan")
_NOT_ITEMS = (*NO_RATING, "total", "sum", "mean", "average")

Cells = dict[tuple[str, str], tuple[str, str]]  # (item, rater) -> (label, place)


@dataclass(frozen=True)
class FileAgreement:
    items: int
    raters: list[str]
    labels: list[str]
    level: Level
    result: Agreement


def agreement_in(source: Source, *, level: Level | None = None, order: list[str] | None = None) -> FileAgreement:
    """Giving an order implies the ordinal level."""
    aliases = dict.fromkeys(ITEM_COLUMNS[1:], "item")
    tables = read_tables(source, [LONG, ("item",)], Notes(), aliases=aliases, any_layout=True)
    if len(tables) > 1 and not all(table.has(*LONG) for table in tables):
        sheets = listed(table.sheet for table in tables)
        raise InputError(f"{source.name} has tables on the sheets {sheets}. Hide all but the one with the ratings.")
    cells = _cells(tables)
    if not cells:
        raise InputError(f"{source.name} holds no ratings.")
    level = level or ("ordinal" if order else "nominal")
    if not tables[0].has(*LONG) and level != "interval":
        _check_columns_are_raters(tables[0], cells)
    labels = _scale(cells, level, [_label(each) for each in order or []])
    items, raters = (
        {name: index for index, name in enumerate(dict.fromkeys(side))} for side in zip(*cells, strict=True)
    )
    codes, ratings = {label: code for code, label in enumerate(labels)}, np.full((len(items), len(raters)), MISSING)
    for (item, rater), (label, _) in cells.items():
        ratings[items[item], raters[rater]] = codes[label]
    numbers = [number for label in labels if (number := _number(label)) is not None]
    values = numbers if level == "interval" and len(numbers) == len(labels) and numbers == sorted(numbers) else None
    result = measure_agreement(
        ratings,
        categories=len(labels),
        level=level,
        values=values or (range(len(labels)) if level == "interval" else None),
    )
    return FileAgreement(len(items), list(raters), labels, level, result)


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("_", "x"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _label(text: str) -> str:
    """One spelling for "Yes" and "yes ", and for 2, 2.0 and 2,0."""
    number = _number(text)
    return (
        " ".join(normalize("NFKC", text).casefold().removesuffix(".").split()) if number is None else f"{number:z.15g}"
    )


def _cells(tables: list[Table]) -> Cells:
    cells: Cells = {}
    spellings: dict[str, str] = {}
    for row, item_column, rater, column in (each for table in tables for each in _ratings(table)):
        if (label := _label(row[column])) in NO_RATING:
            continue
        item = row.id(item_column)
        if item.casefold() in _NOT_ITEMS or not any(map(str.isalnum, item)):
            raise InputError(f"{row.at(item_column)}: “{item[:40]}” names no item. Fill it in, or remove the row.")
        if not rater:
            raise InputError(f"{row.at('rater')}: a rating has no rater. Fill it in, or remove the row.")
        rater = spellings.setdefault(rater.casefold(), rater)
        first, place = cells.setdefault((item, rater), (label, row.at(column)))
        if first != label:
            raise InputError(
                f"{row.at(column)}: {rater} rates item {item} “{label}”, but “{first}” in {place}. "
                f"Keep one, or check that column {row.table.headings[item_column]} is the items'."
            )
    return cells


def _ratings(table: Table) -> Iterator[tuple[Row, str, str, str]]:
    """Each rating's row, the column of its item, its rater, and its own column."""
    if table.has(*LONG):
        yield from ((row, "item", row.id("rater"), "label") for row in table.rows)
        return
    if table.has("rater") or table.has("label"):
        raise InputError(f"{table.name} looks like a long table, which needs the columns {listed(LONG)}.")
    columns = list(table.headings)
    unnamed = [column for column, heading in table.headings.items() if heading.startswith(UNNAMED)]
    item = "item" if table.has("item") else columns[0]
    # Data frames are saved with a first column of row numbers, which is the item only if no other column is.
    raters = [column for column in columns[columns[0] in unnamed :] if column != item]
    if stray := [table.headings[rater] for rater in raters if rater in unnamed]:
        raise InputError(f"{table.name}: {stray[0]} has ratings but no heading. Name its rater, or remove it.")
    yield from ((row, item, table.headings[rater], rater) for row in table.rows for rater in raters)


def _check_columns_are_raters(table: Table, cells: Cells) -> None:
    """A column of comments or dates would count as a rater who never agrees, and sink every figure."""
    used: dict[str, set[str]] = defaultdict(set)
    for (_, rater), (label, _) in cells.items():
        used[rater].add(label)
    users = Counter(label for labels in used.values() for label in labels)
    apart = [rater for rater, labels in used.items() if all(users[label] == 1 for label in labels)]
    # Two raters may differ on everything. That is only odd if others do share labels, or there are many labels.
    if apart and (len(apart) < len(used) or len(users) > 2) and len(used) > 1:
        raise InputError(
            f"{table.name}, column {apart[-1]}: it shares no label with another column, so it may not be a rater's. "
            f"Remove it, or use a long table ({listed(LONG)}). The items' column must be named item, or come first."
        )


def _scale(cells: Cells, level: Level, order: list[str]) -> list[str]:
    places = dict(reversed(cells.values()))  # where each label first appears
    if order:
        if len(set(order)) < len(order):
            raise InputError("The order names a label twice.")
        if stray := [label for label in places if label not in order]:
            raise InputError(f"{places[stray[0]]}: “{stray[0]}” is not in the order given ({', '.join(order)}).")
        return order
    if level == "nominal":
        return sorted(places)
    if words := sorted(label for label in places if _number(label) is None):
        found = f"{places[words[0]]} has “{words[0]}”."
        raise OptionError(
            f"The {level} level needs numbers or --order, lowest first. {found}",
            cause=f"The {level} level needs numbers, or the order of the labels. {found}",
            option="order",
        )
    return sorted(places, key=float)
