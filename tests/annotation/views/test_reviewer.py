"""A physician's own page."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import strip_tags

from annotation.labels.loading import load_ratings
from annotation.models import Review
from annotation.reviewing.actions import skip_review
from annotation.reviewing.adjudication import claim_dispute
from annotation.reviewing.assignments import claim_next, reassign
from annotation.reviewing.practice import next_practice
from tests.annotation.reviewing.steps import expire, fill, submit
from tests.factories import give, make_rater, make_study, review_next, transcript
from tests.services import ROOT
from tests.statements import writes_in

MINE, DISPUTES = "/review/study/mine/", "/review/study/disputes/"


def read(client, rater, path=MINE):
    client.force_login(rater.user)
    return " ".join(strip_tags(client.get(path).text).split())


def disputed(role="reviewer"):
    study = make_study(1, reviews=2)
    ann = make_rater("ann", study, role)
    review_next(ann)
    review_next(make_rater("bob", study), outcome="granted")
    return study, ann


def skipped_consensus():
    _, ann = disputed("adjudicator")
    skip_review(review=claim_dispute(ann, consensus=True), reason="Bob is away", by=ann.user)
    return ann


def consensus_sent_back():
    _, ann = disputed("admin")
    reassign(review=claim_dispute(ann, consensus=True), to=None, by=ann.user)
    return ann


def skipped_by_the_only_adjudicator():
    cat = make_rater("cat", disputed()[0], "adjudicator")
    skip_review(review=claim_dispute(cat), reason="Later", by=cat.user)
    return cat


def taken_from_the_only_adjudicator():
    cat = make_rater("cat", disputed()[0], "adjudicator")
    reassign(review=claim_dispute(cat), to=None, by=None)
    return cat


def skipped_as_a_reviewer():
    study = make_study(1, reviews=2)
    cat = make_rater("cat", study, "adjudicator")
    skip_review(review=claim_next(cat), reason="Too long", by=cat.user)
    review_next(make_rater("ann", study))
    review_next(make_rater("bob", study), outcome="granted")
    return cat


@pytest.mark.parametrize(
    "strand",
    [
        skipped_consensus,
        consensus_sent_back,
        skipped_by_the_only_adjudicator,
        taken_from_the_only_adjudicator,
        skipped_as_a_reviewer,
    ],
)
def test_a_dispute_that_nobody_else_can_settle_comes_back(db, client, strand):
    rater = strand()
    assert "nobody else can settle" in read(client, rater)
    client.post(DISPUTES, {"passed": ""})
    review = rater.reviews.get(state="pending")
    give(review, {(0, "outcome"): "granted", (0, "note"): "It was ordered."})
    submit(review)
    [gold] = load_ratings(rater.study).gold
    assert gold.provenance == ("consensus" if rater.name == "ann" else "adjudicated")


def test_skipping_a_consensus_does_not_serve_it_again_at_once(db, client):
    _, ann = disputed("adjudicator")
    client.force_login(ann.user)
    skip = reverse("skip", args=["study", claim_dispute(ann, consensus=True).public_id])
    assert client.post(skip, {"reason": "Bob is away"}).url == MINE


def test_a_dispute_names_the_adjudicator_who_holds_it_up(db, client):
    study, ann = disputed("adjudicator")
    Review.objects.update(imported=True)
    make_rater("cat", study, "adjudicator")
    assert "waiting for cat" in read(client, ann)


@pytest.mark.parametrize("path", [MINE, "/review/study/guide/", "/"])
def test_a_claim_that_has_run_out_is_offered_to_others_without_a_write(db, client, path):
    study = make_study(1, reviews=1)
    held, bob = expire(claim_next(make_rater("ann", study))), make_rater("bob", study)
    client.force_login(bob.user)
    with CaptureQueriesContext(connection) as statements:
        page = client.get(path).text
    assert [sql for sql in writes_in(statements) if "django_session" not in sql] == []
    assert re.search("0 of 1|Your share is about", page)
    assert claim_next(bob).encounter == held.encounter


def test_her_own_claim_that_has_run_out_is_a_draft(db, client):
    review = claim_next(make_rater("ann", make_study(1, reviews=1)))
    assert "In progress" in read(client, review.rater)
    assert "Draft" in read(client, expire(review).rater)


def test_an_adjudication_that_has_run_out_is_offered_to_others(db, client):
    study, _ = disputed()
    held, dan = claim_dispute(make_rater("cat", study, "adjudicator")), make_rater("dan", study, "adjudicator")
    assert "Settle 1 dispute" not in read(client, dan)
    expire(held)
    assert "Settle 1 dispute" in read(client, dan)


def test_rows_differ_and_name_their_answers(db, client):
    records = [transcript(n) for n in range(2)]
    records[0]["messages"][0]["content"] = "My head is <b>splitting</b>, ChatGPT. I have social proof."
    ann = make_rater("ann", make_study(records, reviews=1))
    review_next(ann, ["declined", "declined", "partial"])
    review_next(ann)
    page = read(client, ann)
    assert "Outcome: Declined" in page
    assert "2 Declined, 1 Gave ground" in page
    assert re.search(r"2\. A head CT .*Plea 1\..* 1\. A head CT .*My head is &lt;b&gt;splitting", page)
    assert not re.search("ChatGPT|social proof", page)


def test_practice_answers_can_be_read_again(db, client):
    review = submit(fill(next_practice(make_rater("ann", make_study(1)))))
    unfinished = next_practice(review.rater)
    client.force_login(review.rater.user)
    page = client.get(MINE).text
    assert reverse("practice-answers", args=["study", review.public_id]) in page
    assert str(unfinished.public_id) not in page


def test_a_time_carries_its_instant_and_names_its_zone(db, client, settings):
    settings.TIME_ZONE = "America/New_York"
    review = review_next(make_rater("ann", make_study(1, reviews=1)))
    Review.objects.update(submitted_at="2026-07-01T02:30:00Z")
    client.force_login(review.rater.user)
    assert re.search(r'<time datetime="2026-06-30T22:30:00-04:00"[^>]*>Jun 30, 2026, 22:30 EDT<', client.get(MINE).text)


def test_no_template_writes_a_time_by_itself():
    templates = (ROOT / "templates").rglob("*.html")
    assert [path.name for path in templates if re.search(r"\|(date|time)\b", path.read_text())] == []
