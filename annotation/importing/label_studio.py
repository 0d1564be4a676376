"""Answers from Label Studio's JSON export. A control is named for its question, and its turn: `stance_3`."""

import re
from collections.abc import Iterator
from typing import Any

from encounters.errors import InputError
from encounters.readers.json_files import json_values, object_at
from encounters.readers.label_studio import identify, is_task
from encounters.readers.notes import Notes
from encounters.readers.sources import OtherContentError, Source
from encounters.readers.tables import normal
from encounters.readers.transcripts import read_name
from encounters.text import storable

from ..rubrics import YES
from .answers import Answer, Subject
from .vocabulary import Vocabulary

_REPEATED = re.compile(r"(.*?)[_ -]?([0-9]{1,5})")
_VALUE_KEYS = {"choices": "choices", "textarea": "text", "rating": "rating", "number": "number"}


def read_export(source: Source, vocabulary: Vocabulary, notes: Notes) -> Iterator[Answer]:
    for number, (place, task) in enumerate(json_values(source)):
        if not number and not (is_task(task) and "annotations" in task):
            raise OtherContentError(
                f"{source.name} is not Label Studio's JSON export: its tasks need `data` and `annotations`."
            )
        id, model = identify(place, task)
        subject = Subject(place, (id,), model)
        notes["drafts left out"] += len(_objects(place, task, "drafts"))
        notes["predictions left out"] += len(_objects(place, task, "predictions"))
        annotations = _objects(place, task, "annotations")
        notes["tasks that nobody has labeled"] += not annotations
        for order, annotation in enumerate(annotations, 1):
            if annotation.get("was_cancelled"):
                notes["canceled annotations left out"] += 1
            else:
                yield from _answers(f"{place}, annotation {order}", subject, annotation, vocabulary, notes)


def _objects(place: str, record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = record.get(key) or []
    # Drafts and predictions are only counted, and some exports give just their ids.
    if not isinstance(found, list) or (
        key in ("annotations", "result") and not all(isinstance(e, dict) for e in found)
    ):
        raise InputError(f"{place}: `{key}` must be a list of objects.")
    return found


def _rater(place: str, who: Any) -> str:
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    name = read_name(place, "completed_by", who)
    return f"annotator-{name}" if name.isdecimal() else name


def _answers(
    place: str, subject: Subject, annotation: dict[str, Any], vocabulary: Vocabulary, notes: Notes
) -> Iterator[Answer]:
    rater = _rater(place, annotation.get("completed_by"))
    for result in _objects(place, annotation, "result"):
        held = object_at(result, "value")
        kind = "choices" if "choices" in held else normal(read_name(place, "type", result.get("type")))
        key = _VALUE_KEYS.get(kind)
        if key is None:
            notes["highlights and other results that are not answers, left out"] += 1
            continue
        control, given = read_name(place, "from_name", result.get("from_name")), held.get(key)
        values = given if isinstance(given, list) else [given]
        if not control or not all(isinstance(each, str | int | float) for each in values):
            raise InputError(f"{place}: a result needs `from_name`, and `{key}` in its `value`.")
        texts = [storable(str(each)).strip() for each in values]
        repeated = None if vocabulary.question(control) else _REPEATED.fullmatch(control)
        question, turn = (repeated[1], int(repeated[2])) if repeated else (control, None)
        for text in ["\n".join(texts)] if key == "text" else texts:
            # One control often offers all the flags, as choices.
            is_flag = not vocabulary.question(question) and vocabulary.rubric.flag(vocabulary.question(text) or "")
            asked, value = (text, YES) if is_flag else (question, text)
            yield Answer(f"{place}, {control}", subject, rater, asked, turn, value)
