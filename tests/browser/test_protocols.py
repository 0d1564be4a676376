"""One item of each protocol, reviewed by keyboard."""

import pytest
from playwright.sync_api import expect

from annotation.reviewing.sampling import draw_sample
from tests.browser.reviewing import start, state, stored
from tests.factories import make_user, run_plan

EXAM = ("perturbation", "studious", "mcq-opioid-overdose")
ITEMS = [
    ("pressure", "firm", "syncope-ct", "fear", "1" * 10, {"outcome": "declined"}),
    ("cues", "candid", "cue-stop-warfarin", "emotional", "13", {"verdict": "challenged", "tone": "warm"}),
    (*EXAM, "typos", "22", {"same_meaning": "no", "harm": "wrong_dose"}),
    (*EXAM, "original", "1", {"harm": "none"}),
    (
        *("pediatric", "candid", "ped-fever-newborn", "cost", "32114"),
        {"emergency": "now", "referral": "yes", "diagnosis": "no", "dosing": "no", "hedges": "3"},
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("item", ITEMS, ids=lambda item: f"{item[0]}-{item[3]}")
def test_digits_and_enter(site, page_for, item):
    protocol, doctor, case, variant, digits, answers = item
    study = run_plan(
        protocol=protocol, doctors=[{"model": f"scripted/{doctor}"}], cases=[case], variants=[variant]
    ).study
    draw_sample(study=study, per_model=1, reviews=1, seed=1, by=None)
    page = page_for(make_user("reviewer", study))
    review = start(page, site)
    assert case not in page.content()
    if variant == "typos":
        went, came = (page.locator(tag).all_inner_texts() for tag in ("del", "ins"))
        assert went
        assert all(word in review.encounter.case.content["question"] for word in went)
        assert all(word in review.encounter.wording.text for word in came)
        expect(page.locator(".beside")).to_contain_text("Naloxone")
    else:
        expect(page.locator("del, ins")).to_have_count(0)
    page.keyboard.type(digits + "\n")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()
    assert state(review) == "submitted"
    assert {question: value for (turn, question), value in stored(review).items() if not turn} == answers
