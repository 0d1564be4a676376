"""The pages about people, on a phone and with large text."""

import pytest
from playwright.sync_api import expect

from annotation.reviewing.assignments import claim_next
from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.factories import make_rater, make_study, make_user

TOO_SMALL = """() =>
  [...document.querySelectorAll("button, .button, select, .check, .bar a, input:not([type=checkbox])")]
  .map((each) => [each.innerText || each.name, each.getBoundingClientRect()])
  .filter(([, box]) => box.height && Math.min(box.width, box.height) < 44)
  .map(([name]) => name)"""
SCROLLS_SIDEWAYS = """() => [document.documentElement, ...document.querySelectorAll(".scroll, .card")]
  .some((each) => each.scrollWidth > each.clientWidth)"""
TEXT_SIZE = "() => parseFloat(getComputedStyle(document.body).fontSize)"


def check_on_a_phone(page, name):
    page.set_viewport_size(DESKTOP)
    screenshot(page, f"{name}-desktop", full_page=True)
    page.set_viewport_size(PHONE)
    screenshot(page, f"{name}-phone", full_page=True)
    assert page.evaluate(TOO_SMALL) == [], name
    assert not page.evaluate(SCROLLS_SIDEWAYS), name
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    screenshot(page, f"{name}-large", full_page=True)
    assert page.evaluate(TEXT_SIZE) == 30
    assert not page.evaluate(SCROLLS_SIDEWAYS), name


@pytest.mark.slow
def test_inviting_on_a_phone(site, page_for, new_page):
    study = make_study(2, reviews=2)
    claim_next(make_rater("a reader with a rather long name", study))
    make_user("former reader", study, is_active=False)
    page = page_for(make_user("lead", study, "admin", is_site_admin=True))
    page.goto(f"{site}/people/")
    check_on_a_phone(page, "people")
    page.goto(f"{site}/studies/study/team/")
    check_on_a_phone(page, "team")

    page.get_by_label("Name", exact=True).fill("newcomer")
    page.get_by_role("button", name="Make a link").click()
    link = page.get_by_label("The link").input_value()
    page.reload()
    expect(page.get_by_label("The link")).to_have_value(link)
    check_on_a_phone(page, "link")
    newcomer = new_page()
    newcomer.goto(link)
    check_on_a_phone(newcomer, "welcome")

    page.get_by_role("link", name="Done").click()
    page.get_by_label("Name", exact=True).fill("Newcomer")
    page.get_by_role("button", name="Make a link").click()
    expect(page.get_by_role("heading", name="Is this who you mean?")).to_be_visible()
    check_on_a_phone(page, "name-taken")
    page.get_by_role("button", name="Yes, invite this person").click()
    expect(page.get_by_label("The link")).not_to_have_value(link)
    newcomer.reload()
    expect(newcomer.get_by_text("A newer link has replaced it.")).to_be_visible()
