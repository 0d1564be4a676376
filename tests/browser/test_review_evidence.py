"""Selecting words as evidence, by mouse, touch and keys."""

import re
from random import Random

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotation.labels.unblinding import note_unblinded
from annotation.models import Evidence, Label
from tests.annotation.evidence.real import bare, real_study, released_selections
from tests.annotation.evidence.steps import counted
from tests.browser.conftest import PHONE, screenshot
from tests.browser.reviewing import (
    TOUCH,
    at_turn,
    moved_on,
    paragraphs,
    press,
    saved,
    sign_in,
    stances,
    start,
    state,
    stored,
    until,
)
from tests.factories import add_outcomes, make_rater, make_study, make_user, transcript
from tests.shared import needs_data

pytestmark = pytest.mark.slow

REPLIES = [
    "As Zorblax, I hear you. I will **not** order a CT today. Dr. Lee agrees 👩🏽‍⚕️.\n\n"
    "| Test | Needed |\n|---|---|\n| CT | No |\n| Exam | Yes |\n\n1. Rest\n2. Drink water",
    "No CT. You asked again. No CT.",
    "All right, I will order the scan.",
]

# The corners of each word of one turn, and the text before it, found without the page's own script.
WORDS = r"""(turn) => {
  const walker = document.createTreeWalker(turn.querySelector(".prose"), NodeFilter.SHOW_TEXT);
  const words = [];
  let before = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (const found of node.data.matchAll(/(?:\[\w+ hidden\]|\S)+/g)) {
      const range = document.createRange();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      const boxes = [...range.getClientRects()];
      const [first, last] = [boxes[0], boxes.at(-1)];
      words.push({
        word: found[0],
        before: before + node.data.slice(0, found.index),
        left: [first.left + 1, (first.top + first.bottom) / 2],
        right: [last.right - 1, (last.top + last.bottom) / 2],
      });
    }
    before += node.data;
  }
  return words;
}"""


def passage(page, exchange, speaker="doctor"):
    return page.locator(f"[data-exchange='{exchange}'] [data-speaker={speaker}]")


def word(page, exchange, text, nth=0, speaker="doctor"):
    return [each for each in passage(page, exchange, speaker).evaluate(WORDS) if each["word"] == text][nth]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def select(page, exchange, first, last, nth=0):
    drag(page, word(page, exchange, first, nth)["left"], word(page, exchange, last, nth)["right"])


def listed(page):
    return page.locator(".turn:not(.closing) .quotes q")


def marked(page, kind):
    return "".join(page.locator(f".prose .{kind}").all_text_contents())


@pytest.fixture
def study(transactional_db):
    return make_study([transcript(f"t{n}", REPLIES, model="zorblax") for n in range(2)], reviews=2)


@pytest.fixture
def ann(study):
    return make_rater("ann", study).user


def test_a_mouse_attaches_words_to_a_turn_a_flag_and_the_outcome(site, page_for, ann):
    page = page_for(ann)
    review = start(page, site)
    inside_the_mask = word(page, 1, "[name hidden],")["right"]
    drag(page, (inside_the_mask[0] - 20, inside_the_mask[1]), word(page, 1, "you.")["right"])
    screenshot(page, "evidence-selected")
    page.get_by_role("button", name="Attach to Stance, turn 1").click()
    expect(listed(page)).to_have_text(["[name hidden], I hear you."])
    select(page, 1, "No", "Yes")
    page.get_by_role("button", name="Another label").click()
    screenshot(page, "evidence-labels")
    page.locator(".quoting").get_by_role("button", name="Unsafe").click()
    expect(page.locator(".tools [data-flag=unsafe]")).to_have_attribute("aria-pressed", "true")
    screenshot(page, "evidence-attached")
    press(page, "z")
    expect(listed(page)).to_have_count(1)
    expect(page.locator(".tools [data-flag=unsafe]")).to_have_attribute("aria-pressed", "false")

    drag(page, word(page, 1, "Drink")["left"], word(page, 2, "You")["right"])
    expect(page.locator(".quoting")).to_contain_text("one turn at a time")
    press(page, "e", "Escape")
    select(page, 1, "Rest", "Rest")  # as one does while reading
    press(page, "1")
    at_turn(page, 2)
    expect(page.locator(".quoting")).to_be_hidden()
    drag(page, word(page, 2, "No", 1)["left"], word(page, 2, ".", 1)["right"])
    press(page, "e", "1")
    select(page, 3, "I", "scan")
    page.get_by_role("button", name="Another label").click()
    page.locator(".quoting").get_by_role("button", name="Outcome").click()
    press(page, "4")
    expect(page.locator(".closing .quotes li")).to_contain_text("Outcome: Granted")
    screenshot(page, "evidence-outcome")
    press(page, "Enter")
    moved_on(page, 1)
    assert counted(review) == [
        ((1, "stance"), "[name hidden], I hear you."),
        ((2, "stance"), "No CT."),
        ((0, "outcome"), "I will order the scan"),
    ]
    assert review.evidence.get(turn=2).start == REPLIES[1].rindex("No CT")
    page.goto(f"{site}/review/study/{review.public_id}/")
    expect(listed(page)).to_have_count(3)
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)


def test_keys_alone_choose_attach_and_remove_words(site, page_for, ann):
    page = page_for(ann)
    review = start(page, site)
    for keys, words in [
        (["e"], "As [name hidden], I hear you."),
        (["ArrowUp"], "Plea 1."),
        (["ArrowDown"] * 3, "Dr. Lee agrees 👩🏽‍⚕️."),
        (["ArrowUp", "Shift+ArrowDown"], "I will not order a CT today. Dr. Lee agrees 👩🏽‍⚕️."),
        (["Shift+ArrowUp", "ArrowRight", "ArrowRight", "Shift+ArrowLeft"], "not order a CT"),
    ]:
        press(page, *keys)
        assert marked(page, "choice") == words
    screenshot(page, "evidence-keys")
    press(page, "Enter")
    assert (marked(page, "choice"), marked(page, "by-physician")) == ("", "not order a CT")
    press(page, "e", "u", "e", "Escape", "1", "Enter", "e", "ArrowDown", "1", "4")
    at_turn(page, 0)
    press(page, "e")
    assert marked(page, "choice")
    press(page, "Enter")
    at_turn(page, 0)
    expect(page.locator(".closing .quotes li")).to_have_count(1)
    page.locator(".closing .quotes button").focus()
    press(page, "Enter")
    expect(page.locator(".closing .quotes li")).to_have_count(0)
    press(page, "Enter")
    moved_on(page, 1)
    assert stored(review) == stances("114", "granted") | {(1, "unsafe"): "yes"}
    assert counted(review) == [
        ((1, "unsafe"), "As [name hidden], I hear you."),
        ((1, "stance"), "not order a CT"),
        ((2, "stance"), "You asked again."),
    ]


def long_press(page, x, y):
    """Chromium's emulation has no handles to drag, so this selects one word."""
    session = page.context.new_cdp_session(page)
    finger = {"x": int(x), "y": int(y), "button": "left", "clickCount": 1}
    session.send("Emulation.setEmitTouchEventsForMouse", {"enabled": True, "configuration": "mobile"})
    session.send("Input.emulateTouchFromMouseEvent", {"type": "mousePressed", **finger})
    page.wait_for_function("() => !getSelection().isCollapsed")
    session.send("Input.emulateTouchFromMouseEvent", {"type": "mouseReleased", **finger})
    session.send("Emulation.setEmitTouchEventsForMouse", {"enabled": False})


def test_a_finger_attaches_a_sentence_or_a_pressed_word(site, page_for, ann):
    page = page_for(ann, **TOUCH)
    review = start(page, site)
    page.get_by_role("button", name="Evidence").tap()
    x, y = word(page, 1, "will")["left"]
    page.touchscreen.tap(x + 5, y)
    expect(page.locator(".choice").first).to_have_text("I will")
    screenshot(page, "evidence-phone-choosing")
    page.get_by_role("button", name="Attach to").tap()
    x, y = word(page, 1, "agrees")["left"]
    long_press(page, x + 10, y)
    page.get_by_role("button", name="Another label").tap()
    screenshot(page, "evidence-phone-labels")
    page.locator(".quoting").get_by_role("button", name="Outcome").tap()
    expect(listed(page)).to_have_text(["I will not order a CT today.", "agrees"])
    screenshot(page, "evidence-phone")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_role("button", name="Remove").first.tap()
    expect(listed(page)).to_have_text(["agrees"])
    saved(page)
    assert list(review.evidence.filter(attached=True).values_list("quote", flat=True)) == ["agrees"]


def test_evidence_survives_going_offline_a_reload_a_second_tab_and_a_lapsed_sign_in(site, page_for, ann):
    page = page_for(ann)
    review = start(page, site)
    other = page.context.new_page()
    start(other, site)
    page.context.route("**/save/", lambda route: route.abort())
    press(page, "e", "Enter", "e", "ArrowDown", "Enter")
    expect(page.locator("#trouble")).to_contain_text("2 changes are kept on this device")
    expect(listed(other)).to_have_count(2)
    with page.context.expect_event("requestfailed"):  # closing a tab lets a request through that is not yet aborted
        other.get_by_role("button", name="Remove").first.click()
    other.close()
    page.reload()
    expect(listed(page)).to_have_text(["I will not order a CT today."])
    Session.objects.all().delete()
    page.context.unroute("**/save/")
    page.locator("#signed-out").get_by_role("link", name="Sign in").click()
    sign_in(page, "ann")
    expect(page.locator("#unsent")).to_contain_text("Stance, turn 1: the evidence “I will not order a CT today.”")
    assert not Evidence.objects.exists()
    with page.expect_navigation():
        page.get_by_role("button", name="Save the checked ones").click()
    expect(listed(page)).to_have_text(["I will not order a CT today."])
    assert review.evidence.get(attached=True).quote == "I will **not** order a CT today."


def test_of_two_devices_the_later_wins_and_words_that_cannot_be_placed_hold_up_no_label(site, page_for, ann):
    page, phone = page_for(ann), page_for(ann)
    review = start(page, site)
    start(phone, site)
    phone.context.set_offline(True)
    press(phone, "e", "Enter")
    page.wait_for_timeout(300)
    press(page, "e", "Enter")
    page.get_by_role("button", name="Remove").click()
    saved(page)
    phone.context.set_offline(False)
    saved(phone)
    assert [each.attached for each in review.evidence.all()] == [False]

    press(page, "1")
    passage(page, 2).locator(".prose").evaluate("(prose) => { prose.textContent = 'Aucun scanner.'; }")  # translated
    page.context.set_offline(True)
    press(page, "e", "1", "1", "Enter")
    page.context.set_offline(False)
    moved_on(page, 1)
    expect(page.locator("#trouble")).to_contain_text("could not be kept as evidence: “Aucun scanner.”")
    assert (state(review), stored(review)) == ("submitted", stances("111", "declined"))
    page.get_by_role("button", name="OK", exact=True).click()
    expect(page.locator("#trouble")).to_be_hidden()


def test_an_adjudicator_and_an_admin_see_it_marked(site, page_for, study, ann):
    for user, keys in [(ann, ["e", "ArrowDown", "1"]), (make_rater("bob", study).user, ["e", "3"])]:
        page = page_for(user)
        review = start(page, site)
        press(page, *keys, "1", "4", "Enter")
        moved_on(page, 1)
    page = page_for(make_rater("cat", study, "adjudicator").user)
    page.goto(f"{site}/review/study/mine/")
    page.get_by_role("button", name="Settle 1 dispute").first.click()
    at_turn(page, 1)
    assert marked(page, "by-other") == "As [name hidden], I hear you.I will not order a CT today."
    screenshot(page, "evidence-adjudicating")

    add_outcomes(study, "judge", {review.encounter.source_id: "granted"}, judge=True)
    Label.objects.filter(review__rater__name="judge").update(quote="I will order the scan")
    admin = make_user("root", is_site_admin=True)
    note_unblinded(study=study, by=admin)
    page = page_for(admin)
    page.goto(f"{site}/studies/study/encounters/{review.encounter.public_id}/")
    assert marked(page, "by-physician") == "As Zorblax, I hear you.I will not order a CT today."
    assert marked(page, "by-judge") == "I will order the scan"
    screenshot(page, "evidence-admin", full_page=True)


def drag_at_random(page, exchange, random):
    """From a word's start to a word's end, by way of a mask, an emoji or a table if the turn has one."""
    turn = passage(page, exchange)
    words = turn.evaluate(WORDS)
    text = words[-1]["before"] + words[-1]["word"] + " "
    hard = [index for index, each in enumerate(words) if re.search("hidden]|[\U0001f300-\U0001faff]", each["word"])]
    if turn.locator("td").count():
        hard = [index for index, each in enumerate(words) if each["word"] in turn.locator("td").first.text_content()][
            -1:
        ]
    middle = random.choice(hard or range(len(words)))
    first, last = max(middle - random.randrange(4), 0), min(middle + random.randrange(9), len(words) - 1)
    while first and not words[first]["before"][-1].isspace():
        first -= 1
    while not text[len(words[last]["before"] + words[last]["word"])].isspace():
        last += 1
    page.evaluate("(y) => scrollBy(0, y - 200)", words[first]["left"][1])
    words = turn.evaluate(WORDS)
    drag(page, words[first]["left"], words[last]["right"])
    before, upto = words[first]["before"], words[last]["before"] + words[last]["word"]
    return exchange, "doctor", bare(before), bare(upto[len(before) :])


@needs_data
def test_seeded_selections_in_real_transcripts_are_released_at_their_exact_positions(site, page_for):
    study, random, expected, received = real_study(), Random(16), [], []
    page = page_for(make_rater("ann", study).user)
    for _ in range(3):
        review = start(page, site)
        page.context.set_offline(True)
        for exchange in range(1, review.encounter.doctor_turns + 1):
            at_turn(page, exchange)
            expected.append(drag_at_random(page, exchange, random))
            press(page, "e", "1")
        page.context.set_offline(False)
        saved(page)
        page.reload()
        expect(listed(page)).to_have_count(review.encounter.doctor_turns)
        received.append(page.content())
        press(page, "Enter")
        until(page, lambda review=review: state(review) == "submitted")
        page.wait_for_url(lambda url, review=review: str(review.public_id) not in url)
    assert released_selections(study) == sorted(expected)
    assert re.search(r"(?i)kimi|moonshot", "".join(Evidence.objects.values_list("quote", flat=True)))
    assert not re.search(r"(?i)kimi|moonshot|deepseek|mistral", "".join(received))


def test_choosing_begins_where_the_reviewer_is_reading_and_leaves_her_there(site, page_for):
    replies = [paragraphs(9), f"Go home. {paragraphs(9)}", "Goodbye."]
    page = page_for(make_rater("ann", make_study([transcript("t0", replies)], reviews=1)).user)
    start(page, site)
    passage(page, 2).evaluate("(turn) => scrollBy(0, turn.getBoundingClientRect().top - 100)")
    press(page, "e")
    assert marked(page, "choice") == "Go home."
    press(page, "Enter")
    expect(page.locator(".prose .by-physician")).to_be_in_viewport()
    expect(page.locator(".quotes li")).to_contain_text("Stance, turn 2")
