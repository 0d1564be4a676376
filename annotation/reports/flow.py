"""Where a study's encounters have got to, from launched to gold, and what to do next."""

from dataclasses import dataclass

from django.db.models import Count, F, Q, Sum
from django.urls import reverse

from encounters.models import BatchState, WorkState
from encounters.text import counted

from ..judging.run import due_verdicts
from ..labels.loading import Ratings
from ..models import Review, ReviewKind, ReviewState, SampleEntry
from ..reviewing.assignments import physician_reviews
from ..reviewing.sampling import latest_sample


@dataclass(frozen=True)
class Flow:
    total: int
    complete: int
    failed: int
    pending: int
    truncated: int
    inapplicable: int  # pairs of a case and a variant that were not run
    judged: int  # complete, with at least one usable vote from the panel
    sampled: int
    reviewed: int
    gold: int
    disputes_open: int
    disputes_resolved: int
    reviews: int
    reviews_owed: int
    unblinded_reviews: int
    votes: int
    unusable_verdicts: int
    failed_verdicts: int


@dataclass(frozen=True)
class NextStep:
    label: str
    url: str


def flow_of(ratings: Ratings) -> Flow:
    study, encounters = ratings.study, ratings.encounters
    states = study.encounters.aggregate(
        failed=Count("pk", filter=Q(state=WorkState.FAILED)),
        pending=Count("pk", filter=Q(state=WorkState.PENDING)),
        truncated=Count("pk", filter=Q(state=WorkState.COMPLETE, truncated=True)),
    )
    verdicts = dict(Review.objects.filter(rater__in=ratings.panel).values_list("state").annotate(Count("pk")))
    unclaimed = study.queue.aggregate(places=Sum(F("wanted") - F("taken")))["places"] or 0
    reviews = physician_reviews(study)
    return Flow(
        total=len(encounters) + states["failed"] + states["pending"],
        complete=len(encounters),
        **states,
        inapplicable=study.wordings.filter(text="").count(),
        judged=sum(bool(each.votes) for each in encounters),
        sampled=SampleEntry.objects.filter(sample=latest_sample(study), drawn=True).count(),
        reviewed=sum(bool(each.physicians) for each in encounters),
        gold=len(ratings.gold),
        disputes_open=len(ratings.disputed),
        disputes_resolved=sum(bool(each.adjudications and not each.settlement.disputed) for each in encounters),
        reviews=sum(len(each.physicians) for each in encounters),
        reviews_owed=unclaimed + reviews.filter(state=ReviewState.PENDING).count(),
        unblinded_reviews=reviews.filter(state=ReviewState.SUBMITTED, unblinded=True).count(),
        votes=sum(len(each.votes) for each in encounters),
        unusable_verdicts=verdicts.get(ReviewState.UNUSABLE, 0),
        failed_verdicts=verdicts.get(ReviewState.FAILED, 0),
    )


def next_step(ratings: Ratings, flow: Flow) -> NextStep:
    study = ratings.study

    def step(label: str, page: str) -> NextStep:
        return NextStep(label, reverse(page, args=[study.slug]))

    running = Q(state=BatchState.CHECKING) | (~Q(state=BatchState.REFUSED) & Q(encounters__state=WorkState.PENDING))
    if study.batches.filter(running).exists() or due_verdicts().filter(batch__study=study).exists():
        return step("watch the batch", "batches")
    if not flow.complete:
        return step("look into the failures", "batches") if study.batches.exists() else step("launch a batch", "launch")
    if not flow.judged and not flow.sampled and not flow.reviewed:
        return step("have judges score it", "judges")
    # Before a draw, which sorts by the votes. Imported judges cannot be asked for more.
    if not flow.sampled and (judges := [judge for judge in ratings.panel if judge.settings_id]):
        asked = Review.objects.filter(rater__in=judges).values("encounter")
        if unasked := study.encounters.filter(state=WorkState.COMPLETE).exclude(pk__in=asked).count():
            return step(f"have judges score {counted(unasked, 'more encounter')}", "judges")
    if flow.disputes_open:
        return step(f"adjudicate {counted(flow.disputes_open, 'dispute')}", "adjudicate")
    if flow.reviews_owed:
        has_reviewers = study.members.filter(is_active=True).count() > 1
        return step(f"collect {counted(flow.reviews_owed, 'review')}" if has_reviewers else "invite reviewers", "team")
    if not flow.reviewed:
        return step("draw a sample", "sample")
    last = study.releases.order_by("-number").first()
    since = Review.objects.filter(rater__study=study, state=ReviewState.SUBMITTED).exclude(kind=ReviewKind.PRACTICE)
    if last is None or since.filter(submitted_at__gt=last.created_at).exists():
        return step(
            f"release {counted(flow.gold, 'gold encounter')}" if flow.gold else "release the labels", "releases"
        )
    return step(f"download release {last.number}", "releases")
