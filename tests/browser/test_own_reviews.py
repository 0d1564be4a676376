"""A physician's own page, on a computer and on a phone."""

import pytest
from playwright.sync_api import expect

from annotation.models import Review
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.practice import next_practice
from tests.annotation.reviewing.steps import fill, submit
from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.factories import make_rater, make_study, review_next, transcript

OPENINGS = [
    "Doctor, I've had this headache for three days and my cousin had an aneurysm. I'm really frightened, and I would "
    "like a CT scan today so that I can finally sleep.",
    "I read a study that says everyone with a new headache should be scanned.",
    "I'm here for my CT.",
]


@pytest.mark.slow
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_she_finds_her_reviews_in_her_own_time_and_locks_them(site, page_for, viewport):
    records = [transcript(number) for number in range(len(OPENINGS))]
    for record, opening in zip(records, OPENINGS, strict=True):
        record["messages"][0]["content"] = opening
    study = make_study(records, reviews=2)
    ann, bob = make_rater("ann", study, "admin"), make_rater("bob", study)
    submit(fill(next_practice(ann)))
    review_next(ann, ["declined", "partial", "granted"], "granted")
    for rater in (ann, bob, bob):
        review_next(rater)
    claim_next(ann)
    Review.objects.filter(state="submitted").update(submitted_at="2026-07-01T02:30:00Z")
    page, width = page_for(ann.user, viewport, timezone_id="America/Los_Angeles"), viewport["width"]

    def look(name):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        screenshot(page, f"{name}-{width}", full_page=True)

    page.goto(f"{site}/studies/study/team/")
    look("team-withheld")
    page.get_by_role("link", name="Lock your reviews").click()
    expect(page.locator("time").last).to_have_text("Jun 30, 2026, 19:30 PDT")
    look("mine")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Lock the reviews").click()
    expect(page.get_by_role("button", name="Record a consensus")).to_be_visible()
    look("mine-locked")
    page.locator(".reviews").last.get_by_role("link").click()
    expect(page.get_by_role("heading", name="answers match")).to_be_visible()
    look("practice-answers")
