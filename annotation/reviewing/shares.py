"""How much of a study's reading falls to one reviewer."""

from dataclasses import dataclass

from django.core.cache import cache
from django.db.models import Count, F, Max, Sum

from encounters.models import Role

from ..models import Rater, ReviewKind, ReviewState
from .assignments import waiting_drafts
from .overdue import overdue_words
from .pace import hours_to_read

LONG_SHARE = 200  # reviews: days of reading

LONG_SHARE_HOLDS_SECONDS = 3600

SAMPLED_FOR_LENGTH = 50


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
    in_hand += overdue_words(rater)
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
