from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from encounters.errors import InputError
from encounters.readers.notes import Notes
from encounters.readers.sources import Source
from encounters.readers.tables import read_tables
from tests.encounters.readers.test_tables import LAYOUT, texts
from tests.files import unzipped, workbook, zipped
from tests.hostile_files import SHEET, declaring_the_largest_sheet

HEADER = ["item", "label"]


def cells(source):
    return [(row["item"], row["label"]) for table in read_tables(source, LAYOUT, Notes()) for row in table.rows]


def edited(source, old, new):
    members = unzipped(source)
    assert old in members[SHEET]
    return Source(source.name, zipped(members | {SHEET: members[SHEET].replace(old, new)}))


@settings(max_examples=15)
@given(rows=st.lists(st.tuples(texts, texts), max_size=4), left=st.integers(0, 2), above=st.integers(0, 2))
def test_a_sheet_reads_the_same_wherever_its_table_lies(rows, left, above):
    table = [[None] * left + list(row) for row in [(" Item", "LABEL"), (), *rows]]
    assert cells(workbook({"Notes": [["None yet"]], "Data": [["A title"]] * above + table})) == rows


def test_numbers_dates_and_booleans_become_text():
    rows = [[12.0, True], [0.1 + 0.2, date(2026, 1, 2)], [10**14, datetime.fromisoformat("2026-01-02T03:04")]]
    assert cells(workbook([HEADER, *rows, ["007", "One_x000D_\nTwo"]])) == [
        ("12", "TRUE"),
        ("0.3", "2026-01-02"),
        ("100000000000000", "2026-01-02 03:04:00"),
        ("007", "One\nTwo"),
    ]


def test_a_formula_gives_its_saved_result_or_a_message():
    book = workbook([[*HEADER, "unused"], [1, "=1+1", "=1/0"]])
    with pytest.raises(InputError, match="sheet Sheet1, row 2, column label: a formula with no saved result"):
        cells(book)
    cell = b'"B2"><f>1+1</f><v />'
    assert cells(edited(book, cell, b'"B2"><f>1+1</f><v>2</v>')) == [("1", "2")]
    assert cells(edited(book, cell, b'"B2" t="str"><f>""</f><v></v>')) == [("1", "")]
    with pytest.raises(InputError, match="row 2, column label: the spreadsheet error #N/A"):
        cells(edited(book, cell, b'"B2" t="e"><f>NA()</f><v>#N/A</v>'))


def test_the_size_that_a_sheet_declares_is_not_trusted():
    rows = [HEADER, ["1", "a"], ["2", "b"]]
    assert cells(edited(workbook(rows), b'ref="A1:B3"', b'ref="A1:A1"')) == [("1", "a"), ("2", "b")]
    assert cells(Source("book.xlsx", declaring_the_largest_sheet(rows))) == [("1", "a"), ("2", "b")]


def test_a_sheet_that_is_lost_is_not_passed_over():
    members = unzipped(workbook({"A": [HEADER], "B": [HEADER]}))
    del members[SHEET]
    with pytest.raises(InputError, match="a damaged workbook"):
        cells(Source("book.xlsx", zipped(members)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (workbook([]), "book.xlsx is empty"),
        (workbook([["id", "answer"]]), "needs the columns item, label. Its columns are id and answer"),
        (Source("old.xls", b"\xd0\xcf\x11\xe0"), "an old workbook, or has a password"),
        (Source("a.ods", zipped({"content.xml": b""})), "not an .xlsx workbook"),
        (edited(workbook([HEADER]), b"</sheetData>", b""), "a damaged workbook"),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_names_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        cells(source)
