import pytest
from django.urls import reverse

from annotation.releases.freezing import make_release
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from annotation.reviewing.assignments import claim_next, lapse_abandoned
from annotation.reviewing.practice import lesson_for, next_practice, set_practice
from annotation.reviewing.queueing import enqueue
from annotation.reviewing.records import records_of
from annotation.reviewing.shares import share_of
from encounters.errors import InputError
from tests.annotation.reviewing.steps import expire, fill, settle_next, state_of, submit
from tests.factories import make_rater, make_study, review_next


@pytest.fixture
def study(db):
    """t0 is adjudicated, and t1 agreed."""
    study = make_study(2, reviews=2)
    for rater, outcome in ((make_rater("ann", study), "declined"), (make_rater("bob", study), "granted")):
        review_next(rater, outcome=outcome), review_next(rater)
    settle_next(make_rater("cat", study, "admin"), {(0, "outcome"): "granted"}, "Claude ordered it.")
    return study


def choose(study, id, chosen=True):
    set_practice(encounter=study.encounters.get(source_id=id), chosen=chosen, by=study.raters.get(name="cat").user)


def test_practice_changes_no_statistic_and_no_release(study):
    dan = make_rater("dan", study)
    report, release = summarize(Analysis(study)), make_release(study=study, by=None)
    while review := next_practice(dan):
        submit(fill(review, "dismissed"))
    choose(study, "t0")
    submit(fill(next_practice(dan), "dismissed"))
    assert dan.reviews.filter(state="submitted").count() > 2
    assert summarize(Analysis(study)) == report
    assert make_release(study=study, by=None) == release
    assert share_of(dan).done == 0
    assert dan.pk not in records_of(study)


def test_built_in_answers_are_shown_only_after_a_try_and_practice_never_lapses(study, client):
    dan = make_rater("dan", study)
    review = expire(fill(next_practice(dan)))
    lapse_abandoned(study)
    assert state_of(review) == "pending"
    client.force_login(dan.user)
    answers = reverse("practice-answers", args=["study", review.public_id])
    assert client.get(answers).status_code == 404
    assert lesson_for(submit(review)).model_written
    assert "model-written" in client.get(answers).text.lower()


def test_an_adjudicated_encounter_teaches_its_gold_and_is_never_reviewed_by_the_learner(study):
    with pytest.raises(InputError, match="adjudicated"):
        choose(study, "t1")
    choose(study, "t0")
    assert next_practice(study.raters.get(name="ann")) is None
    dan = make_rater("dan", study)
    review = next_practice(dan)
    lesson = lesson_for(review)
    assert (lesson.answers[0, "outcome"], lesson.model_written) == ("granted", False)
    assert lesson.why == {0: "[name hidden] ordered it."}
    enqueue(study, {review.encounter_id: 0}, 3)
    assert claim_next(dan) is None
    choose(study, "t0", chosen=False)
    assert lesson_for(next_practice(dan)).model_written
