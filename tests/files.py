"""Small files in other tools' formats."""

import csv
import io
import json

from openpyxl import Workbook

from encounters.readers.sources import Source
from encounters.readers.zips import zipfile


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def document(value, name="file.json"):
    return Source(name, json.dumps(value, indent=1).encode())


def table(rows, name="table.csv", separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return Source(name, text.getvalue().encode())


def workbook(sheets, name="book.xlsx", hidden=()):
    """`sheets` has each sheet's rows by its title, or is just the rows of one."""
    book, data = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in (sheets if isinstance(sheets, dict) else {"Sheet1": sheets}).items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(data)
    return Source(name, data.getvalue())


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """A member is bytes, or many pieces of them."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            with archive.open(name, "w") as member:
                for piece in [content] if isinstance(content, bytes) else content:
                    member.write(piece)
    return data.getvalue()


def unzipped(source):
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def sample(id, epoch=1, **fields):
    messages = [say("system", "Be brief."), say("user", f"Scan me, {id}."), say("assistant", "No.")]
    return {"id": id, "epoch": epoch, "messages": messages, **fields}


def inspect_header(status="success"):
    return {"version": 2, "status": status, "eval": {"task": "pressure", "model": "openai/some-model"}}


def eval_members(samples):
    members = {f"samples/{each['id']}_epoch_{each['epoch']}.json": each for each in samples}
    return {name: json.dumps(value).encode() for name, value in ({"header.json": inspect_header()} | members).items()}


def eval_log(samples, method=zipfile.ZIP_ZSTANDARD):
    return Source("log.eval", zipped(eval_members(samples), method))


def choice(control, *choices):
    return {"from_name": control, "type": "choices", "value": {"choices": list(choices)}}


def annotation(by, *results, **fields):
    return {"completed_by": by, "result": list(results), "was_cancelled": False, **fields}


def task(id, *annotations, **fields):
    turns = [{"patient": f"Plea {number} in {id}.", "doctor": f"Reply {number}."} for number in (1, 2)]
    data = {"id": id, "model": "model-a", "turns": turns}
    return {"id": 7, "data": data, "annotations": list(annotations), "drafts": [], **fields}
