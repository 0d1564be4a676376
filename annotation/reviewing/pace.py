"""How fast physicians read, and how long they have read for."""

from statistics import median

from django.db.models import Q, Sum
from django.db.models.functions import Coalesce

from encounters.models import Study

from ..models import Rater, Review, ReviewKind, ReviewState
from .assignments import physician_reviews

USUAL_WORDS_PER_MINUTE = 240
IMPLAUSIBLE_WORDS_PER_MINUTE = 1000  # faster than skimming
ENOUGH_REVIEWS = 3
RECENT_REVIEWS = 100
MOST_HOURS = 10_000

WORDS_SHOWN = Coalesce("words_read", "encounter__words")  # of a submitted review


def usable_pace(study: Study, rater: Rater | None = None) -> float | None:
    """Median words per minute over recent timed reviews, once there are a few.

    An implausible pace is clicking through, and would promise hours that careful reading cannot keep.
    """
    reviews = rater.reviews.filter(kind=ReviewKind.INDEPENDENT) if rater else physician_reviews(study)
    timed = reviews.filter(state=ReviewState.SUBMITTED, seconds__gt=0).order_by("-pk")[:RECENT_REVIEWS]
    paces = [60 * words / seconds for words, seconds in timed.values_list(WORDS_SHOWN, "seconds")]
    return median(paces) if len(paces) >= ENOUGH_REVIEWS and median(paces) < IMPLAUSIBLE_WORDS_PER_MINUTE else None


def hours_to_read(study: Study, words: float, rater: Rater | None = None) -> float:
    return words / (usable_pace(study, rater) or USUAL_WORDS_PER_MINUTE) / 60


def hours_used(study: Study, rater: Rater | None = None) -> float:
    """The time given in the app so far, with practice and disputes. A review that was not timed counts by its words."""
    raters = [rater.pk] if rater else study.raters.filter(kind__in=Rater.PHYSICIAN_KINDS)
    totals = Review.objects.filter(rater__in=raters, imported=False).aggregate(
        timed=Sum("seconds", default=0),
        untimed=Sum(WORDS_SHOWN, filter=Q(state=ReviewState.SUBMITTED, seconds=0), default=0),
    )
    return totals["timed"] / 3600 + totals["untimed"] / USUAL_WORDS_PER_MINUTE / 60


def describe_hours(hours: float) -> str:
    minutes = max(round(hours * 60), 1)
    if minutes < 90:
        return f"{minutes} minute{'s' * (minutes != 1)}"
    return f"{hours:.1f} hours" if hours < 10 else f"{hours:,.0f} hours"
