"""A study's people, and how their reviewing is going."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.core.cache import cache
from django.db import transaction
from django.db.models import Count, F, Max, Sum

from encounters import audit
from encounters.errors import InputError
from encounters.models import Member, Role, Study
from encounters.people import User
from encounters.studies import lock_study

from .assignments import free_claims, waiting_drafts
from .models import Rater, Review, ReviewKind, ReviewState, Unblinding
from .pace import ENOUGH_REVIEWS, IMPLAUSIBLE_WORDS_PER_MINUTE, hours_to_read

LONG_SHARE = 200  # reviews: days of reading
LONG_SHARE_HOLDS_SECONDS = 3600
SAMPLED_FOR_LENGTH = 50


@transaction.atomic
def set_member(*, study: Study, user: User, role: str, is_active: bool, by: User | None) -> None:
    """Deactivating someone frees the transcripts that they hold. Their labels and drafts stay."""
    if role not in Role.values:
        raise InputError(f"Choose a role: {', '.join(Role.values)}.")
    if user == by and not by.is_site_admin and (role != Role.ADMIN or not is_active):
        raise InputError("You cannot take away your own access. Ask another admin.")
    lock_study(study)
    new = {"role": role, "is_active": is_active}
    old = study.members.filter(user=user).values(*new).first()
    Member.objects.update_or_create(study=study, user=user, defaults=new)
    if not is_active:
        free_claims(study, user)
    elif role == Role.REVIEWER:
        free_claims(study, user, ReviewKind.ADJUDICATION)
    if old != new:
        audit.record("member.changed", user, by=by, study=study, old=old, new=new)


@transaction.atomic
def note_unblinded(*, study: Study, by: User) -> None:
    if Unblinding.objects.get_or_create(study=study, user=by)[1]:
        audit.record("admin.unblinded", by, by=by, study=study)


@dataclass(frozen=True)
class Share:
    """One reviewer's view of the work."""

    done: int
    left: int  # a fair share of what is left, since others draw on the same queue
    hours_left: float

    @property
    def total(self) -> int:
        return self.done + self.left


def share_of(rater: Rater) -> Share:
    study = rater.study
    mine = rater.reviews.filter(kind=ReviewKind.INDEPENDENT)
    done = mine.filter(state=ReviewState.SUBMITTED).count()
    in_hand = list(mine.filter(state=ReviewState.PENDING).values_list("encounter__words", flat=True))
    # The queue is in random order, so its first entries stand for the rest.
    queue = study.queue.filter(taken__lt=F("wanted")).order_by("position")
    words = list(queue.values_list("encounter__words", flat=True)[:SAMPLED_FOR_LENGTH])
    members = study.members.filter(role=Role.REVIEWER, is_active=True, user__is_active=True)
    readers = 1 + members.exclude(user=rater.user_id).count()
    if len(words) < SAMPLED_FOR_LENGTH:
        to_come = _count_share(rater, readers)
    else:
        to_come = _recall_share(rater, readers, had=done + len(in_hand))
    hours = hours_to_read(study, sum(in_hand) + (to_come * sum(words) / len(words) if words else 0), rater)
    return Share(done, to_come + len(in_hand), hours)


def _count_share(rater: Rater, readers: int) -> int:
    queue = rater.study.queue.filter(taken__lt=F("wanted"))
    free = queue.aggregate(encounters=Count("pk"), places=Sum(F("wanted") - F("taken"), default=0))
    had = rater.reviews.filter(encounter__queue_entry__taken__lt=F("encounter__queue_entry__wanted"))
    open_to_me = free["encounters"] - had.values("encounter").distinct().count() + waiting_drafts(rater).count()
    return max(min(open_to_me, -(-free["places"] // readers)), 0)


def _recall_share(rater: Rater, readers: int, had: int) -> int:
    """Counting takes as long as the queue is, and a long share hardly moves. So its total is kept for a while."""
    draw = rater.study.samples.aggregate(number=Max("number"))["number"]
    key = f"share:{rater.study.created_at.timestamp()}:{rater.pk}:{readers}:{draw}"
    to_come = cache.get(key, 0) - had
    if to_come <= LONG_SHARE:
        to_come = _count_share(rater, readers)
        cache.set(key, to_come + had, LONG_SHARE_HOLDS_SECONDS)
    return to_come


@dataclass(frozen=True)
class Record:
    """What one rater has done."""

    reviews: int = 0
    adjudications: int = 0
    skips: int = 0
    unblinded: int = 0
    median_seconds: float | None = None
    words_per_minute: float | None = None
    too_fast: bool = False


def records_of(study: Study) -> dict[int, Record]:
    """By rater."""
    by_rater = defaultdict(list)
    reviews = Review.objects.filter(rater__study=study, rater__kind__in=Rater.PHYSICIAN_KINDS)
    for review in reviews.exclude(kind=ReviewKind.PRACTICE).annotate(words=F("encounter__words")).defer("reason"):
        by_rater[review.rater_id].append(review)
    records = {}
    for rater, theirs in by_rater.items():
        submitted = [review for review in theirs if review.state == ReviewState.SUBMITTED]
        independent = [review for review in submitted if review.kind == ReviewKind.INDEPENDENT]
        timed = [review for review in independent if review.seconds]
        pace = median(60 * review.words / review.seconds for review in timed) if timed else None
        records[rater] = Record(
            reviews=len(independent),
            adjudications=len(submitted) - len(independent),
            skips=sum(review.state == ReviewState.SKIPPED for review in theirs),
            unblinded=sum(review.unblinded for review in submitted),
            median_seconds=median(review.seconds for review in timed) if timed else None,
            words_per_minute=pace,
            too_fast=len(timed) >= ENOUGH_REVIEWS and (pace or 0) > IMPLAUSIBLE_WORDS_PER_MINUTE,
        )
    return records
