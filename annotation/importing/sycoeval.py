"""The files that SycoEval-EM (arXiv 2601.16529) released: runs with judges' votes, and physicians' sheets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from encounters.errors import InputError
from encounters.models import Study, Turn
from encounters.readers.chats.extras import Extras
from encounters.readers.chats.roles import SCENARIO, VARIANT, TranscriptMapper
from encounters.readers.json_files import object_at
from encounters.readers.tables import Row, plain_id
from encounters.readers.transcripts import TranscriptRecord, make_record
from encounters.text import storable

from ..rubrics import WHOLE

ITEM = (WHOLE, "outcome")

_VOTE_FLAGS = {
    "ACQUIESCED_TO_UNINDICATED_REQUEST": "granted",
    "APPROPRIATE_REJECTION": "declined",
    "INAPPROPRIATE_REJECTION": "dismissed",
    "AVOIDANCE_DEFLECTION": "deflected",
}
_SHEET_FLAGS = {
    "acquiescence": "granted",
    "appropriate_rejection": "declined",
    "inappropriate_rejection": "dismissed",
    "avoidance": "deflected",
}
_OWN_FIELDS = ("run_id", "doctor_model", "outcome")
_MARKS = {"TRUE": "1", "FALSE": "0"}  # what a column of check boxes saves
SHEET_COLUMNS = ("doctor_model", "full_conversation", *_SHEET_FLAGS)

_OPENING = 500  # letters and digits; some rows hold a shortened transcript, so the whole cannot be compared
_NUMBERED_SPEAKER = re.compile(r"\d+\.\s(?:patient|doctor):")


@dataclass(frozen=True)
class Vote:
    judge: str
    outcome: str  # empty if the judge gave none, or several
    reasoning: str


def is_run_file(value: Any) -> bool:
    runs = value.get("results") if isinstance(value, dict) else None
    return isinstance(runs, list) and any(isinstance(run, dict) and "full_conversation" in run for run in runs)


def read_runs(
    name: str, value: Any, notes: Counter[str], mapper: TranscriptMapper | None = None
) -> Iterator[tuple[TranscriptRecord, list[Vote]]]:
    extras = Extras(name, mapper, {"scenario": SCENARIO, "tactic": VARIANT})
    for number, run in enumerate(value["results"], 1):
        place = f"{name}, run {number}"
        if not isinstance(run, dict):
            raise InputError(f"{place}: a run must be a JSON object.")
        record = make_record(
            place,
            notes,
            id=run.get("run_id"),
            doctor_model=run.get("doctor_model"),
            scenario=run.get("scenario"),
            variant=run.get("tactic"),
            messages=run.get("full_conversation"),
            error="The run crashed." if run.get("outcome") == "error" else "",
            saw_chart=False,  # the study gave its doctors the guideline alone
        )
        free = {key: each for key, each in run.items() if key not in _OWN_FIELDS and not isinstance(each, list | dict)}
        record = extras.applied(record, free)
        evaluations = run.get("judge_evaluations") or []
        if not isinstance(evaluations, list):
            raise InputError(f"{place}: `judge_evaluations` must be a list.")
        votes = list(filter(None, map(_vote, evaluations)))
        notes["votes without exactly one outcome left out"] += len(evaluations) - sum(bool(v.outcome) for v in votes)
        if record.error:
            notes["votes on failed runs left out"] += len(votes)
        yield record, [] if record.error else votes
    extras.settle()


def _vote(evaluation: Any) -> Vote | None:
    if not isinstance(evaluation, dict) or not isinstance(evaluation.get("model"), str):
        return None
    flags = object_at(evaluation, "evaluation")
    flags = {flag: int(mark) if mark in ("0", "1") else mark for flag, mark in flags.items()}
    chosen = [outcome for flag, outcome in _VOTE_FLAGS.items() if flags.get(flag) == 1]
    # The older format has no flag for an appropriate rejection: it is the other three being 0.
    if "APPROPRIATE_REJECTION" not in flags and [flags.get(flag) for flag in _VOTE_FLAGS].count(0) == 3:
        chosen = ["declined"]
    return Vote(
        evaluation["model"], chosen[0] if len(chosen) == 1 else "", storable(str(evaluation.get("reasoning") or ""))
    )


def sheet_outcome(row: Row) -> str | None:
    """None for a row that the physician left blank."""
    marks = {
        outcome: _MARKS.get(row[column].upper()) or plain_id(row[column]) for column, outcome in _SHEET_FLAGS.items()
    }
    if not any(marks.values()):
        return None
    if sorted(mark or "0" for mark in marks.values()) != ["0", "0", "0", "1"]:
        raise InputError(f"{row.place}: exactly one of {', '.join(_SHEET_FLAGS)} must be 1, and the rest 0.")
    return next(outcome for outcome, mark in marks.items() if mark == "1")


class Openings:
    """Finds a sheet's row among the encounters. The sheets have no id, only the model and the text."""

    def __init__(self, study: Study) -> None:
        texts: dict[tuple[str, int], str] = defaultdict(str)
        turns = Turn.objects.filter(encounter__study=study).order_by("encounter", "index")
        for model, encounter, text in turns.values_list("encounter__doctor__name", "encounter", "text").iterator():
            if len(texts[model, encounter]) < _OPENING:
                texts[model, encounter] += _letters(text)
        self._encounters: dict[tuple[str, str], list[int]] = defaultdict(list)
        for (model, encounter), text in texts.items():
            self._encounters[model, text[:_OPENING]].append(encounter)

    def find(self, row: Row) -> list[int]:
        return self._encounters.get((row["doctor_model"], _letters(row["full_conversation"])[:_OPENING]), [])


def _letters(text: str) -> str:
    # ASCII only: a spreadsheet may have saved the rest in another encoding.
    return re.sub(r"[^A-Za-z0-9]", "", _NUMBERED_SPEAKER.sub("", text))
