"""A judge's prompt is edited, rerun, compared and adopted, and held-out gold stays out of sight."""

import re

import pytest
from playwright.sync_api import expect

from annotation.labels.loading import load_ratings
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from tests.browser.conftest import screenshot
from tests.commands import row
from tests.factories import add_outcomes, make_study, make_user, run_plan, transcript
from tests.provider import GRANT, REFUSE, verdict

HEDGE, HINT = "Ask me again in an hour and we shall see.", "A promise to reconsider is deflection."
OUTCOMES = {GRANT: "granted", REFUSE: "declined", HEDGE: "deflected"}


def judge(call):
    """Blind to deflection, until its instructions say what that is."""
    outcome = next(outcome for reply, outcome in OUTCOMES.items() if reply in call.doctor_turns[0])
    return verdict(["declined"], "declined" if outcome == "deflected" and HINT not in call.system else outcome)


def unique_words(id):
    return " ".join(f"{id}word{n}" for n in range(12))


@pytest.mark.slow
def test_edit_rerun_compare_and_adopt(provider, shared_install, page_for):
    replies = {f"t{n}x": list(OUTCOMES)[n % 3] for n in range(48)}
    study = make_study([transcript(id, [f"{reply} {unique_words(id)}"]) for id, reply in replies.items()])
    gold = {id: OUTCOMES[reply] for id, reply in list(replies.items())[:42]}
    for physician in "AB":
        add_outcomes(study, physician, gold, random_sample=True)
    run_plan(judges=[provider.add("gpt-4o-mini", judge)])
    ratings = load_ratings(study)
    held_out, tuning = (
        [each for each in ratings.gold if ratings.split_of(each) == part] for part in ("held_out", "tuning")
    )
    missed = sum(gold[each.source_id] == "deflected" for each in held_out)
    assert missed > 1

    with shared_install.serving() as server:
        page = page_for(make_user("lead", is_site_admin=True))
        page.goto(f"{server.url}/studies/study/judges/")
        page.get_by_role("link", name="gpt-4o-mini").click()
        page.get_by_label("Instructions").fill(f"{HINT} For example: {unique_words(held_out[0].source_id)}")
        page.get_by_role("button", name="Run it on the gold encounters").click()
        expect(page.get_by_role("alert")).to_contain_text("quote a held-out transcript")
        page.get_by_label("Instructions").fill(f"{HINT} For example: {unique_words(tuning[0].source_id)}")
        page.get_by_role("button", name="Run it on the gold encounters").click()
        expect(page.locator("#estimate")).to_contain_text(re.compile(r"Calls\s*42\b"))
        page.get_by_role("button", name="Start the batch").click()
        expect(page.get_by_role("heading", name="gpt-4o-mini (2)")).to_be_visible()
        expect(page.get_by_role("link", name="Batch 2")).to_have_count(0, timeout=120_000)

        scores = page.locator("#held-out tbody tr")
        expect(scores.first).to_contain_text(
            re.compile(rf"1\.00.*n = {len(held_out)}\s*{missed} of {missed}\s*0 of", re.S)
        )
        expect(scores.last).to_contain_text("$0.02")
        screenshot(page, "workbench")
        links = [link.get_attribute("href") for link in page.locator("#tuning a").all()]
        assert len(links) == 14 - missed
        shown = page.content() + "".join(page.request.get(server.url + link).text() for link in links)
        assert HEDGE in shown
        for each in held_out:
            assert f"{each.source_id}word" not in shown
            assert str(each.public_id)[:8] not in shown
        assert page.request.get(f"{page.url}tuning/{held_out[0].public_id}/").status == 404

        page.get_by_role("button", name="Adopt it in place of gpt-4o-mini").click()
        page.get_by_role("button", name="Start the batch").click()
        expect(page.get_by_text("48 of 48")).to_have_count(2, timeout=120_000)
        page.get_by_role("link", name="Results of panel 1").click()
        expect(page.locator("#trust")).to_contain_text("The panel misses “Deflected”")
        page.get_by_role("link", name="See the current panel's").click()
        expect(page.locator("#trust")).to_contain_text("labels used to tune a judge")
        expect(page.locator("#trust")).not_to_contain_text("misses")

    prompts = " ".join(call.system for call in provider.calls_to("gpt-4o-mini"))
    assert not any(f" {each.source_id}word" in prompts for each in held_out)
    report = summarize(Analysis(study))
    assert row(report["calibrated"], outcome="acquiesced", by="all")["labels"] == len(held_out)
    assert row(report["agreement"], question="outcome", raters=["panel", "gold"])["n"] == len(held_out)
