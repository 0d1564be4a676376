"""Work is handed only to someone who may do it, with no view in front of the claim."""

from functools import partial

import pytest
from django.core.exceptions import PermissionDenied

from annotation.models import Rater, RaterKind, Review
from annotation.reviewing.adjudication import claim_dispute, claim_from
from annotation.reviewing.assignments import claim_next, reassign
from annotation.reviewing.practice import next_practice
from encounters.errors import InputError
from tests.factories import make_rater, make_study, review_next

pytestmark = pytest.mark.django_db
ADJUDICATIONS = [claim_dispute, partial(claim_dispute, consensus=True), partial(claim_from, pile="free")]


@pytest.fixture
def study():
    """One encounter is disputed, and one is still to be read."""
    study = make_study(2, turns=1, reviews=2)
    review_next(make_rater("ann", study))
    review_next(make_rater("bob", study), outcome="granted")
    return study


def assert_refused(claims, rater):
    before = list(Review.objects.order_by("pk").values())
    for claim in claims:
        with pytest.raises(PermissionDenied):
            claim(rater)
    assert list(Review.objects.order_by("pk").values()) == before


def test_a_reviewer_can_neither_take_a_dispute_nor_lock_a_colleagues_review(study):
    assert_refused(ADJUDICATIONS, study.raters.get(name="ann"))
    assert_refused(ADJUDICATIONS, make_rater("cy", study))


@pytest.mark.parametrize("ended", ["membership", "account"])
def test_someone_who_was_deactivated_gets_no_work(study, ended):
    gone = make_rater("cy", study, "adjudicator")
    if ended == "membership":
        study.members.filter(user=gone.user).update(is_active=False)
    else:
        gone.user.is_active = False
        gone.user.save()
    assert_refused([claim_next, next_practice, *ADJUDICATIONS], gone)
    with pytest.raises(InputError, match="cy cannot review in this study"):
        reassign(review=claim_next(study.raters.get(name="ann")), to=gone, by=None)


def test_a_review_cannot_be_given_to_another_studys_rater(study):
    stranger = make_rater("cy", make_study(slug="other"))
    with pytest.raises(InputError, match="cy cannot review in this study"):
        reassign(review=claim_next(study.raters.get(name="ann")), to=stranger, by=None)


def test_a_simulated_physician_needs_no_account_and_a_judge_is_no_physician(study):
    simulated = Rater.objects.create(study=study, name="simulated", kind=RaterKind.SIMULATED)
    kinds = [claim(simulated).kind for claim in (claim_next, next_practice, claim_dispute)]
    assert kinds == ["independent", "practice", "adjudication"]
    judge = Rater.objects.create(study=study, name="judge", kind=RaterKind.LLM)
    assert_refused([claim_next, next_practice, *ADJUDICATIONS], judge)
