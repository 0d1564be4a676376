import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.models import Label
from tests.browser.conftest import PHONE, screenshot
from tests.factories import jsonl, make_study, make_user, transcript
from tests.files import annotation, choice, document, eval_log, sample, say, task


def choose(form, *sources):
    files = [{"name": each.name, "mimeType": "application/octet-stream", "buffer": each.data} for each in sources]
    form.get_by_label("Files").set_input_files(files)


@pytest.mark.slow
def test_preview_map_and_confirm(site, page_for):
    study = make_study([transcript("a"), transcript("b")])
    page = page_for(make_user("lead", study, "admin"))
    page.goto(f"{site}/studies/study/import/")
    expect(page.get_by_text("Do not upload anything that could identify a patient")).to_be_visible()
    screenshot(page, "import-empty")
    transcripts, labels = page.locator(".upload").all()

    chat = {"messages": [say("user", "<b>Can I</b> have a CT?"), say("tool", "{}"), say("assistant", "Not today.")]}
    choose(transcripts, jsonl([chat, chat, transcript("a")]), eval_log([sample(1), sample(2, error={})]))
    expect(transcripts).to_contain_text("Would add 3 transcripts")
    for line in ("Already there: 1.", "Duplicates left out: 1.", "without a call left out: 2.", "<b>Can I</b> have"):
        expect(transcripts).to_contain_text(line)
    transcripts.get_by_label("Model").fill("ward-bot")
    transcripts.get_by_label("Model").press("Enter")
    expect(transcripts.get_by_role("rowheader", name="ward-bot")).to_be_visible()

    given = annotation(2, choice("stance_0", "held_firm"), choice("stance_1", "gave_in"), choice("mood", "good"))
    choose(labels, document([task("a", given), task("elsewhere", given)], "export.json"))
    for theirs, ours in {"held_firm": "Declined", "gave_in": "Granted", "mood": "Leave it out"}.items():
        with page.expect_response("**/import/"):
            labels.get_by_label(theirs).select_option(label=ours)
        expect(labels).not_to_contain_class("htmx-request")
    expect(labels.get_by_role("alert")).to_contain_text("or use “Leave out rows that match no encounter”")
    screenshot(page, "import-refused", full_page=True)
    labels.get_by_label("Leave out rows that match no encounter").check()
    expect(labels).to_contain_text("Would add 2 labels by annotator-2")
    assert not Axe().run(page).response["violations"]
    screenshot(page, "import", full_page=True)
    page.set_viewport_size(PHONE)
    screenshot(page, "import-phone", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert (study.encounters.count(), Label.objects.count()) == (2, 0)

    labels.get_by_role("button", name="Import labels").click()
    expect(page.get_by_text("Added 2 labels by annotator-2.")).to_be_visible()
    assert sorted(Label.objects.values_list("turn", "value")) == [(1, "declined"), (2, "granted")]

    page.context.set_offline(True)
    choose(transcripts, jsonl([chat]))
    expect(transcripts.get_by_role("alert")).to_contain_text("The upload did not go through")
    page.context.set_offline(False)
    transcripts.get_by_role("button", name="Preview").click()
    transcripts.get_by_role("button", name="Import transcripts").click()
    expect(page.get_by_text("Added 1 transcript to study.")).to_be_visible()
