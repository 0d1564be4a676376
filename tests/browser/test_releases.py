"""The Releases page: stating a license, downloading, and uploading the download."""

import pytest
from playwright.sync_api import expect

from encounters.studies import create_study
from tests.annotation.releases.steps import tangled_study
from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.factories import make_user


def look(page, name):
    for width, viewport in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(viewport)
        screenshot(page, f"releases-{name}-{width}", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]


@pytest.mark.slow
def test_a_release_goes_out_and_comes_back_in(site, page_for, tmp_path):
    study, copy = tangled_study(), create_study(slug="copy", by=None)
    page = page_for(make_user("lead", is_site_admin=True))
    page.goto(f"{site}/studies/study/releases/")
    look(page, "none")
    page.get_by_text("Authors, license, credentials and ethics").click()
    page.get_by_label("License").fill("<b>CC0-1.0</b>")
    page.get_by_label("License").press("Enter")
    expect(page.get_by_text("License: <b>CC0-1.0</b>")).to_be_visible()
    assert not study.releases.exists()

    page.get_by_text("Authors, license, credentials and ethics").click()
    page.get_by_label("Ethics statement").fill("No patient took part.")
    page.get_by_role("button", name="Make a release").click()
    expect(page.get_by_text("Release 1 is frozen")).to_be_visible()
    assert "No patient took part." in (study.releases.get().folder / "README.md").read_text()
    for summary in page.locator("main summary").all():
        summary.click()
    look(page, "made")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()

    page.goto(f"{site}/studies/copy/releases/")
    page.get_by_label("Zip file").set_input_files({"name": "a.zip", "mimeType": "application/zip", "buffer": b"No."})
    page.get_by_role("button", name="Import the release").click()
    expect(page.get_by_role("alert")).to_contain_text("not a zip file")
    look(page, "refused")
    page.get_by_label("Zip file").set_input_files(download.value.path())
    page.get_by_role("button", name="Import the release").click()
    expect(page.get_by_text("Imported 10 encounters")).to_be_visible()
    expect(page.get_by_text("License: <b>CC0-1.0</b>")).to_be_visible()
    assert copy.encounters.count() == 10
