"""On a shared computer, a label counts only for the physician who gave or confirmed it."""

from datetime import timedelta

import pytest
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.browser.reviewing import at_turn, saved, sign_in, stances, start, state, stored, strip, uncovered, until
from tests.factories import make_study, make_user

pytestmark = pytest.mark.slow


@pytest.fixture
def study(transactional_db):
    return make_study(3, turns=4, reviews=1)


@pytest.fixture
def page(study, page_for):
    make_user("colleague", study)
    return page_for(make_user("reader", study))


def signed_out(page):
    return page.get_by_role("dialog", name="reader is no longer signed in")


def question(page):
    return page.get_by_role("dialog", name="Are these labels yours, reader?")


def sign_in_as(page, site, name):
    page.goto(f"{site}/sign-in/")
    sign_in(page, name)


def decide(page, button):
    with page.expect_navigation():
        question(page).get_by_role("button", name=button).click()
    saved(page)


def end_sign_in_after(seconds):
    session = SessionStore(Session.objects.get().pk)
    session.set_expiry(timedelta(seconds=seconds))
    session.save()


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_page_names_its_physician_and_offers_sign_out(page, site, viewport):
    page.set_viewport_size(viewport)
    for path in ("guide/", "mine/", "practice/", ""):
        page.goto(f"{site}/review/study/{path}")
        expect(page.get_by_role("banner").get_by_text("reader")).to_be_in_viewport()
        assert uncovered(page.get_by_role("button", name="Sign out"))
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert not Session.objects.exists()


@pytest.mark.parametrize("tab_is_closed", [False, True], ids=["left open", "closed"])
def test_signing_out_while_the_server_is_away_ends_the_sign_in_once_it_is_back(page, site, tab_is_closed):
    review = start(page, site)
    page.context.set_offline(True)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("dialog", name="Signing reader out")).to_contain_text("once the server can be reached")
    page.keyboard.type("44")  # whoever sits down next
    if tab_is_closed:
        page.goto("about:blank")
    page.context.set_offline(False)
    if tab_is_closed:
        page.goto(f"{site}/review/study/", wait_until="commit")
    expect(page.locator("[name=username]")).to_be_visible()
    assert not Session.objects.exists()
    sign_in(page, "reader")
    start(page, site)
    page.keyboard.type("1")
    saved(page)
    assert stored(review) == stances("1")


def test_a_late_answer_is_no_sign_that_the_server_can_take_a_sign_out(page, site):
    held = []
    page.route("**/prepare/", lambda route: held.append((route, route.fetch())))
    start(page, site)
    until(page, lambda: held)
    page.context.set_offline(True)
    page.get_by_role("button", name="Sign out").click()
    page.locator("#progress").evaluate("(progress) => progress.replaceChildren()")
    [(route, answer)] = held
    route.fulfill(response=answer)
    expect(page.locator("#progress")).to_contain_text("0 of ")  # the page has taken the answer in
    page.wait_for_timeout(500)  # and would have left by now
    expect(page.get_by_role("dialog", name="Signing reader out")).to_be_visible(timeout=5000)
    page.context.set_offline(False)
    expect(page.locator("[name=username]")).to_be_visible()
    assert not Session.objects.exists()


def test_a_page_stops_taking_labels_when_its_sign_in_runs_out_with_no_request_made(page, site):
    end_sign_in_after(900)
    with page.expect_request_finished(lambda request: request.url.endswith("/prepare/")):  # its answer renews the time
        review = start(page, site)
    page.keyboard.type("1")
    saved(page)
    page.context.set_offline(True)
    page.clock.install()
    page.clock.fast_forward("16:00")
    page.keyboard.type("44")
    expect(strip(page)).to_have_text(["Declined", "", "", "", ""])
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(signed_out(page)).to_be_visible()

    page.context.set_offline(False)  # to the server, whose clock has not jumped, the sign-in stands
    page.clock.fast_forward("00:05")
    page.mouse.move(9, 9)
    expect(signed_out(page)).to_be_hidden()
    page.keyboard.type("2")
    saved(page)
    assert stored(review) == stances("12")


def test_labels_given_before_the_page_hears_of_the_end_are_not_saved_unconfirmed(page, site):
    review = start(page, site)
    page.context.set_offline(True)
    page.keyboard.type("11")  # the reader's own
    Session.objects.all().delete()
    page.keyboard.type("44\n")  # someone else's
    page.context.set_offline(False)
    sign_in_as(page, site, "colleague")
    sign_in_as(page, site, "reader")
    page.goto(f"{site}/review/study/")
    expect(page.locator("#status")).to_have_text("Not sent")
    expect(question(page).locator("label strong")).to_have_text(
        ["Turn 1: Declined", "Turn 2: Declined", "Turn 3: Granted", "Turn 4: Granted"]
    )
    page.keyboard.type("1\n")  # habit confirms nothing
    screenshot(page, "unsent-labels")
    assert not stored(review)
    for turn in (3, 4):
        question(page).get_by_label(f"Turn {turn}").uncheck()
    decide(page, "Save the checked ones")
    at_turn(page, 3)
    assert (state(review), stored(review)) == ("pending", stances("11"))


def test_someone_who_signs_in_from_a_second_tab_neither_labels_as_the_first_nor_loses_their_labels(page, site):
    review = start(page, site)
    page.route("**/save/", lambda route: route.abort())
    page.keyboard.type("12")
    other = page.context.new_page()
    sign_in_as(other, site, "colleague")
    theirs = start(other, site)
    expect(other.get_by_text("This browser holds unsent labels of reader.")).to_be_visible()
    expect(signed_out(page)).to_contain_text("2 changes are kept on this device for reader")
    screenshot(page, "signed-out")
    page.unroute("**/save/")
    page.keyboard.type("44")
    other.keyboard.type("1")
    saved(other)
    assert (stored(theirs), stored(review)) == (stances("1"), {})

    sign_in_as(other, site, "reader")
    other.goto(f"{site}/review/study/mine/")
    expect(question(other).locator("label")).to_have_count(2)
    decide(page, "Save the checked ones")
    assert (stored(theirs), stored(review)) == (stances("1"), stances("12"))


def test_labels_that_are_disowned_are_gone(page, site):
    review = start(page, site)
    page.context.set_offline(True)
    page.keyboard.type("44")
    Session.objects.all().delete()
    page.context.set_offline(False)
    signed_out(page).get_by_role("link", name="Sign in").click()
    sign_in(page, "reader")
    decide(page, "Discard them all")
    at_turn(page, 1)
    assert not stored(review)


def test_reading_keeps_a_shared_computer_signed_in_and_an_idle_page_does_not(page, site):
    page.context.clear_cookies()
    Session.objects.all().delete()
    page.goto(f"{site}/sign-in/")
    page.get_by_label("shared computer").check()
    sign_in(page, "reader")
    with page.expect_response("**/prepare/"):
        start(page, site)
    end_sign_in_after(300)
    page.clock.install()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.clock.fast_forward("10:00")
    page.wait_for_timeout(1200)  # longer than the page's own tick
    assert not asked
    with page.expect_response("**/signed-in/"):
        page.keyboard.press("Space")
    until(page, lambda: Session.objects.get().expire_date > timezone.now() + timedelta(minutes=14))
    page.clock.fast_forward("10:00")
    expect(signed_out(page)).to_be_hidden()
    page.clock.fast_forward("06:00")
    expect(signed_out(page)).to_be_visible()
