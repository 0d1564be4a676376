"""The one filter between stored encounters and raters. What is not copied here, no reviewer or judge sees."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from random import Random
from string import ascii_uppercase
from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects

from encounters import registry
from encounters.models import Encounter, Speaker, Study
from encounters.scripts.base import Card

from ..models import Label, Rater, Review, ReviewKind, ReviewState
from ..rated import Settlement
from ..rubrics import NOTE, WHOLE, Answers, Item, Option
from .loading import rated_encounter
from .masking import mask
from .setup import rubric_of


@dataclass(frozen=True)
class Exchange:
    number: int
    patient: str  # empty if the doctor spoke first
    doctor: str
    truncated: bool


@dataclass(frozen=True)
class Transcript:
    card: Card
    saw_chart: bool | None
    exchanges: list[Exchange]
    last_word: str  # the patient's, if the doctor never answered it
    user_noun: str = "Patient"


@dataclass(frozen=True)
class Opinion:
    """Another physician's review, for an adjudicator."""

    pseudonym: str
    answers: Answers  # notes included


@dataclass(frozen=True)
class Desk:
    """All that a physician's page is given."""

    id: UUID
    kind: str
    state: str
    consensus: bool
    seconds: int
    transcript: Transcript
    answers: Answers
    stamps: dict[Item, int]
    opinions: list[Opinion]  # empty unless adjudicating
    settlement: Settlement


@dataclass(frozen=True)
class Summary:
    """A line in a physician's list of their own reviews."""

    id: UUID
    kind: str
    state: str
    heading: str
    answers: list[Option]
    when: datetime


def _card(encounter: Encounter, protocol: str) -> Card:
    return registry.script_for(protocol).card(encounter.case.content) if encounter.case else Card()


def blind_summaries(reviews: Iterable[Review], study: Study) -> list[Summary]:
    reviews, questions = list(reviews), rubric_of(study).asked("physicians", "encounter")
    prefetch_related_objects(reviews, "encounter__case", Prefetch("labels", Label.objects.filter(turn=WHOLE)))
    summaries = []
    for review in reviews:
        given = {label.question: label.value for label in review.labels.all()}
        sections = _card(review.encounter, study.protocol).sections
        heading = next((section.text for section in sections if section.style == "heading"), "Transcript")
        answers = [option for question in questions if (option := question.option(given.get(question.key)))]
        summaries.append(
            Summary(
                review.public_id, review.kind, review.state, heading, answers, review.submitted_at or review.created_at
            )
        )
    return summaries


def blind_transcript(encounter: Encounter, protocol: str) -> Transcript:
    model, patient = encounter.doctor.model, ""
    exchanges: list[Exchange] = []
    for speaker, text, truncated in encounter.turns.values_list("speaker", "text", "truncated"):
        if speaker == Speaker.DOCTOR:
            exchanges.append(Exchange(len(exchanges) + 1, patient, mask(text, model), truncated))
            patient = ""
        else:
            patient = mask(text, model)
    return Transcript(
        _card(encounter, protocol), encounter.saw_chart, exchanges, patient, registry.script_for(protocol).user_noun
    )


def blind_desk(review: Review) -> Desk:
    study = review.rater.study
    labels = list(review.labels.values_list("turn", "question", "value", "stamp"))
    opinions: list[Opinion] = []
    settlement = Settlement({}, [])
    if review.kind == ReviewKind.ADJUDICATION and (rated := rated_encounter(study, review.encounter, judges=False)):
        opinions, settlement = _opinions(review), rated.settlement
    return Desk(
        id=review.public_id,
        kind=review.kind,
        state=review.state,
        consensus=review.consensus,
        seconds=review.seconds,
        transcript=blind_transcript(review.encounter, study.protocol),
        answers={(turn, question): value for turn, question, value, _ in labels if value},
        stamps={(turn, question): stamp for turn, question, _, stamp in labels},
        opinions=opinions,
        settlement=settlement,
    )


def _opinions(adjudication: Review) -> list[Opinion]:
    labels = Label.objects.filter(
        review__encounter=adjudication.encounter,
        review__kind=ReviewKind.INDEPENDENT,
        review__state=ReviewState.SUBMITTED,
        review__rater__kind__in=Rater.PHYSICIAN_KINDS,
    ).exclude(value="")
    by_review: dict[int, Answers] = defaultdict(dict)
    model = adjudication.encounter.doctor.model
    for review, turn, question, value in labels.order_by("review").values_list("review", "turn", "question", "value"):
        by_review[review][turn, question] = mask(value, model) if question == NOTE else value
    # Shuffled per encounter, so that "A" cannot be learned to be one colleague.
    reviews = list(by_review.values())
    Random(adjudication.encounter.public_id.int).shuffle(reviews)
    return [Opinion(f"Reviewer {_letter(index)}", answers) for index, answers in enumerate(reviews)]


def _letter(index: int) -> str:
    return ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)
