"""The queue of disputes. Settling one is a further review, so it never overwrites what the reviewers said."""

from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q

from encounters.models import Encounter, Role, Study
from encounters.studies import lock_study

from ..labels.loading import load_ratings, rated_encounter
from ..models import Rater, Review, ReviewKind, ReviewState
from ..rated import Rated
from ..rubrics import WHOLE
from .assignments import ABANDONED, REASSIGNED, claim_expiry, lapse_abandoned, make_pending, physician_reviews


@dataclass(frozen=True)
class Docket:
    """The open disputes as one adjudicator finds them."""

    free: list[Rated]  # they did not review these
    consensus: list[Rated]  # they did, and every other adjudicator did too or has passed
    for_others: int

    def counts(self) -> dict[str, int]:
        """All that a page may know of them."""
        return {"free": len(self.free), "consensus": len(self.consensus), "for_others": self.for_others}


def open_disputes(study: Study) -> list[Rated]:
    """Those that keep an encounter from being gold come first."""
    submitted = physician_reviews(study).filter(state=ReviewState.SUBMITTED)
    twice = submitted.values("encounter").annotate(reviews=Count("pk")).filter(reviews__gt=1).values("encounter")
    disputed = load_ratings(study, only=Encounter.objects.filter(pk__in=twice), judges=False).disputed
    # The random public id mixes the models without saying anything about them.
    return sorted(disputed, key=lambda each: (each.settlement.disputed[0][0] != WHOLE, each.public_id))


def docket_of(rater: Rater) -> Docket:
    return _docket(rater, open_disputes(rater.study))


def _docket(rater: Rater, disputes: list[Rated], ignoring: Review | None = None) -> Docket:
    study = rater.study
    reviewers, passed, busy = defaultdict(set), defaultdict(set), set()
    reviews = Review.objects.filter(rater__study=study, rater__kind__in=Rater.PHYSICIAN_KINDS)
    reviews = reviews.exclude(Q(kind=ReviewKind.PRACTICE) | Q(pk=ignoring.pk if ignoring else None))
    for encounter, who, kind, state, cause in reviews.values_list("encounter", "rater", "kind", "state", "cause"):
        if state == ReviewState.PENDING:
            if (who, kind) != (rater.pk, ReviewKind.ADJUDICATION):
                busy.add(encounter)
        elif state == ReviewState.SKIPPED or (kind, cause) == (ReviewKind.ADJUDICATION, REASSIGNED):
            passed[encounter].add(who)
        elif (kind, state) == (ReviewKind.INDEPENDENT, ReviewState.SUBMITTED):
            reviewers[encounter].add(who)
    members = study.members.filter(role=Role.ADJUDICATOR, is_active=True, user__is_active=True)
    raters = dict(study.raters.exclude(user=None).values_list("user", "pk"))
    adjudicators = {raters.get(user) for user in members.values_list("user", flat=True)}  # None until a first visit
    ready = [each for each in disputes if each.pk not in busy and rater.pk not in passed[each.pk]]
    free = [each for each in ready if rater.pk not in reviewers[each.pk]]
    consensus = [each for each in ready if {rater.pk, *adjudicators} - passed[each.pk] <= reviewers[each.pk]]
    return Docket(free, consensus, len(disputes) - len(free) - len(consensus))


@transaction.atomic
def claim_dispute(rater: Rater, *, consensus: bool = False) -> Review | None:
    """The adjudication that this rater has in hand, or else the next. A consensus must be asked for."""
    lock_study(rater.study)
    lapse_abandoned(rater.study)
    mine = rater.reviews.filter(kind=ReviewKind.ADJUDICATION)
    if review := mine.filter(state=ReviewState.PENDING).first():
        return review
    docket = docket_of(rater)
    disputes = [each.pk for each in (docket.consensus if consensus else docket.free)]
    for draft in mine.filter(state=ReviewState.LAPSED, cause=ABANDONED, consensus=consensus).order_by("pk"):
        if draft.encounter_id in disputes:
            make_pending(draft)
            return draft
    if not disputes:
        return None
    return Review.objects.create(
        encounter_id=disputes[0],
        rater=rater,
        kind=ReviewKind.ADJUDICATION,
        consensus=consensus,
        lease_expires=claim_expiry(),
    )


def resume_adjudication(review: Review) -> bool:
    """Take a lapsed or skipped one up again, if its rater could claim it now. Call this with the study locked."""
    rated = rated_encounter(review.rater.study, review.encounter, judges=False)
    docket = _docket(review.rater, [rated] if rated and rated.settlement.disputed else [], ignoring=review)
    in_hand = review.encounter.reviews.filter(kind=ReviewKind.ADJUDICATION, state=ReviewState.PENDING)
    if not (docket.consensus if review.consensus else docket.free) or in_hand.exists():
        return False
    make_pending(review)
    return True
