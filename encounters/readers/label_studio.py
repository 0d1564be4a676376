"""The tasks of a Label Studio export, each of which holds the transcript that was labeled."""

from typing import Any

from ..errors import InputError
from .columns import OpenRolesError
from .message_reader import first_key
from .notes import Notes
from .transcripts import ID_KEYS, MODEL_KEYS, TranscriptRecord, is_chat, read_chat, read_name


def is_task(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("data"), dict) and not is_chat(value)


def _data(place: str, task: Any) -> dict[str, Any]:
    if not is_task(task):
        raise InputError(f"{place}: a Label Studio task is an object with `data`. Export as JSON, not JSON-MIN.")
    return task["data"]


def read_task(place: str, task: Any, notes: Notes) -> TranscriptRecord:
    return read_chat(place, _data(place, task), notes)


def identify(place: str, task: Any) -> tuple[str, str]:
    """The id and model of the task's transcript. The task's own id would differ from project to project."""
    data = _data(place, task)
    id, model = (
        read_name(place, keys[0], data.get(first_key(data, keys) or keys[0])) for keys in (ID_KEYS, MODEL_KEYS)
    )
    try:
        return id or read_task(place, task, Notes()).id, model
    except OpenRolesError:
        raise InputError(
            f"{place} has no `id` in its `data`, and its transcript needs a mapping, so it cannot be matched by its "
            "words. Give each task's `data` an `id`, and import the transcripts and the labels from that file."
        ) from None
