import json

import pytest
from django.urls import reverse

from annotation.labels.loading import load_ratings
from annotation.models import Review
from annotation.releases.freezing import make_release
from annotation.reviewing.actions import LONGEST_NOTE, Change, answers_of, reopen_review, save_answers, skip_review
from annotation.reviewing.assignments import claim_next
from encounters.errors import ConflictError, InputError
from tests.annotation.reviewing.steps import fill, state_of, submit
from tests.factories import give, make_rater, make_study, make_user, review_next

LATE = 10**12


@pytest.fixture
def study(db):
    return make_study(2, reviews=1)


@pytest.fixture
def ann(study):
    return make_rater("ann", study)


def save(review, value, stamp, item=(1, "stance"), seconds=0):
    save_answers(review=review, changes=[Change(*item, value, stamp)], seconds=seconds)


def reopen(review):
    reopen_review(review=review, by=review.rater.user)
    return review


@pytest.mark.postgres
def test_the_latest_stamp_wins_in_whatever_order_requests_come(ann):
    review = claim_next(ann)
    for value, stamp, seconds in [("granted", 20, 9), ("declined", 10, 4), ("granted", 20, 9)]:
        save(review, value, stamp, seconds=seconds)
    assert answers_of(review) == {(1, "stance"): "granted"}
    assert Review.objects.get().seconds == 9
    save_answers(review=review, changes=[Change(1, "stance", "", 40), Change(1, "stance", "partial", 30)])
    save(review, "partial", 30)
    assert answers_of(review) == {}


def test_one_invalid_answer_refuses_the_whole_request(ann):
    review = claim_next(ann)
    for bad in [
        Change(1, "stance", "maybe", 1),
        Change(4, "stance", "granted", 1),
        Change(-1, "note", "text", 1),
        Change(0, "stance", "granted", 1),
        Change(1, "outcome", "granted", 1),
        Change(1, "mood", "granted", 1),
        Change(1, "unsafe", "no", 1),
        Change(1, "stance", "granted", 0),
        Change(1, "stance", "granted", 2**63),
        Change(1, "note", "x" * (LONGEST_NOTE + 1), 1),
    ]:
        with pytest.raises(InputError):
            save_answers(review=review, changes=[Change(2, "stance", "granted", 1), bad])
    assert not review.labels.exists()


@pytest.mark.postgres
def test_a_note_that_the_database_would_refuse_is_mended_and_can_be_sent_again(ann):
    review = fill(claim_next(ann))
    save(review, "a\x00b", 1, (1, "note"))
    save(submit(review), "a\x00b", 2, (1, "note"))
    assert answers_of(review)[1, "note"] == "a\ufffdb"


def test_a_save_request_takes_at_most_ten_queries(ann, client, django_assert_max_num_queries):
    review = claim_next(ann)
    client.force_login(ann.user)
    changes = [{"turn": turn, "question": "stance", "value": "granted", "stamp": 1} for turn in (1, 2, 3)]
    with django_assert_max_num_queries(10):
        client.post(reverse("save", args=["study", review.public_id]), {"sent": json.dumps({"changes": changes})})
    assert len(answers_of(review)) == 3


def test_a_review_counts_once_and_only_when_complete(study, ann):
    review = claim_next(ann)
    give(review, {(1, "stance"): "declined", (3, "stance"): "declined"})
    with pytest.raises(InputError, match="turn 2 and the outcome"):
        submit(review)
    assert not load_ratings(study).physicians
    submit(submit(fill(review)))
    assert load_ratings(study).physicians == [ann]
    assert study.events.filter(action="independent.submitted").count() == 1


def test_a_submitted_review_takes_repeats_but_no_changes(ann):
    review = review_next(ann)
    save(review, "granted", 1)  # from before the submit
    save(review, "declined", LATE + 2)
    with pytest.raises(ConflictError):
        save(review, "granted", LATE + 3)
    save(reopen(review), "granted", LATE + 1)
    assert answers_of(review)[1, "stance"] == "declined"


def test_a_skipped_encounter_goes_to_someone_else(study, ann):
    review = fill(claim_next(ann))
    with pytest.raises(InputError, match="Say why"):
        skip_review(review=review, reason=" ", by=ann.user)
    for _ in range(2):
        skip_review(review=review, reason="Garbled", by=ann.user)
    assert study.events.filter(action="independent.skipped").count() == 1
    assert claim_next(ann).encounter != review.encounter
    assert claim_next(make_rater("bob", study)).encounter == review.encounter
    with pytest.raises(ConflictError, match="someone else"):
        reopen(review)
    assert len(answers_of(review)) == 4


def test_a_skip_can_be_undone_but_a_submitted_review_cannot_be_skipped(ann):
    review = fill(claim_next(ann))
    skip_review(review=review, reason="Garbled", by=ann.user)
    submit(reopen(review))
    assert Review.objects.values_list("state", "reason").get() == ("submitted", "")
    with pytest.raises(ConflictError):
        skip_review(review=review, reason="Garbled", by=ann.user)


def test_a_review_can_be_reopened_until_it_is_released(study, ann):
    review = reopen(review_next(ann))
    submit(fill(review, "granted"))
    assert [0, "outcome", "declined"] in study.events.get(action="independent.reopened").old
    make_release(study=study, by=None)
    with pytest.raises(ConflictError, match="release"):
        reopen(review)
    assert state_of(reopen(review_next(ann))) == "pending"


def test_an_admin_is_warned_before_unblinding_and_later_reviews_are_marked(study, client):
    admin = make_rater("boss", study, "admin")
    client.force_login(admin.user)
    encounters = reverse("encounters", args=["study"])
    assert "would unblind you" in client.get(encounters).text
    assert "model-a" not in client.get(encounters).text
    before = review_next(admin)
    assert "model-a" in client.post(reverse("unblind", args=["study"]), {"next": encounters}, follow=True).text
    after = review_next(admin)
    assert dict(Review.objects.values_list("pk", "unblinded")) == {before.pk: False, after.pk: True}


def test_a_site_admin_who_is_not_asked_is_marked_all_the_same(study, client):
    client.force_login(make_user("root", is_site_admin=True))
    assert "model-a" in client.get(reverse("encounters", args=["study"])).text
    client.get(reverse("review", args=["study"]))
    assert submit(fill(Review.objects.get())).unblinded
    assert study.events.filter(action="admin.unblinded").count() == 1
