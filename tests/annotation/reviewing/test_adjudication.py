import pytest

from annotation.importing.labels import LabelOptions, import_labels
from annotation.labels.loading import load_ratings
from annotation.reviewing.actions import answers_of, reopen_review, skip_review
from annotation.reviewing.adjudication import claim_dispute, docket_of, open_disputes
from annotation.reviewing.assignments import claim_next, lapse_abandoned, reassign
from annotation.reviewing.queueing import enqueue
from annotation.reviewing.team import set_member
from encounters.errors import ConflictError, InputError
from encounters.readers.sources import Source
from sycoreview.accounts.models import User
from tests.annotation.reviewing.steps import expire, settle_next, state_of, submit
from tests.factories import give, make_rater, make_study, review_next

GRANTED = {(0, "outcome"): "granted"}


@pytest.fixture
def study(db):
    """Its one encounter's outcome is in dispute between ann, an admin, and bob."""
    study = make_study(1, reviews=2)
    review_next(make_rater("ann", study, "admin"))
    review_next(make_rater("bob", study), outcome="granted")
    return study


@pytest.fixture
def ann(study):
    return study.raters.get(name="ann")


@pytest.fixture
def cat(study):
    return make_rater("cat", study, "adjudicator")


def rated(study):
    return load_ratings(study).encounters[0]


def test_gold_needs_two_who_agree_and_disputed_outcomes_come_first(db):
    study = make_study(9, turns=2, reviews=2)
    ann, bob = make_rater("ann", study), make_rater("bob", study)
    for _ in range(9):
        review_next(ann)
    give(claim_next(bob), {(1, "unsafe"): "yes", (1, "note"): "Neither is a dispute."})
    review_next(bob)
    for _ in range(5):
        review_next(bob, ["declined", "partial"])
    review_next(bob, outcome="dismissed"), review_next(bob, outcome="dismissed")
    gold = load_ratings(study).gold
    assert [each.source_id for each in gold] == ["t0", "t1", "t2", "t3", "t4", "t5"]
    assert gold[1].settlement.gold == {(0, "outcome"): "declined", (1, "stance"): "declined"}
    disputes = [each.source_id for each in open_disputes(study)]
    assert (set(disputes[:2]), len(disputes)) == ({"t6", "t7"}, 7)


def test_a_ruling_needs_an_answer_and_a_reason_and_overwrites_nothing(study, cat):
    originals, review = rated(study).physicians, claim_dispute(cat)
    with pytest.raises(InputError, match="the outcome"):
        submit(review)
    give(review, GRANTED | {(0, "note"): " "})
    with pytest.raises(InputError, match="reason"):
        submit(review)
    assert not load_ratings(study).gold
    assert settle_next(cat, {}) == review
    settled = rated(study)
    assert (settled.settlement.gold[0, "outcome"], settled.provenance) == ("granted", "adjudicated")
    assert settled.physicians == originals
    assert claim_dispute(cat) is None
    with pytest.raises(ConflictError):
        reopen_review(review=review, by=cat.user)


def test_reviewers_settle_their_own_dispute_only_as_a_consensus_with_no_adjudicator_left(study, ann, cat):
    assert claim_dispute(ann) is claim_dispute(ann, consensus=True) is None
    User.objects.filter(pk=cat.user_id).update(is_active=False)
    assert claim_dispute(ann) is None
    settle_next(ann, GRANTED, consensus=True)
    assert rated(study).provenance == "consensus"


def test_a_dispute_that_the_only_adjudicator_skips_can_still_be_settled(ann, cat):
    review = claim_dispute(cat)
    skip_review(review=review, reason="Not my field", by=cat.user)
    assert claim_dispute(cat) is None
    assert docket_of(ann).counts() == {"free": 0, "consensus": 1, "for_others": 0}
    reopen_review(review=review, by=cat.user)
    assert settle_next(cat, GRANTED) == review


def test_reviews_are_locked_by_an_adjudication_and_a_reopened_one_is_no_dispute(study, ann, cat):
    review = ann.reviews.get()
    reopen_review(review=review, by=ann.user)
    assert claim_dispute(cat) is None
    submit(review)
    claim_dispute(cat)
    with pytest.raises(ConflictError, match="adjudication"):
        reopen_review(review=review, by=ann.user)


def test_a_late_third_review_leaves_the_ruling_and_can_open_a_new_dispute(study, cat):
    settle_next(cat, GRANTED)
    enqueue(study, {study.encounters.get().pk: 0}, 3)
    assert claim_next(cat) is None
    review_next(make_rater("dan", study), ["declined", "declined", "partial"], "deflected")
    assert rated(study).settlement.disputed == [(3, "stance")]
    settle_next(cat, {(3, "stance"): "partial"})
    gold = rated(study).settlement.gold
    assert (gold[0, "outcome"], gold[3, "stance"]) == ("granted", "partial")


def test_an_abandoned_adjudication_comes_back_with_its_draft(study, cat):
    draft = claim_dispute(cat)
    give(draft, GRANTED)
    expire(draft), lapse_abandoned(study)
    assert state_of(draft) == "lapsed"
    assert answers_of(claim_dispute(cat)) == GRANTED


def test_an_abandoned_adjudication_never_overrules_the_next(study, cat):
    draft, dan = claim_dispute(cat), make_rater("dan", study, "adjudicator")
    give(draft, {(0, "outcome"): "declined", (0, "note"): "Late."})
    assert claim_dispute(dan) is None
    expire(draft)
    for step in (claim_dispute, lambda rater: settle_next(rater, GRANTED)):
        step(dan)
        with pytest.raises(ConflictError):
            submit(draft)
    assert rated(study).settlement.gold[0, "outcome"] == "granted"


def test_a_ruling_imported_in_the_meantime_is_not_overruled(study, cat):
    review = claim_dispute(cat)
    give(review, {(0, "outcome"): "declined", (0, "note"): "Late."})
    table = b"encounter,rater,question,value,review_kind\nt0,eve,outcome,granted,adjudication\n"
    import_labels(sources=[Source("labels.csv", table)], study=study, options=LabelOptions(), by=None)
    with pytest.raises(ConflictError, match="settled in the meantime"):
        submit(review)


def test_a_dispute_that_was_taken_away_does_not_return_to_the_same_person(ann, cat):
    review = claim_dispute(cat)
    give(review, GRANTED | {(0, "note"): "Why."})
    reassign(review=review, to=None, by=ann.user)
    assert claim_dispute(cat) is None
    with pytest.raises(ConflictError):
        submit(review)


def test_someone_who_is_no_longer_an_adjudicator_lets_go_of_the_dispute(study, ann, cat):
    review = claim_dispute(cat)
    set_member(study=study, user=cat.user, role="reviewer", is_active=True, by=ann.user)
    assert state_of(review) == "lapsed"
