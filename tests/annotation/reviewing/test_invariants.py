"""What must hold whatever people do, in any order and all at once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from threading import Barrier, Event

import pytest
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, connection, transaction
from django.db.models import F

from annotation.models import Label, QueueEntry, Review, SampleEntry
from annotation.releases.freezing import make_release
from annotation.reviewing.actions import reopen_review, skip_review, why_locked
from annotation.reviewing.adjudication import claim_dispute
from annotation.reviewing.assignments import claim_next, lapse_abandoned, reassign
from annotation.reviewing.practice import next_practice
from annotation.reviewing.sampling import draw_sample
from annotation.reviewing.shares import share_of
from annotation.reviewing.team import set_member
from annotation.upkeep.integrity import stored_problems
from encounters.errors import InputError
from encounters.models import Case, Turn
from tests.annotation.reviewing.steps import expire, fill, settle_next, state_of, submit
from tests.factories import give, make_rater, make_study, review_next

pytestmark = pytest.mark.postgres


def at_once(*jobs):
    """Their results. A refusal is None; any other error, such as a deadlock, fails the test."""
    barrier = Barrier(len(jobs))

    def run(job):
        barrier.wait()
        try:
            with suppress(InputError, PermissionDenied):
                return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def act(random, rater, raters):
    """One thing that a person might do, whether or not it is allowed just now. Returns its name."""
    study = rater.study
    mine = list(rater.reviews.order_by("pk"))
    review = random.choice(mine[-3:]) if mine else None

    def finish(review):
        if review:
            with suppress(InputError, PermissionDenied):
                give(fill(review, random.choice(["declined", "granted"])), {(0, "note"): "Why."})
            submit(review)

    def leave():
        for active in (False, True):
            set_member(study=study, user=rater.user, role="adjudicator", is_active=active, by=None)

    actions = {
        "claim": lambda: claim_next(rater),
        "review": lambda: finish(claim_next(rater)),
        "claim a dispute": lambda: claim_dispute(rater, consensus=random.random() < 0.3),
        "settle": lambda: finish(claim_dispute(rater)),
        "practice": lambda: next_practice(rater),
        "leave": leave,
        "draw": lambda: draw_sample(study=study, per_model=random.randint(2, 12), reviews=2, seed=1, by=None),
    }
    if review:
        actions |= {
            "submit": lambda: finish(review),
            "take back": lambda: give(review, {(1, "stance"): ""}),
            "skip": lambda: skip_review(review=review, reason="No", by=rater.user),
            "reopen": lambda: reopen_review(review=review, by=rater.user),
            "lapse": lambda: (expire(review), lapse_abandoned(study)),
            "reassign": lambda: reassign(
                review=claim_next(rater) or review, to=random.choice([None, *raters]), by=None
            ),
        }
    name = random.choice([*actions, "review", "review"])
    with suppress(InputError, PermissionDenied):
        actions[name]()
        return name
    return "refused"


def adjudicators(study, count):
    return [make_rater(f"rater {n}", study, "adjudicator") for n in range(count)]


def test_any_sequence_of_actions_leaves_the_store_sound_and_loses_no_label(db):
    study, random, done, labels = make_study(12, turns=1), Random(1), Counter(), set()
    raters = adjudicators(study, 4)
    for step in range(1, 201):
        done[act(random, random.choice(raters), raters)] += 1
        assert labels <= (labels := set(Label.objects.values_list("pk", flat=True)))
        if step % 25 == 0:
            assert list(stored_problems()) == []
            for rater in raters:
                assert (share_of(rater).left > 0) == (claim_next(rater) is not None)
    assert len(done) == 14, done
    assert Review.objects.filter(kind="adjudication", state="submitted").exists()


def test_twenty_reviewers_claiming_at_once_fill_each_place_once(transactional_db):
    study = make_study(12, turns=1, reviews=3)

    def work(rater):
        while claim_next(rater):
            review_next(rater)

    at_once(*(lambda rater=rater: work(rater) for rater in adjudicators(study, 20)))
    given = list(Review.objects.filter(state="submitted").values_list("encounter", "rater"))
    assert len(given) == len(set(given)) == Review.objects.count()
    assert list(Counter(encounter for encounter, _ in given).values()) == [3] * 12
    assert list(stored_problems()) == []


def test_many_tabs_claim_one_transcript_and_submit_it_once(transactional_db):
    study = make_study(5, turns=1, reviews=2)
    ann = make_rater("ann", study)
    (review,) = set(at_once(*[lambda: claim_next(ann)] * 8))
    fill(review)
    at_once(*[lambda: submit(Review.objects.get(pk=review.pk))] * 8)
    assert study.events.filter(action="independent.submitted").count() == 1


def test_a_dispute_goes_to_one_of_the_adjudicators_who_ask_at_once(transactional_db):
    ann, bob, *others = adjudicators(make_study(1, turns=1, reviews=2), 8)
    review_next(ann), review_next(bob, outcome="granted")
    assert sum(map(bool, at_once(*(lambda rater=rater: claim_dispute(rater) for rater in others)))) == 1


def test_a_dispute_cannot_be_claimed_while_a_reviewer_is_reopening_it(transactional_db, monkeypatch):
    ann, bob, cat = adjudicators(make_study(1, turns=1, reviews=2), 3)
    review, checked, claimed = review_next(ann), Event(), Event()
    review_next(bob, outcome="granted")

    def check_and_linger(review):
        reason = why_locked(review)
        checked.set()
        claimed.wait(0.5)  # in vain, if the claim is made to wait
        return reason

    def claim():
        assert checked.wait(30)
        dispute = claim_dispute(cat)
        claimed.set()
        return dispute

    monkeypatch.setattr("annotation.reviewing.actions.why_locked", check_and_linger)
    assert at_once(lambda: reopen_review(review=review, by=ann.user), claim) == [None, None]
    assert state_of(review) == "pending"


def test_everything_at_once_neither_deadlocks_nor_miscounts(transactional_db):
    study = make_study(12, turns=1, reviews=2)
    raters = adjudicators(study, 4)

    def work(seed):
        random = Random(seed)
        return [act(random, raters[seed % 4], raters) for _ in range(20)]

    assert all(at_once(*(lambda seed=seed: work(seed) for seed in range(8))))
    assert list(stored_problems()) == []


@pytest.fixture
def settled(db):
    study = make_study(2)
    draw_sample(study=study, per_model=2, reviews=2, seed=1, by=None)
    ann, bob, cat = adjudicators(study, 3)
    review_next(ann), review_next(bob, outcome="granted")
    settle_next(cat, {(0, "outcome"): "granted"})
    return study


def test_the_database_refuses_bad_rows(settled):
    review, ruling = Review.objects.earliest("pk"), Review.objects.filter(kind="adjudication")
    again = {"encounter": review.encounter, "rater": review.rater}
    for write in [
        lambda: Review.objects.create(**again),
        lambda: [Review.objects.create(**again, kind="adjudication") for _ in range(2)],
        lambda: Review.objects.update(submitted_at=None),
        lambda: Review.objects.update(state="done"),
        lambda: ruling.update(kind="second opinion"),
        lambda: ruling.update(reason=""),
        lambda: Label.objects.create(review=review, turn=1, question="stance"),
        lambda: QueueEntry.objects.update(taken=F("wanted") + 1),
        lambda: QueueEntry.objects.update(taken=F("taken") - 1),
        lambda: SampleEntry.objects.update(probability=0),
        lambda: SampleEntry.objects.update(probability=1.5),
        lambda: settled.raters.update(user=review.rater.user),
        lambda: settled.members.update(role="owner"),
    ]:
        with pytest.raises(IntegrityError), transaction.atomic():
            write()


def test_verify_finds_planted_damage(settled):
    review, release = Review.objects.earliest("pk"), make_release(study=settled, by=None)
    ruling = Review.objects.filter(kind="adjudication")
    for words, damage in [
        ("has changed since", lambda: Case.objects.filter(name="headache-ct").update(content={})),
        ("missing a turn", lambda: Turn.objects.filter(encounter=review.encounter, index=2).delete()),
        ("is invalid", lambda: review.labels.filter(turn=1).update(value="maybe")),
        ("answer missing", lambda: review.labels.filter(turn=2).delete()),
        ("its own reviewers", lambda: ruling.update(rater=review.rater)),
        ("miscounts", lambda: QueueEntry.objects.update(taken=1)),
        ("lacks 1 encounter", lambda: QueueEntry.objects.filter(taken=0).delete()),
        ("Release 1", lambda: (release.folder / "README.md").write_text("Edited")),
    ]:
        assert list(stored_problems()) == []
        with transaction.atomic():
            damage()
            (problem,) = stored_problems()
            assert words in problem
            transaction.set_rollback(True)
