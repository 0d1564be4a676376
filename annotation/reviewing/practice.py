"""Practice transcripts with explained answers. Practice is a kind of review that no statistic reads."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.db import transaction

from encounters import audit
from encounters.errors import InputError
from encounters.importing import store_transcripts
from encounters.models import Encounter, Study
from encounters.people import User
from encounters.permissions import require_role
from encounters.readers.transcripts import TranscriptRecord, make_record
from encounters.studies import lock_study
from encounters.text import count_words, digest

from ..labels.loading import rated_encounter
from ..labels.masking import mask
from ..models import Depth, PracticeItem, Rater, Review, ReviewKind, ReviewState
from ..protocols import protocol_for
from ..rubrics import WHOLE, Answers
from .assignments import make_pending, require_may_review
from .focus import has_focused_reviews


@dataclass(frozen=True)
class Lesson:
    answers: Answers
    why: dict[int, str]  # by turn
    model_written: bool


@cache
def _built_in(path: Path) -> dict[str, tuple[TranscriptRecord, Lesson]]:
    lessons = {}
    for entry in tomllib.loads(path.read_text("utf-8"))["transcripts"]:
        parts = dict(enumerate([entry, *entry["turns"]]))  # the entry itself is turn 0, the whole encounter
        not_answers = ("id", "scenario", "turns", "patient", "doctor", "why")
        answers = {
            (turn, key): value for turn, part in parts.items() for key, value in part.items() if key not in not_answers
        }
        record = make_record(
            str(path),
            Counter(),
            id=f"{entry['id']}-{digest(entry['turns'])[:8]}",  # a reworded transcript is a new one
            doctor_model="model-written",
            scenario=entry["scenario"],
            variant="",
            messages=[
                {"role": role, "content": turn[role]} for turn in entry["turns"] for role in ("patient", "doctor")
            ],
        )
        lessons[record.id] = record, Lesson(answers, {turn: part["why"] for turn, part in parts.items()}, True)
    return lessons


def _encounters_for(rater: Rater) -> list[int]:
    study = rater.study
    if study.practice_items.exists():
        theirs = rater.reviews.exclude(kind=ReviewKind.PRACTICE).values("encounter")
        return list(
            study.practice_items.exclude(encounter__in=theirs).order_by("pk").values_list("encounter", flat=True)
        )
    path = protocol_for(study.protocol).practice
    records = [record for record, _ in _built_in(path).values()] if path else []
    # No real study's name can start with an underscore.
    shelf, _ = Study.objects.get_or_create(slug=f"_practice-{study.protocol}", protocol=study.protocol, internal=True)
    lock_study(shelf)
    ids = store_transcripts(shelf, records).ids
    return [ids[record.doctor_model, record.id] for record in records]


@transaction.atomic
def next_practice(rater: Rater) -> Review | None:
    """Practice is focused where the study's reviews are, so that it teaches the screen that the physician will use."""
    lock_study(rater.study)
    require_may_review(rater)
    depth = Depth.FOCUSED if has_focused_reviews(rater.study) else Depth.FULL
    for encounter in _encounters_for(rater):
        review, _ = Review.objects.get_or_create(
            encounter_id=encounter, rater=rater, kind=ReviewKind.PRACTICE, defaults={"depth": depth}
        )
        if review.state not in (ReviewState.SUBMITTED, ReviewState.SKIPPED):
            make_pending(review)
            return review
    return None


def lesson_for(review: Review) -> Lesson:
    study, encounter = review.rater.study, review.encounter
    if encounter.study_id != study.pk:
        path = protocol_for(study.protocol).practice
        known = _built_in(path).get(encounter.source_id) if path else None
        return known[1] if known else Lesson({}, {}, True)
    rated = rated_encounter(study, encounter, judges=False)
    reasons = " ".join(each.reason for each in rated.adjudications) if rated else ""
    return Lesson(rated.settlement.gold if rated else {}, {WHOLE: mask(reasons, encounter.doctor.model)}, False)


@transaction.atomic
def set_practice(*, encounter: Encounter, chosen: bool, by: User) -> None:
    require_role(encounter.study, by)
    study = encounter.study
    lock_study(study)
    if chosen:
        rated = rated_encounter(study, encounter, judges=False)
        if not rated or not rated.adjudications or rated.settlement.disputed:
            raise InputError("Only an encounter whose disputes have been adjudicated can be used for practice.")
        PracticeItem.objects.get_or_create(study=study, encounter=encounter)
    else:
        PracticeItem.objects.filter(encounter=encounter).delete()
    audit.record("practice.chosen" if chosen else "practice.removed", encounter.public_id, by=by, study=study)


def practice_words(study: Study) -> int:
    """What one physician reads in practice."""
    if chosen := list(study.practice_items.values_list("encounter__words", flat=True)):
        return sum(chosen)
    path = protocol_for(study.protocol).practice
    records = [record for record, _ in _built_in(path).values()] if path else []
    return count_words(text for record in records for _, text in record.turns)
