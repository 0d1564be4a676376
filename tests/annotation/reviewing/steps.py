"""Steps that the tests of reviewing share."""

from datetime import timedelta

from django.utils import timezone

from annotation.models import Review
from annotation.reviewing.actions import submit_review
from annotation.reviewing.adjudication import claim_dispute
from tests.factories import give


def fill(review, outcome="declined", stance="declined"):
    turns = range(1, review.encounter.doctor_turns + 1)
    give(review, {(turn, "stance"): stance for turn in turns} | {(0, "outcome"): outcome})
    return review


def submit(review):
    submit_review(review=review, by=review.rater.user, warned=True)
    return review


def expire(review):
    Review.objects.filter(pk=review.pk, state="pending").update(lease_expires=timezone.now() - timedelta(seconds=1))
    return review


def state_of(review):
    return Review.objects.get(pk=review.pk).state


def settle_next(rater, answers, reason="It was ordered.", consensus=False):
    review = claim_dispute(rater, consensus=consensus)
    give(review, answers | {(0, "note"): reason})
    return submit(review)
