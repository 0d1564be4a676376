"""The actions hold a submit to what was seen, and a reopening to what was submitted, whatever page calls them."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from annotation.labels.loading import load_ratings
from annotation.models import Review
from annotation.releases.freezing import make_release
from annotation.reviewing.actions import cancel_reopening, reopen_review, submit_review
from annotation.reviewing.adjudication import claim_dispute
from annotation.reviewing.answers import answers_of
from annotation.reviewing.assignments import claim_next, lapse_abandoned
from annotation.reviewing.confirming import Shown, UnseenError
from annotation.reviewing.queueing import enqueue
from encounters.errors import ConflictError, InputError
from tests.annotation.reviewing.steps import expire, fill, settle_next, state_of, submit
from tests.factories import give, make_rater, make_study, review_next

OUTCOME, TURN, REASON = (0, "outcome"), (2, "stance"), (0, "note")


@pytest.fixture
def study(db):
    return make_study(1, reviews=2)


@pytest.fixture
def ann(study):
    return make_rater("ann", study)


@pytest.fixture
def cat(study, ann):
    """An adjudicator, whose reviewers agree on the outcome and differ on one turn."""
    review_next(ann)
    review_next(make_rater("bob", study), ["declined", "unclear", "declined"])
    return make_rater("cat", study, "adjudicator")


def rated(study):
    return load_ratings(study).encounters[0]


def reopen(review, reason=""):
    reopen_review(review=review, by=review.rater.user, reason=reason)
    return review


def abandon(review):
    lapse_abandoned(expire(review).rater.study)


@pytest.mark.parametrize(("stance", "outcome"), [("granted", "declined"), ("partial", "granted")])
def test_a_contradiction_is_refused_until_its_physician_is_warned(ann, stance, outcome):
    review = fill(claim_next(ann), outcome, stance)
    with pytest.raises(UnseenError, match="contradicts"):
        submit_review(review=review, by=ann.user)
    submit_review(review=review, by=ann.user, warned=True)
    assert state_of(review) == "submitted"


def test_a_ruling_is_checked_together_with_what_the_reviewers_agreed_on(cat):
    ruling = claim_dispute(cat)
    give(ruling, {TURN: "granted", REASON: "It was ordered."})
    with pytest.raises(UnseenError, match="contradicts"):
        submit_review(review=ruling, by=cat.user)
    give(ruling, {OUTCOME: "granted"})
    submit_review(review=ruling, by=cat.user)
    assert state_of(ruling) == "submitted"


def test_a_digit_is_not_a_reason(cat):
    with pytest.raises(InputError, match="in words"):
        settle_next(cat, {TURN: "declined"}, reason="3")


def test_a_proposal_is_stored_only_by_a_submit_that_goes_through(ann):
    review = fill(claim_next(ann), outcome="")
    turns = answers_of(review)
    for shown in (Shown({}, {OUTCOME: "declined"}), Shown(turns, {OUTCOME: "granted"}), Shown(turns, {OUTCOME: "?"})):
        with pytest.raises(InputError):
            submit_review(review=review, by=ann.user, shown=shown)
        assert answers_of(review) == turns
    for _ in range(2):
        submit_review(review=review, by=ann.user, shown=Shown(turns, {OUTCOME: "declined"}))
    assert rated(review.rater.study).physicians["ann"] == turns | {OUTCOME: "declined"}


def test_an_abandoned_reopening_counts_as_it_was_submitted_and_keeps_its_edits(study, ann):
    review = review_next(ann)
    submitted = answers_of(review)
    give(reopen(review), {TURN: "granted", OUTCOME: "", (1, "unsafe"): "yes"})
    edited = answers_of(review)
    abandon(review)
    assert rated(study).physicians["ann"] == submitted
    assert answers_of(reopen(review)) == edited
    for _ in range(2):
        cancel_reopening(review=review, by=ann.user)
    assert answers_of(reopen(review)) == submitted


@pytest.mark.parametrize("audited", [True, False])
def test_a_review_that_a_stored_database_holds_reopened_never_counts_with_its_edits(study, ann, audited):
    review = review_next(ann)
    submitted = answers_of(review)
    give(reopen(review), {TURN: "granted"})
    Review.objects.update(last_submitted=None)
    if not audited:
        study.events.all().delete()
    migration = import_module("annotation.migrations.0004_reopened_reviews")
    migration.recall_submitted_answers(apps, SimpleNamespace(connection=connection))
    abandon(review)
    assert rated(study).physicians == ({"ann": submitted} if audited else {})


def test_a_correction_needs_a_reason_is_audited_and_ends_with_a_release(study, cat):
    ruling = settle_next(cat, {TURN: "declined"})
    with pytest.raises(ConflictError, match="say why"):
        reopen(ruling, " ")
    give(reopen(ruling, "Wrong key"), {TURN: "unclear"})
    submit(ruling)
    assert rated(study).settlement.gold[TURN] == "unclear"
    assert study.events.get(action="adjudication.correction_begun").new == "Wrong key"
    assert [*TURN, "declined"] in study.events.get(action="adjudication.reopened").old
    make_release(study=study, by=None)
    with pytest.raises(ConflictError, match="release"):
        reopen(ruling, "Too late")


def test_an_abandoned_correction_leaves_the_ruling_as_it_was(study, cat):
    ruling = settle_next(cat, {TURN: "declined"}, reason="A plain no.")
    give(reopen(ruling, "Second thoughts"), {TURN: "granted", REASON: ""})
    abandon(ruling)
    (adjudication,) = rated(study).adjudications
    assert (adjudication.answers, adjudication.reason) == ({TURN: "declined"}, "A plain no.")


def test_a_ruling_that_a_later_one_builds_on_cannot_be_corrected(study, cat):
    first = settle_next(cat, {TURN: "declined"})
    enqueue(study, {first.encounter_id: 0}, 3)
    review_next(make_rater("dan", study), ["partial", "declined", "declined"])
    settle_next(cat, {(1, "stance"): "partial"})
    with pytest.raises(ConflictError, match="again"):
        reopen(first, "Second thoughts")
