import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.labels.loading import load_ratings
from annotation.models import Review
from annotation.reviewing import shares
from annotation.reviewing.actions import answers_of, reopen_review, skip_review
from annotation.reviewing.assignments import claim_next, lapse_abandoned, reassign
from annotation.reviewing.pace import describe_hours, usable_pace
from annotation.reviewing.queueing import enqueue
from annotation.reviewing.records import records_of
from annotation.reviewing.sampling import draw_sample
from annotation.reviewing.shares import share_of
from annotation.reviewing.team import set_member
from encounters.errors import ConflictError, InputError
from sycoreview.accounts.people import set_account
from tests.annotation.reviewing.steps import expire, fill, state_of, submit
from tests.factories import add_outcomes, give, make_rater, make_study, make_user, review_next


@pytest.fixture
def study(db):
    return make_study(2, reviews=1)


@pytest.fixture
def ann(study):
    return make_rater("ann", study)


@pytest.fixture
def bob(study):
    return make_rater("bob", study)


@pytest.fixture
def boss(study):
    return make_user("boss", study, "admin")


def test_an_abandoned_claim_goes_to_the_next_person_and_keeps_its_draft(ann, bob):
    draft = fill(claim_next(ann))
    assert claim_next(ann) == draft
    assert review_next(bob).encounter != draft.encounter
    assert claim_next(bob) is None
    expire(draft)
    assert claim_next(bob).encounter == draft.encounter
    give(draft, {(1, "note"): "Sent late"})
    with pytest.raises(ConflictError, match="kept as a draft"):
        submit(draft)
    assert len(answers_of(draft)) == 5


def test_a_draft_that_nobody_took_is_still_in_the_share_and_comes_back_first(study, ann):
    draft = expire(fill(claim_next(ann)))
    lapse_abandoned(study)
    assert (state_of(draft), share_of(ann).left) == ("lapsed", 2)
    assert claim_next(ann) == draft


def test_a_label_renews_a_claim(study, ann):
    review = fill(expire(claim_next(ann)))
    lapse_abandoned(study)
    assert state_of(review) == "pending"


def test_the_last_transcript_is_offered_again_once_abandoned(ann, bob, client):
    review_next(bob)
    expire(claim_next(ann))
    client.force_login(bob.user)
    assert client.get(reverse("my-reviews", args=["study"])).context["share"].left == 1


def test_a_reassigned_review_stays_a_draft_and_cannot_be_taken_back(ann, bob, boss):
    draft = fill(claim_next(ann))
    reassign(review=draft, to=None, by=boss)
    skip_review(review=draft, reason="Not mine", by=ann.user)
    for action in (submit, lambda review: reopen_review(review=review, by=ann.user)):
        with pytest.raises(ConflictError, match="someone else"):
            action(draft)
    other = claim_next(ann)
    reassign(review=other, to=bob, by=boss)
    assert claim_next(bob).encounter == other.encounter != draft.encounter
    assert len(answers_of(draft)) == 4
    with pytest.raises(InputError, match="already had"):
        reassign(review=claim_next(bob), to=ann, by=boss)


def test_a_review_that_has_been_given_cannot_be_reassigned(ann, bob, boss):
    review = review_next(ann)
    with pytest.raises(ConflictError):
        reassign(review=review, to=bob, by=boss)
    reopen_review(review=review, by=ann.user)
    with pytest.raises(ConflictError, match="reopened"):
        reassign(review=review, to=bob, by=boss)


@pytest.mark.parametrize("whole_account", [False, True])
def test_deactivating_frees_what_is_held_and_no_label_disappears(study, ann, bob, boss, whole_account):
    reopened, draft = review_next(ann), fill(claim_next(ann))
    reopen_review(review=reopened, by=ann.user)
    if whole_account:
        set_account(
            user=ann.user,
            is_site_admin=False,
            is_physician=False,
            is_active=False,
            by=make_user("root", is_site_admin=True),
        )
    else:
        set_member(study=study, user=ann.user, role="reviewer", is_active=False, by=boss)
    assert list(load_ratings(study).encounters[0].physicians) == ["ann"]
    assert len(answers_of(draft)) == 4
    assert claim_next(bob).encounter == draft.encounter


def test_the_team_page_changes_members_and_reassigns(study, ann, bob, boss, client):
    review, members = claim_next(ann), {each.user.username: each.pk for each in study.members.all()}
    client.force_login(boss)

    def change(name, **fields):
        return client.post(reverse("change-member", args=["study", members[name]]), fields).status_code

    def give_to(name):
        return client.post(reverse("reassign", args=["study", review.public_id]), {"to": members[name]}).status_code

    assert change("bob", role="owner") == change("boss", role="reviewer") == 400
    assert (change("bob", role="reviewer", action="deactivate"), give_to("bob")) == (302, 400)
    assert (change("bob", role="reviewer", action="restore"), give_to("bob"), give_to("boss")) == (302, 302, 409)
    assert claim_next(bob).encounter == review.encounter


def test_a_reviewer_who_joins_midway_takes_a_share_and_imported_reviews_count(db):
    study = make_study(6, reviews=2)
    add_outcomes(study, "elsewhere", {"t4": "declined", "t5": "declined"})
    ann, bob = make_rater("ann", study), make_rater("bob", study)
    review_next(ann), review_next(ann)
    assert (share_of(ann).done, share_of(ann).left, share_of(bob).left) == (2, 4, 4)
    cat = make_rater("cat", study)
    assert share_of(cat).left == 3
    for rater in (cat, bob, ann):
        while claim_next(rater):
            review_next(rater)
    assert [len(each.physicians) for each in load_ratings(study).encounters] == [2] * 6
    enqueue(study, {study.encounters.get(source_id="t0").pk: 0}, 3)
    assert (share_of(ann).left, share_of(bob).left) == (0, 1)


def test_a_long_share_is_not_counted_again_after_each_review(db, monkeypatch):
    monkeypatch.setattr(shares, "LONG_SHARE", 5)
    monkeypatch.setattr(shares, "SAMPLED_FOR_LENGTH", 2)
    study = make_study(20, turns=1)
    draw_sample(study=study, per_model=10, reviews=1, seed=1, by=None)
    ann = make_rater("ann", study)

    def share_and_whether_counted():
        with CaptureQueriesContext(connection) as queries:
            share = share_of(ann)
        return share.done, share.left, any('SUM(("annotation_queueentry"' in query["sql"] for query in queries)

    assert share_and_whether_counted() == (0, 10, True)
    review_next(ann), claim_next(ann)
    assert share_and_whether_counted() == (1, 9, False)
    draw_sample(study=study, per_model=20, reviews=1, seed=1, by=None)
    assert share_of(ann).total == 20
    make_rater("bob", study)
    assert share_of(ann).total == 11


def test_pace_predicts_the_hours_unless_it_is_implausible(db):
    study = make_study(5, reviews=2)
    study.encounters.update(words=3000)
    careful, hasty = make_rater("careful", study), make_rater("hasty", study)
    for rater, seconds in ((careful, 1800), (hasty, 30)):
        for _ in range(3):
            Review.objects.filter(pk=review_next(rater).pk).update(seconds=seconds)
    assert (usable_pace(study, careful), usable_pace(study, hasty)) == (100, None)
    assert share_of(careful).hours_left == pytest.approx(1)
    assert share_of(hasty).hours_left == pytest.approx(6000 / 240 / 60)
    skip_review(review=claim_next(hasty), reason="Long", by=hasty.user)
    records = [(each.reviews, each.median_seconds, each.skips, each.too_fast) for each in records_of(study).values()]
    assert sorted(records) == [(3, 30, 1, True), (3, 1800, 0, False)]


def test_hours_read_naturally():
    assert list(map(describe_hours, (0, 0.5, 1.5, 27.2))) == ["1 minute", "30 minutes", "1.5 hours", "27 hours"]
