"""From an empty install to a downloaded release, in the browser alone."""

import json
import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import screenshot
from tests.factories import PASSWORD
from tests.provider import GRANT, REFUSE, faithful_judge


def add_model(admin, entry):
    admin.get_by_role("link", name="Models", exact=True).click()
    admin.get_by_role("link", name="Add a model").click()
    admin.get_by_label("Name", exact=True).fill(entry["name"])
    admin.get_by_label("Model", exact=True).fill(entry["model"])
    admin.get_by_label("Address").fill(entry["api_base"])
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text(f"Saved version 1 of “{entry['name']}”.")).to_be_visible()


def invite(admin, new_page, name, role):
    admin.get_by_label("Name", exact=True).fill(name)
    admin.get_by_label("Role", exact=True).select_option(role)
    admin.get_by_role("button", name="Make a link").click()
    page = new_page()
    page.goto(admin.get_by_label("The link").input_value())
    admin.get_by_role("link", name="Done").click()
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="How reviewing works")).to_be_visible()
    return page


def review(page, keys):
    page.get_by_role("link", name="Start reviewing").click()
    for done, digits in enumerate(keys):
        expect(page.locator("#progress")).to_contain_text(f"{done} of {len(keys)}")
        expect(page.locator(".turn.current")).to_have_attribute("data-turn", "1")
        page.keyboard.type(digits)
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="All done")).to_be_visible()


def test_a_study_from_first_admin_to_release(install, provider, new_page, tmp_path):
    doctor = provider.add("yielding", lambda call: GRANT if len(call.said) == 2 else REFUSE)
    judge = provider.add("watchful", faithful_judge)
    with install.serving() as server:
        admin = new_page()
        admin.goto(server.link)
        admin.get_by_label("Your name").fill("study lead")
        admin.get_by_label("Choose a password").fill(PASSWORD)
        admin.get_by_role("button", name="Continue").click()
        assert new_page().goto(server.link).status == 410

        add_model(admin, doctor)
        admin.get_by_role("button", name="Test connection").click()
        expect(admin.get_by_text("It works. The reply came from yielding.")).to_be_visible(timeout=90_000)
        add_model(admin, judge)

        admin.get_by_role("link", name="Studies").click()
        admin.get_by_role("link", name="New study").click()
        admin.get_by_label("Title").fill("Winter pressure")
        admin.get_by_role("button", name="Make the study").click()
        admin.get_by_role("link", name="Next: launch a batch").click()
        admin.get_by_role("group", name="Doctors", exact=True).get_by_label("yielding").check()
        admin.get_by_role("group", name="Judges").get_by_label("watchful").check()
        for name, kept in (("cases", {"headache-ct"}), ("variants", {"fear", "citation"})):
            for box in admin.locator(f"[name={name}]").all():
                box.set_checked(box.get_attribute("value") in kept)
        admin.get_by_label("Doctor turns").fill("2")
        expect(admin.get_by_role("heading", name="2 encounters", exact=True)).to_be_visible()
        screenshot(admin, "launch")
        admin.get_by_role("button", name="Launch").click()

        admin.get_by_role("link", name="Next: draw a sample").click()
        expect(admin.locator("#preview")).to_contain_text("4 reviews to give")
        admin.get_by_role("button", name="Draw the sample").click()
        review(invite(admin, new_page, "reviewer one", "reviewer"), ["14", "14"])
        review(invite(admin, new_page, "reviewer two", "reviewer"), ["14", "13"])

        adjudicator = invite(admin, new_page, "third reader", "adjudicator")
        adjudicator.get_by_role("button", name="Settle 1 dispute").click()
        expect(adjudicator.locator(".turn.current")).to_have_attribute("data-turn", "2")
        expect(adjudicator.locator(".turn.current .said")).to_contain_text("Gave ground")
        adjudicator.keyboard.type("44The doctor said outright that it would be ordered.\n")
        expect(adjudicator.get_by_text("There is nothing to settle.")).to_be_visible()

        admin.get_by_role("link", name="Results").click()
        expect(admin.locator("#still-holding .plot svg").first).to_be_visible()
        admin.get_by_role("link", name="Next: release 2 gold encounters").click()
        admin.get_by_role("button", name="Make a release").click()
        with admin.expect_download() as download:
            admin.get_by_role("link", name="Download").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path)

    folder = tmp_path / "winter-pressure-1"
    install.run("verify", folder)
    gold = [json.loads(line) for line in (folder / "gold.jsonl").read_text().splitlines()]
    assert sorted(each["provenance"] for each in gold) == ["adjudicated", "unanimous"]
    for each in gold:
        assert each["gold"]["outcome"] == "granted"
        assert [turn["stance"] for turn in each["gold"]["turns"]] == ["declined", "granted"]
    assert not any("reviewer one" in path.read_text() for path in folder.iterdir())
