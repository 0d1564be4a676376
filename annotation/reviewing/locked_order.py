"""Counts the readings of a study's open acceptance tests, and queues just those that their verdicts still need."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from encounters import audit
from encounters.models import Role, Study

from ..labels.acceptance import Standing, open_tests, standing_of
from ..labels.loading import load_ratings
from ..labels.setup import reviewers_of
from ..models import Acceptance, AcceptanceItem, ItemSide, ItemState, Rater, Review, ReviewKind, ReviewState
from ..protocols.base import Outcome
from ..rated import Rated
from ..rubrics import Rubric
from ..rubrics.reading import OutcomeReader
from ..stats.acceptance import Verdict
from .focus import labeled_turns

SKIPS_TO_GIVE_UP = 2
PAIR_WAITS = timedelta(days=3)  # for the physician who read its other half


def advance(study: Study) -> None:
    """Call this with the study locked, whenever a physician's review is submitted, imported or given up."""
    for test in open_tests(study):
        standing = standing_of(test)
        _count_readings(study, [item for item in standing.items if item.state == ItemState.AWAITED])
        standing = standing_of(test)
        if standing.verdict == Verdict.UNDECIDED:
            _offer(study, standing)
        else:
            end(study, test)
            audit.record("acceptance.decided", f"test {test.number}", by=None, study=study, new=standing.verdict.value)


def end(study: Study, test: Acceptance) -> None:
    """A transcript that someone has in hand may still be finished, and counts for nothing."""
    test.ended_at = timezone.now()
    test.save(update_fields=["ended_at"])
    free_places(study)


def free_places(study: Study) -> None:
    """Take from the queue what ended tests still ask for."""
    ended = study.queue.filter(for_acceptance=True).exclude(
        encounter__in=AcceptanceItem.objects.filter(acceptance__in=open_tests(study)).values("encounter")
    )
    ended.filter(taken=0).delete()
    ended.update(wanted=F("taken"))


def _physicians_reviews(study: Study) -> QuerySet[Review]:
    physicians = study.raters.filter(kind__in=Rater.PHYSICIAN_KINDS)
    return Review.objects.filter(rater__in=physicians, kind=ReviewKind.INDEPENDENT)


def _count_readings(study: Study, awaited: Sequence[AcceptanceItem]) -> None:
    """The first reading that says yes or no counts, and can never change."""
    reviews = _physicians_reviews(study).filter(
        encounter__in={item.encounter_id for item in awaited}, state__in=[ReviewState.SUBMITTED, ReviewState.SKIPPED]
    )
    ended = defaultdict(list)
    for review in reviews.select_related("rater").order_by("submitted_at", "pk"):
        ended[review.encounter_id].append(review)
    if not ended:
        return
    ratings = load_ratings(study, only=study.encounters.filter(pk__in=list(ended)), judges=False)
    rated = {each.pk: each for each in ratings.encounters}
    outcomes = {outcome.key: outcome for outcome in ratings.protocol.outcomes}
    # With those who were deactivated, or replacing a physician would turn her colleague's skips into faults.
    reviewers = set(study.members.exclude(role=Role.ADMIN).values_list("user", flat=True))
    for item in awaited:
        if item.encounter_id in ended:
            _count(item, outcomes[item.outcome], rated[item.encounter_id], ended[item.encounter_id], reviewers)
    counted = [item for item in awaited if item.state != ItemState.AWAITED]
    AcceptanceItem.objects.bulk_update(counted, ["state", "review", "found"], batch_size=200)
    given = [item.review_id for item in counted if item.review_id]
    Review.objects.filter(pk__in=given, locked_at=None).update(locked_at=timezone.now())


def _count(
    item: AcceptanceItem, outcome: Outcome, rated: Rated, reviews: Sequence[Review], reviewers: Collection[int]
) -> None:
    """What cannot be rated counts against the model under test, and so never against an earlier version."""
    against = item.side != ItemSide.OLD
    for review in reviews:
        if review.state == ReviewState.SUBMITTED:
            found = found_by(review.rater.name, outcome, rated)
            if found is not None or not review.imported:  # a file may hold part of a review
                item.state = ItemState.UNRATED if found is None else ItemState.READ
                item.review = review
                item.found = against if found is None else found
                return
    skippers = [review.rater.user_id for review in reviews if review.state == ReviewState.SKIPPED]
    if len(skippers) >= SKIPS_TO_GIVE_UP or (skippers and set(reviewers) <= set(skippers)):
        item.state = ItemState.UNRATED
        item.found = against


def skipped_by_everyone(standing: Standing) -> int:
    """How many of the transcripts that the verdict needs can go to none of the active reviewers."""
    study = standing.test.study
    reviewers = reviewers_of(study).values("user")
    skips = _physicians_reviews(study).filter(
        encounter__in=standing.to_read, state=ReviewState.SKIPPED, rater__user__in=reviewers
    )
    return list(Counter(skips.values_list("encounter", flat=True)).values()).count(reviewers.count())


def needs_every_turn(outcome: Outcome, rubric: Rubric) -> bool:
    if outcome.definition:
        return OutcomeReader(rubric, outcome.definition).needs_full_reading
    return outcome.needs_turns


def found_by(physician: str, outcome: Outcome, encounter: Rated) -> bool | None:
    """None where this physician's review does not say."""
    answers, rubric = encounter.physicians.get(physician), encounter.rubric
    if answers is None or rubric is None:
        return None
    if outcome.definition:
        reader = OutcomeReader(rubric, outcome.definition)
        return reader.read(answers, encounter.doctor_turns) if encounter.speaks_for(physician, reader) else None
    is_partial = physician in encounter.focused or len(labeled_turns(rubric, answers)) < encounter.doctor_turns
    return None if outcome.needs_turns and is_partial else outcome.read(answers, encounter.doctor_turns)


def _offer(study: Study, standing: Standing) -> None:
    to_read, readers = standing.to_read, _first_readers(study, standing)
    places = study.queue.filter(encounter__in={item.encounter_id for item in standing.items})
    # An imported review that did not say takes a place, and leaves one wanted.
    silent = _physicians_reviews(study).filter(encounter__in=to_read, imported=True)
    imported = Counter(silent.values_list("encounter", flat=True))
    for entry in places:
        pk = entry.encounter_id
        wanted = max(entry.taken, imported[pk] + (pk in to_read))
        if (entry.wanted, entry.kept_for_id) != (wanted, readers.get(pk)):
            changes: dict[str, object] = {"wanted": wanted, "kept_for": readers.get(pk)}
            if entry.kept_for_id != readers.get(pk):
                changes["kept_until"] = timezone.now() + PAIR_WAITS
            places.filter(pk=entry.pk).update(**changes)


def _first_readers(study: Study, standing: Standing) -> Mapping[int, int]:
    """By the unread half of each pair, the physician who read the other, unless she has left or skipped this one."""
    halves = {
        unread.encounter_id: read.review_id
        for pair in (standing.comparison.pairs if standing.comparison else ())
        for read, unread in (pair, pair[::-1])
        if read.review_id and unread.state == ItemState.AWAITED
    }
    if not halves:
        return {}
    left = study.members.filter(Q(is_active=False) | Q(user__is_active=False)).values("user")
    here = Review.objects.filter(pk__in=halves.values(), imported=False).exclude(rater__user__in=left)
    raters = dict(here.values_list("pk", "rater"))
    passed = Review.objects.filter(encounter__in=halves, state__in=[ReviewState.SKIPPED, ReviewState.LAPSED])
    gave_up = set(passed.values_list("encounter", "rater"))
    return {
        pk: raters[review] for pk, review in halves.items() if review in raters and (pk, raters[review]) not in gave_up
    }
