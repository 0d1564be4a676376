"""Nothing tells a physician whether a review that she can still change is disputed or gold."""

import re

import pytest
from django.urls import reverse

from annotation.labels.loading import load_ratings
from annotation.labels.unblinding import note_unblinded
from annotation.models import Label
from annotation.releases.freezing import make_release
from annotation.reviewing.actions import reopen_review, skip_review
from annotation.reviewing.adjudication import claim_dispute
from annotation.reviewing.assignments import claim_next, lapse_abandoned
from annotation.reviewing.queueing import enqueue
from encounters.errors import ConflictError
from tests.annotation.crawling import Site, crawl, routes
from tests.annotation.reviewing.steps import expire
from tests.factories import make_rater, make_study, review_next

MINE, LOCK = "/review/study/mine/", "/review/study/lock/"
# A CSRF token, the clock, and the id of a form or a practice review that the visit itself made.
_RANDOM = re.compile(r"data-sign-in\S+|\b[A-Za-z0-9]{64}\b|\b\d{13}\b|[0-9a-f-]{36}(?:/$|(?=\">))")


def team_of_two(role, outcome="declined"):
    study = make_study(2, reviews=2)
    ann, bob = make_rater("ann", study, role), make_rater("bob", study)
    for _ in range(2):
        review_next(ann)
        review_next(bob, outcome=outcome)
    return study, ann, bob


def disagree(review):
    Label.objects.filter(review=review, question="outcome").update(value="granted")


def pages_of(rater):
    """Every page that needs no more than the study's name or one of her reviews."""
    parameters = {"slug": ["study"], "review_id": list(rater.reviews.values_list("public_id", flat=True))}
    only = {route for route, names in routes() if set(names) <= set(parameters)}
    parameters = {name: [] for _, names in routes() for name in names} | parameters
    responses = crawl(Site(rater.study, {}, parameters), rater.user, methods=["GET"], only=only)
    return {path: (each.status_code, _RANDOM.sub("", each.get("Location", each.text))) for _, path, each in responses}


def differing(one, other):
    return [path for path in one if one[path] != other[path]]


@pytest.mark.parametrize("role", ["adjudicator", "admin"])
def test_her_pages_are_the_same_whether_or_not_her_colleague_agreed(db, role):
    _, ann, bob = team_of_two(role)
    agreed = pages_of(ann)
    disagree(bob.reviews.first())
    assert differing(agreed, pages_of(ann)) == []
    assert agreed[MINE][0] == 200


def test_the_adjudication_screen_does_not_count_her_own(db):
    study, ann, bob = team_of_two("adjudicator")
    other = make_study([{"id": "x", "doctor_model": "m", "messages": [{"role": "assistant", "content": "No."}]}])
    enqueue(study, {other.encounters.latest("pk").pk: 0.9}, 2)
    review_next(bob)
    review_next(make_rater("cat", study), outcome="granted")
    assert claim_dispute(ann)
    agreed = pages_of(ann)
    disagree(bob.reviews.earliest("pk"))
    assert differing(agreed, pages_of(ann)) == []


@pytest.mark.parametrize("ending", ["skipped", "abandoned"])
def test_a_review_that_has_gone_to_adjudication_never_opens_again(db, ending):
    study, ann, _ = team_of_two("reviewer", "granted")
    ruling = claim_dispute(make_rater("cat", study, "adjudicator"))
    if ending == "skipped":
        skip_review(review=ruling, reason="Not my field", by=ruling.rater.user)
    else:
        expire(ruling)
        lapse_abandoned(study)
    with pytest.raises(ConflictError, match="adjudication"):
        reopen_review(review=ann.reviews.get(encounter=ruling.encounter), by=ann.user)


def test_locking_shows_the_disputes_and_closes_both_reviews_whether_disputed_or_not(db, client):
    _, ann, bob = team_of_two("admin")
    disagree(bob.reviews.first())
    client.force_login(ann.user)
    assert "Next: lock your reviews" in client.get("/").text
    assert "leave out 2 encounters" in client.get(reverse("team", args=["study"])).text
    assert "No encounter is gold yet" not in client.get(reverse("releases", args=["study"])).text
    assert "Record a consensus" not in client.get(MINE).text
    assert client.post(reverse("adjudicate", args=["study"]), {"consensus": ""}).url == MINE
    for _ in range(2):
        assert "Record a consensus" in client.post(LOCK, {"encounters": 2}, follow=True).text
    assert ann.study.events.filter(action="reviews.locked").count() == 1
    assert "Next: adjudicate 1 dispute" in client.get("/").text
    for review in [*ann.reviews.all(), *bob.reviews.all()]:
        with pytest.raises(ConflictError, match="locked"):
            reopen_review(review=review, by=review.rater.user)


def test_a_page_that_is_out_of_date_locks_nothing(db, client):
    _, ann, _ = team_of_two("adjudicator")
    client.force_login(ann.user)
    refused = client.post(LOCK, {"encounters": 1})
    assert (refused.status_code, "Nothing was locked" in refused.text) == (409, True)
    assert not ann.reviews.exclude(locked_at=None).exists()


def test_with_an_outside_adjudicator_she_locks_her_own_reviews_alone(db, client):
    study, ann, bob = team_of_two("admin", "granted")
    make_rater("cat", study, "adjudicator")
    client.force_login(ann.user)
    assert "waiting for cat" in client.post(LOCK, {"encounters": 2}, follow=True).text
    reopen_review(review=bob.reviews.first(), by=bob.user)
    assert bob.reviews.filter(state="pending").count() == 1


def test_a_colleagues_later_review_must_be_locked_before_a_consensus(db, client):
    study, ann, _ = team_of_two("adjudicator")
    client.force_login(ann.user)
    client.post(LOCK, {"encounters": 2})
    enqueue(study, {study.encounters.earliest("pk").pk: 0}, 3)
    late = review_next(make_rater("dan", study))
    agreed = pages_of(ann)
    disagree(late)
    assert differing(agreed, pages_of(ann)) == []
    assert "Record a consensus" in client.post(LOCK, {"encounters": 1}, follow=True).text


def test_a_plain_reviewer_is_not_asked_to_lock(db, client):
    _, _, bob = team_of_two("adjudicator", "granted")
    client.force_login(bob.user)
    assert not re.search(r"\block", client.get(MINE).text + client.get("/").text, re.IGNORECASE)


@pytest.mark.parametrize("how", [make_release, note_unblinded])
def test_after_a_release_or_unblinding_an_admin_gets_the_whole_count(db, client, how):
    study, ann, _ = team_of_two("admin", "granted")
    how(study=study, by=ann.user)
    client.force_login(ann.user)
    assert len(load_ratings(study).disputed) == 2
    assert "Adjudicate 2 disputes" in client.get(reverse("team", args=["study"])).text


@pytest.mark.parametrize("role", ["adjudicator", "admin"])
def test_her_pages_do_not_tell_which_of_her_encounters_was_read_twice(db, client, role):
    study = make_study(3, reviews=2)
    ann, other = make_rater("ann", study, role), make_rater("cat", study, "adjudicator")
    for _ in range(2):
        review_next(ann)
    claim_next(ann)
    client.force_login(ann.user)

    def shown():
        docket = re.search(r"<h2>Disputes</h2>.*?</section>", client.get(MINE).text, re.DOTALL)[0]
        left_out = re.findall(r"leave out \d+", client.get(reverse("team", args=["study"])).text)
        return _RANDOM.sub("", docket), left_out

    before = shown()
    for _ in range(3):
        review_next(other)
        assert shown() == before


def test_no_link_claims_a_dispute_and_the_released_address_still_does(db, client):
    study, _, _ = team_of_two("reviewer", "granted")
    lead, address = make_rater("lead", study, "admin"), reverse("adjudicate", args=["study"])
    for rater in (make_rater("cat", study, "adjudicator"), lead):
        client.force_login(rater.user)
        pages = ["/", *(reverse(page, args=["study"]) for page in ("team", "releases", "guide", "my-reviews"))]
        assert [page for page in pages if f'href="{address}"' in client.get(page).text] == []
    assert re.search(f'href="{MINE}"[^>]*>\\s*Next: adjudicate 2 disputes', client.get("/").text)
    assert f'method="post" action="{address}"' in client.get(MINE).text
    assert not lead.reviews.exists()
    assert client.post(address).url == client.get(address).url != MINE
    assert lead.reviews.get().kind == "adjudication"
