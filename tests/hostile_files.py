"""Files that are past a limit. The tests check that each is refused, and benchmarks/hostile.py how quickly."""

import json
import random
import struct
from dataclasses import dataclass
from itertools import chain, repeat

from encounters.readers.limits import MB
from encounters.readers.zips import zipfile
from tests.files import eval_members, sample, say, unzipped, workbook, zipped

SHEET = "xl/worksheets/sheet1.xml"
_MAIN = b'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_HEADER = b"id,role,content\n"


@dataclass(frozen=True)
class Hostile:
    name: str
    refusal: str
    make: object  # gives the bytes
    heavy: bool = False  # to make


def _chat(messages):
    return json.dumps({"messages": messages}).encode() + b"\n"


def _spaces(megabytes):
    return repeat(b" " * MB, megabytes)


def _noise(megabytes):
    """Makes an archive large enough that it may grow a long way."""
    return {"noise.bin": random.Random(1).randbytes(megabytes * MB)}


def _log(member, method=zipfile.ZIP_DEFLATED):
    return zipped(eval_members([]) | {"samples/1_epoch_1.json": member}, method)


def _book(rows, *, before=b"", strings=b"", more=None):
    members = unzipped(workbook([["id", "role", "content"]]))
    members["[Content_Types].xml"] = members["[Content_Types].xml"].replace(
        b"</Types>",
        b'<Override PartName="/xl/strings.xml" ContentType="application/vnd.openxmlformats-officedocument.'
        b'spreadsheetml.sharedStrings+xml"/></Types>',
    )
    members = {name: data.replace(b"sharedStrings.xml", b"strings.xml") for name, data in members.items()}
    members["xl/strings.xml"] = b"<sst %b><si><t>%b</t></si></sst>" % (_MAIN, strings)
    del members[SHEET]
    opening = b'%b<worksheet %b><dimension ref="A1:XFD1048576"/><sheetData>' % (before, _MAIN)
    sheet = chain([opening], [rows] if isinstance(rows, bytes) else rows, [b"</sheetData></worksheet>"])
    return zipped(members | (more or {}) | {SHEET: sheet})


def _understated(archive, *, checksum=None):
    """Says that the last member is 100 bytes long."""
    data, entry = bytearray(archive), archive.rindex(b"PK\x01\x02")
    struct.pack_into("<I", data, entry + 24, 100)
    if checksum is not None:
        struct.pack_into("<I", data, entry + 16, checksum)
    return bytes(data)


def _attachments(samples, references, more=None):
    messages = [say(("user", "assistant")[number % 2], "attachment://a") for number in range(references)]
    made = [sample(id, messages=messages, attachments={"a": "word " * 20_000}) for id in range(1, samples + 1)]
    return zipped(eval_members(made) | (more or {}))


_SPACES_CHECKSUM = zipfile.crc32(b" " * 100)
_SHARED_ROW = b"<row>" + b'<c t="s"><v>0</v></c>' * 10 + b"</row>"
_LAUGHS = b'<!DOCTYPE a [<!ENTITY e0 "ha">%b]>' % b"".join(
    b'<!ENTITY e%d "%b">' % (level, b"&e%d;" % (level - 1) * 10) for level in range(1, 11)
)

HOSTILE = [
    Hostile("nested-lists.json", "nested too deeply", lambda: b"[" * MB),
    Hostile("nested-objects.json", "nested too deeply", lambda: b'{"a":' * 100_000),
    Hostile("nested-101.json", "nested too deeply", lambda: b'{"messages":[],"a":%b}' % (b"[" * 100 + b"]" * 100)),
    Hostile("nested-499-mb.json", "nested too deeply", lambda: b"[" * 499 * MB, heavy=True),
    Hostile("long-number.json", "number is too long", lambda: b'{"id":%b}' % (b"9" * 100_000)),
    Hostile("many-turns.jsonl", "1,000 messages", lambda: _chat([say("user", "a")] * 1001)),
    Hostile("long-turn.jsonl", "characters in a turn", lambda: _chat([say("user", "a" * 1_000_001)])),
    Hostile("long-joined-turn.jsonl", "characters in a turn", lambda: _chat([say("user", "a" * 600_000)] * 2)),
    Hostile("many-values.json", "values in one record", lambda: b'{"messages":[%b' % (b"{}," * 3 * MB)),
    Hostile("many-records.jsonl", "50,000 records", lambda: _chat([]) * 5_000_000, heavy=True),
    Hostile("long-record.json", "characters in one record", lambda: b'{"a":"' + b"a" * 499 * MB, heavy=True),
    Hostile(
        "long-wide-record.json", "characters in one record", lambda: '{"a":"🙂'.encode() + b"a" * 300 * MB, heavy=True
    ),
    Hostile("long-cell.csv", "characters in a line or cell", lambda: _HEADER + b'1,user,"' + b"word\n" * 2 * MB),
    Hostile("long-line.csv", "characters in a line or cell", lambda: _HEADER + b"a" * 499 * MB, heavy=True),
    Hostile("many-columns.csv", "2,000 columns", lambda: _HEADER + b"a," * 100_000),
    Hostile("many-cells.csv", "20,000,000 cells", lambda: _HEADER + b"1,a,b\n" * 80 * MB, heavy=True),
    Hostile("many-rows-of-one-transcript.csv", "1,000 rows", lambda: _HEADER + b"1,user,a\n" * 2000),
    Hostile("many-rows.csv", "500,000 rows", lambda: _HEADER + b"1,user,a\n" * 6_000_000, heavy=True),
    Hostile("many-empty-rows.csv", "empty ones included", lambda: _HEADER + b"\n" * 19_000_000, heavy=True),
    Hostile("long-transcript.csv", "1,000 rows", lambda: _HEADER + b"1,user,a\n" * 200_000, heavy=True),
    Hostile("bomb.eval", "would unpack to 30 MB", lambda: _log(_spaces(30))),
    Hostile("zstandard-bomb.eval", "would unpack", lambda: _log(_spaces(2000), zipfile.ZIP_ZSTANDARD), heavy=True),
    Hostile("bzip2.eval", "packed in a way", lambda: _log(_spaces(1), zipfile.ZIP_BZIP2)),
    Hostile("understated.eval", "damaged", lambda: _understated(_log(_spaces(5)), checksum=_SPACES_CHECKSUM)),
    Hostile(
        "understated-zstandard.eval",
        "damaged",
        lambda: _understated(_log(_spaces(2000), zipfile.ZIP_ZSTANDARD), checksum=_SPACES_CHECKSUM),
        heavy=True,
    ),
    Hostile(
        "large-sample.eval",
        "bytes in one sample",
        lambda: zipped(eval_members([]) | _noise(5) | {"samples/1.json": _spaces(900)}, zipfile.ZIP_ZSTANDARD),
        heavy=True,
    ),
    Hostile("nested.eval", "nested too deeply", lambda: _log(b"[" * MB)),
    Hostile(
        "many-members.eval", "files in one archive", lambda: zipped(dict.fromkeys(map(str, range(200_001)), b"")), True
    ),
    Hostile("attachment-in-every-turn.eval", "characters in a transcript", lambda: _attachments(1, 1000)),
    Hostile("attachments-in-every-sample.eval", "for a file of its size", lambda: _attachments(20, 40)),
    Hostile("padded-attachments.eval", "for a file of its size", lambda: _attachments(2000, 40, _noise(3)), heavy=True),
    Hostile("bomb.xlsx", "would unpack", lambda: _book(_spaces(30))),
    Hostile("understated.xlsx", "damaged", lambda: _understated(_book(_spaces(1500))), heavy=True),
    Hostile("nested.xlsx", "nested too deeply", lambda: _book(b"<a>" * 100_000 + b"</a>" * 100_000)),
    Hostile("entities.xlsx", "XML entities", lambda: _book(b"<row>&e10;</row>", before=_LAUGHS)),
    Hostile("many-elements.xlsx", "XML elements", lambda: _book(b"<c/>" * 3_000_000)),
    Hostile(
        "padded-elements.xlsx", "XML elements", lambda: _book(repeat(b"<c/>" * MB, 45), more=_noise(1)), heavy=True
    ),
    Hostile("far-row.xlsx", "empty ones included", lambda: _book(b'<row r="4000000000"><c><v>1</v></c></row>'), True),
    Hostile(
        "far-columns.xlsx", "empty ones included", lambda: _book(b'<row><c r="XFD1"><v>1</v></c></row>' * 10_000), True
    ),
    Hostile("shared-string.xlsx", "workbook of its size", lambda: _book(_SHARED_ROW * 1000, strings=b"a " * 500_000)),
    Hostile(
        "padded-shared-string.xlsx",
        "workbook of its size",
        lambda: _book(_SHARED_ROW * 20_000, strings=b"a " * 16_000, more=_noise(2)),
        heavy=True,
    ),
]


def declaring_the_largest_sheet(rows):
    """Not hostile, only untidy: some tools write such a size."""
    cells = (b"".join(b'<c t="inlineStr"><is><t>%b</t></is></c>' % text.encode() for text in row) for row in rows)
    return _book(b"".join(b"<row>%b</row>" % row for row in cells))
