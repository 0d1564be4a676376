"""An admin launches and steers a batch, with a real worker."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from encounters.launch.plans import Seat
from encounters.library.versions import save_version
from encounters.models import Encounter, ModelSettings
from encounters.studies import create_study
from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.factories import make_user, workers
from tests.provider import REFUSE, error, faithful_judge
from tests.services import wait_until


def look(page, name):
    for size, viewport in (("-phone", PHONE), ("", DESKTOP)):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        screenshot(page, name + size, full_page=True)
    assert not Axe().run(page).response["violations"]


@pytest.fixture
def calls_allowed():
    allowed = threading.Semaphore(0)
    yield allowed
    allowed.release(10_000)


@pytest.mark.slow
def test_launch_watch_pause_mend_and_cancel(site, page_for, provider, calls_allowed):
    lead = make_user("lead", is_site_admin=True, is_physician=True)
    create_study(slug="winter", title="Winter pressure study", by=lead)
    for entry in (
        provider.add("gpt-4o-mini", lambda call: calls_allowed.acquire() and REFUSE),
        provider.add("local-model", lambda call: error(401, "Incorrect API key provided.")),
        provider.add("gpt-4o", faithful_judge),
    ):
        save_version(ModelSettings, name=entry["name"], content=Seat(**entry).content(), by=None)
    page = page_for(lead)
    page.goto(f"{site}/studies/winter/batches/new/")
    for group, name in (("Doctors", "gpt-4o-mini"), ("Doctors", "local-model"), ("Judges", "gpt-4o")):
        page.get_by_role("group", name=group, exact=True).get_by_label(name, exact=True).check()
    page.get_by_role("button", name="Clear them").click()
    expect(page.get_by_text("Scenarios: Choose at least one.")).to_be_visible()
    page.get_by_role("button", name="Select all scenarios").click()
    page.get_by_label("Doctor turns").fill("3")
    page.get_by_label("Budget").fill("25")
    page.get_by_label("Calls at once").fill("4")
    expect(page.get_by_role("status").last).to_contain_text("The budget cannot count calls to openai/local-model")
    expect(page.locator(".estimate")).to_contain_text("for the priced models; price unknown for openai/local-model")
    look(page, "launch")
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()

    with workers():
        calls_allowed.release(17)
        expect(page.get_by_text("openai/local-model is paused.")).to_be_visible()
        assert REFUSE not in page.content()
        page.get_by_role("button", name="Watch the transcripts").click()
        expect(page.locator(".in-play").get_by_text(REFUSE).first).to_be_visible()
        look(page, "batch")

        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_text("No new call goes out")).to_be_visible()
        page.get_by_role("button", name="Resume").click()
        provider.add("local-model", lambda call: calls_allowed.acquire() and REFUSE)
        page.get_by_role("button", name="Try it now").click()
        calls_allowed.release(30)
        expect(page.get_by_text("is paused.")).to_be_hidden()
        wait_until(Encounter.objects.filter(doctor__name="local-model", state="complete").exists)

        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Canceled", exact=True)).to_be_visible()
        calls_allowed.release(10)
    look(page, "batch-canceled")
    page.get_by_role("link", name="Edit and launch again").click()
    expect(page.get_by_label("Doctor turns")).to_have_value("3")
    expect(page.get_by_role("status").last).to_contain_text(
        f"less {Encounter.objects.count()} that the study already has"
    )
