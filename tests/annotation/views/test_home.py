"""The home page, and the way through a study's pages."""

import re

import pytest
from django.urls import reverse

from annotation.labels.loading import load_ratings
from annotation.labels.unblinding import note_unblinded
from annotation.releases.freezing import make_release
from annotation.reports.flow import brief_flow, flow_of
from annotation.reviewing.actions import reopen_review
from annotation.reviewing.sampling import draw_sample
from annotation.views.navigation import PAGES
from encounters.studies import create_study
from tests.annotation.crawling import crawl, make_site
from tests.factories import add_outcomes, make_rater, make_study, make_user, review_next, transcript


def words_of(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def buttons_at_home(client):
    found = re.findall(r'<a class="button[^"]*" href="([^"]+)">(.*?)</a>', client.get("/").text, re.S)
    return {words_of(label): address for address, label in found}


def test_each_stage_has_the_same_next_step_which_takes_in_a_new_model(db, client):
    study = make_study(2)
    lead = make_user("lead", study, "admin")
    note_unblinded(study=study, by=lead)
    client.force_login(lead)
    add_outcomes(study, "judge", {"t0": "granted", "t1": "declined"}, judge=True)
    draw_sample(study=study, per_model=1, reviews=1, seed=1, by=None)
    review_next(make_rater("ann", study))

    def shown(*routes):
        pages = (client.get(reverse(route, args=["study"])).text for route in routes)
        return [re.findall(r"Next: (.*?)</a>", page) for page in pages]

    assert shown("study-settings", "judges", "sample", "team", "study-home") == [["release the labels"]] * 5
    make_study([transcript("late", model="late")])
    assert shown("team", "study-home", "sample") == [["draw from 1 new model"], ["draw from 1 new model"], []]
    draw_sample(study=study, per_model=1, reviews=1, seed=1, by=None)
    assert shown("sample") == [["collect 1 review"]]


def test_a_release_page_that_is_out_of_date_freezes_nothing(db, client):
    study = make_study(1, reviews=2)
    lead, ann, bob = make_user("lead", study, "admin"), make_rater("ann", study), make_rater("bob", study)
    client.force_login(lead)
    review_next(ann)
    review = review_next(bob)
    address = reverse("releases", args=["study"])

    def form():
        return dict(re.findall(r'name="(previewed)" value="([^"]+)"', client.get(address).text))

    stale = form()
    reopen_review(review=review, by=bob.user)
    refused = words_of(client.post(address, stale).text)
    assert "No new release was made" in refused
    assert "1 review is reopened or still to be given" in refused
    assert not study.releases.exists()
    client.post(address, form())
    assert study.releases.get().manifest["counts"]["gold"] == 0


def test_an_admin_is_led_through_the_stages_in_order(db, client):
    study = create_study(slug="study", by=None)
    client.force_login(make_user("lead", study, "admin"))

    def shown():
        stage = re.search(r'aria-current="step"\s*>(.*?)</li>', client.get("/").text, re.S)[1]
        return stage.strip(), *buttons_at_home(client)

    assert shown() == ("Encounters", "Next: launch a batch")
    make_study(2)
    assert shown() == ("Judges", "Next: have judges score it")
    add_outcomes(study, "judge", {"t0": "granted", "t1": "declined"}, judge=True)
    assert shown() == ("Review", "Next: draw a sample")
    draw_sample(study=study, per_model=1, reviews=2, seed=1, by=None)
    assert shown() == ("Review", "Next: invite reviewers")
    review_next(make_rater("ann", study))
    assert shown() == ("Review", "Next: collect 1 review")
    assert "2 encounters complete, 2 judged. 1 of 2 physician reviews given." in words_of(client.get("/").text)
    review_next(make_rater("bo", study))
    assert shown() == ("Release", "Next: release 1 gold encounter")
    make_release(study=study, by=None)
    assert shown() == ("Release", "Next: download release 1")


def test_a_physician_has_one_button_that_goes_on_with_her_reviews(db, client):
    study = make_study(2, reviews=1)
    rater = make_rater("ann", study)
    client.force_login(rater.user)
    assert buttons_at_home(client) == {"Start reviewing": reverse("guide", args=["study"])}
    review_next(rater)
    assert buttons_at_home(client) == {"Continue reviewing": reverse("review", args=["study"])}
    assert "You have reviewed 1 of 2." in words_of(client.get("/").text)
    review_next(rater)
    assert buttons_at_home(client) == {}
    assert "Thank you." in client.get("/").text


@pytest.fixture
def site(db):
    return make_site()


def test_the_brief_flow_equals_the_whole_one(site):
    assert brief_flow(site.study)[1] == flow_of(load_ratings(site.study))


def test_every_page_of_a_study_is_in_one_of_at_most_six_groups(site):
    admin = site.people["admin"]
    note_unblinded(study=site.study, by=admin)
    pages = {
        route: response.text
        for route, _, response in crawl(site, admin, methods=["GET"])
        if not response.streaming and 'aria-label="Study"' in response.text
    }
    assert len(PAGES) <= 6
    assert pages.keys() >= {page.route for group in PAGES.values() for page in group}
    for route, html in pages.items():
        stages = html.split('aria-label="Study"')[1].split("</nav>")[0]
        assert stages.count("aria-current") == 1, route
