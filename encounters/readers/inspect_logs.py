"""Inspect AI's logs: one JSON document, or an .eval archive with a file per sample."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..errors import InputError
from . import limits
from .archives import Archive
from .chats.extras import Extras
from .chats.roles import SCENARIO, VARIANT, TranscriptMapper
from .json_files import json_values, object_at
from .notes import Notes
from .sources import OtherContentError, Source
from .transcripts import TranscriptRecord, make_record, read_name

_CUT_OFF = ("max_tokens", "length")
# With these, Inspect puts the provider's error where the reply would be.
_NO_REPLY = {
    "content_filter": "The provider's filter blocked a reply.",
    "model_length": "The conversation grew too long for the model.",
}


def is_log(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("eval"), dict) and "version" in value


def read_log(
    name: str, log: dict[str, Any], notes: Notes, mapper: TranscriptMapper | None = None
) -> Iterator[TranscriptRecord]:
    samples = log.get("samples") or []
    if not isinstance(samples, list):
        raise InputError(f"{name}: `samples` must be a list.")
    placed = ((f"{name}, sample {number}", each) for number, each in enumerate(samples, 1))
    return _read(name, log, placed, notes, mapper)


def read_archive(archive: Archive, notes: Notes, mapper: TranscriptMapper | None = None) -> Iterator[TranscriptRecord]:
    header = archive.log_header
    if header is None:
        raise OtherContentError(f"{archive.name} is an archive, but not an Inspect log or a workbook. Unpack it first.")
    archive.check_size(limits.LARGEST_LOG)
    # Samples are stored as they finish. Sorted, the same log gives the same study.
    names = sorted(
        (name for name in archive.sizes if name.startswith("samples/") and name.endswith(".json")),
        key=lambda name: (len(name), name),
    )
    limits.check(archive.name, len(names), limits.MOST_TRANSCRIPTS, "samples")
    place, log = _member(archive, header)
    if not isinstance(log, dict) or not isinstance(log.get("eval"), dict):
        raise InputError(f"{place} does not describe an evaluation.")
    return _read(archive.name, log, (_member(archive, name) for name in names), notes, mapper)


def _member(archive: Archive, name: str) -> tuple[str, Any]:
    place = f"{archive.name}, {name[:100]}"
    limits.check(place, archive.sizes[name], limits.LONGEST_RECORD, "bytes in one sample", "")
    member = Source(place, archive.read(name), stated_encoding="utf-8")
    return place, next((value for _, value in json_values(member)), None)


def _read(
    name: str, log: dict[str, Any], samples: Iterable[tuple[str, Any]], notes: Notes, mapper: TranscriptMapper | None
) -> Iterator[TranscriptRecord]:
    status, record = read_name(name, "status", log.get("status")) or "started", None
    extras = Extras(name, mapper, {"scenario": SCENARIO, "variant": VARIANT}, "metadata.")
    for place, sample in samples:
        record = _sample(place, log["eval"], sample, notes)
        yield extras.applied(record, object_at(sample, "metadata"))
    if record is None:
        raise OtherContentError(f"{name} is an Inspect log with no samples. Its status is “{status}”.")
    notes.name("metadata not used", extras.settle())
    if status != "success":
        notes.name("logs of runs that did not finish, and may lack samples", [name])


def _sample(place: str, run: dict[str, Any], sample: Any, notes: Notes) -> TranscriptRecord:
    if not isinstance(sample, dict) or not (id := read_name(place, "id", sample.get("id"))):
        raise InputError(f"{place}: a sample is a JSON object with `id` and `messages`.")
    # Each task numbers its samples from 1, and each epoch repeats them.
    task, epoch = read_name(place, "task", run.get("task")), read_name(place, "epoch", sample.get("epoch"))
    if epoch and not epoch.isdecimal():
        raise InputError(f"{place}: `epoch` must be a whole number.")
    output = object_at(sample, "output")
    notes["scores left out"] += len(object_at(sample, "scores"))
    record = make_record(
        place,
        notes,
        id=":".join(filter(None, [task, id, "" if epoch == "1" else epoch])),
        doctor_model=output.get("model") if run.get("model") in (None, "none/none") else run["model"],
        scenario=None,
        variant=None,
        messages=sample.get("messages"),
        error=_failure(sample),
        attachments=object_at(sample, "attachments"),
    )
    return replace(record, cut_off=_stop_reason(sample) in _CUT_OFF)


def _stop_reason(sample: dict[str, Any]) -> str:
    choices = object_at(sample, "output").get("choices")
    last = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    return str(last.get("stop_reason"))


def _failure(sample: dict[str, Any]) -> str:
    """The error's own text is left behind: a provider may have echoed a key in it."""
    if sample.get("error") is not None or object_at(sample, "output").get("error"):
        return "The sample ended in an error."
    if sample.get("invalidation"):
        return "The sample was marked as invalid."
    # A limit on messages or turns is how many tasks end a conversation. Any other stopped it too early.
    if sample.get("limit") and object_at(sample, "limit").get("type") not in ("message", "turn", "turn_limit"):
        return "The sample was stopped by a limit."
    return _NO_REPLY.get(_stop_reason(sample), "")
