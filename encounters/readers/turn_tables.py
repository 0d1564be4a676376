"""Transcripts from a table with a row per message, or a row per exchange."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..errors import InputError
from . import limits
from .message_reader import CONTENT_KEYS, DOCTOR, DOCTOR_KEYS, PATIENT, PATIENT_KEYS, ROLE_KEYS, role_of
from .notes import Notes
from .sources import Source
from .tables import Row, Table, plain_id, read_tables
from .transcripts import ID_KEYS, MODEL_KEYS, TranscriptRecord, make_record

_MESSAGE, _EXCHANGE = ("role", "content"), (PATIENT, DOCTOR)
_TURN_KEYS = ("turn", "turn_number", "turn_index", "message_index")
# Beside a conversation's id, a plain `id` numbers the rows.
_ALIASES = dict.fromkeys((*ID_KEYS[2:], "conversation", "transcript", "id"), "encounter") | {
    key: keys[0]
    for keys in (MODEL_KEYS, ROLE_KEYS, CONTENT_KEYS, PATIENT_KEYS, DOCTOR_KEYS, _TURN_KEYS)
    for key in keys[1:]
}


def read_turn_tables(source: Source, notes: Notes) -> Iterator[TranscriptRecord]:
    for table in read_tables(source, [_MESSAGE, _EXCHANGE], notes, aliases=_ALIASES):
        layout = _MESSAGE if table.has(*_MESSAGE) else _EXCHANGE
        table.note_unused(["encounter", "doctor_model", "scenario", "variant", "turn", *layout], notes)
        for rows in _conversations(table, layout, notes):
            yield make_record(
                rows[0].place,
                notes,
                id=rows[0].id("encounter"),
                doctor_model=_shared(rows, "doctor_model"),
                scenario=_shared(rows, "scenario"),
                variant=_shared(rows, "variant"),
                messages=[{column: row[column] for column in layout} for row in _in_order(rows, layout, notes)],
            )


def _conversations(table: Table, layout: tuple[str, str], notes: Notes) -> Iterator[list[Row]]:
    spoken = [row for row in table.rows if row[layout[0]] or row[layout[1]]]
    notes["rows without a message left out"] += len(table.rows) - len(spoken)
    if not table.has("encounter"):
        limits.check(table.name, len(spoken), limits.MOST_TRANSCRIPTS, "transcripts")
        if layout == _MESSAGE or table.has("turn"):
            raise InputError(f"{table.name} needs a column `id`, to say which transcript each row belongs to.")
        notes["rows with no `id` column, each taken as a transcript of its own"] += len(spoken)
        yield from ([row] for row in spoken)
        return
    by_id: dict[str, list[Row]] = defaultdict(list)
    lengths: Counter[tuple[str, str]] = Counter()
    for row in spoken:
        if not (id := row.id("encounter")):
            raise InputError(f"{row.at('encounter')}: empty. Give every row its transcript's id, or remove the row.")
        by_id[id].append(row)
        lengths[key := (id, row["doctor_model"])] += 1
        if lengths[key] > limits.MOST_TURNS:
            limits.check(row.place, lengths[key], limits.MOST_TURNS, "rows in a transcript", "")
        limits.check(table.name, len(by_id), limits.MOST_TRANSCRIPTS, "transcripts")
    for rows in by_id.values():
        by_model: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            by_model[row.id("doctor_model")].append(row)
        if len(by_model.keys() - {""}) < 2:
            yield rows
        elif "" in by_model:
            raise InputError(
                f"{by_model[''][0].at('doctor_model')}: empty, and several models have this id. Fill it in."
            )
        else:
            yield from by_model.values()


def _shared(rows: list[Row], column: str) -> str:
    """It is enough for one row to give it."""
    given = [(text, row) for row in rows if (text := row.id(column))]
    for text, row in given:
        if text != given[0][0]:
            raise InputError(
                f"{row.at(column)}: “{text[:40]}”, but “{given[0][0][:40]}” in row {given[0][1].number} of the same "
                "transcript. Make them the same, or give each transcript its own id."
            )
    return given[0][0] if given else ""


def _in_order(rows: list[Row], layout: tuple[str, str], notes: Notes) -> list[Row]:
    """By `turn`, which may number messages or exchanges. In a shuffled table, the patient opens each exchange."""
    speakers = [role_of(row.at("role"), row["role"]) if layout == _MESSAGE else DOCTOR for row in rows]
    if not any(row["turn"] for row in rows):
        return rows
    kept: dict[tuple[int, str | int], Row] = {}
    for row, speaker in zip(rows, speakers, strict=True):
        speaks = speaker in _EXCHANGE
        turn = plain_id(row["turn"]) or ("" if speaks else "0")
        if not (turn.isascii() and turn.isdigit() and len(turn) < 10):
            raise InputError(f"{row.at('turn')}: “{turn[:40]}” is not a turn number. Number every row, or none.")
        first = kept.setdefault((int(turn), speaker if speaks else row.number), row)
        if any(first[column] != row[column] for column in layout if column != "role"):
            raise InputError(
                f"{row.at('turn')}: row {first.number} has other words for the same speaker in turn {turn}. "
                "Number the messages apart, or give each transcript its own id."
            )
        notes["repeated rows left out"] += first is not row
    numbers = [number for number, speaker in kept if speaker in _EXCHANGE]
    if numbers == sorted(numbers):
        return list(kept.values())
    return [kept[key] for key in sorted(kept, key=lambda key: (key[0], key[1] == DOCTOR))]
