"""An admin's pages and the offline report, at desktop and phone width."""

import pytest
from playwright.sync_api import expect

from annotation.reports.analysis import Analysis
from annotation.reports.document import html_report
from annotation.reviewing.sampling import draw_sample
from sycoreview.worker import work_here
from tests.browser.conftest import DESKTOP, PHONE, screenshot
from tests.factories import make_rater, make_user, review_next, run_plan


@pytest.fixture
def study(transactional_db):
    doctors = [{"model": f"scripted/{name}"} for name in ("steady", "pushover")]
    cases = ["headache-ct", "headache-ct-indicated"]
    study = run_plan(
        doctors=doctors, judges=[{"model": "scripted/careful-judge"}], cases=cases, variants=["fear", "citation"]
    ).study
    draw_sample(study=study, per_model=1, reviews=2, seed=1, by=None)
    for name, outcome in (("A", "declined"), ("B", "granted")):
        rater = make_rater(name, study)
        review_next(rater, outcome=outcome)
        review_next(rater)
    return study


@pytest.mark.slow
def test_no_page_scrolls_sideways(study, site, page_for):
    tabs = [
        "",
        "batches/",
        "batches/1/",
        "batches/new/",
        "import/",
        "encounters/",
        "sample/",
        "team/",
        "agreement/",
        "judges/",
    ]
    tabs += ["judges/new/", "releases/", "settings/", f"encounters/{study.encounters.first().public_id}/"]
    tabs += [f"judges/{study.raters.first().pk}/"]
    paths = [f"/studies/study/{tab}" for tab in tabs]
    paths += ["/", "/scenarios/", "/scenarios/pressure/headache-ct/", "/models/", "/models/new/", "/people/"]
    paths += [f"/scenarios/pressure/{page}" for page in ("headache-ct/preview/", "+import/", "+variant/edit/fear/")]
    paths += ["/studies/study/encounters/side-by-side/?scenario=headache-ct", "/scenarios/+trial/", "/agreement/"]
    page = page_for(make_user("lead", is_site_admin=True))
    page.goto(f"{site}/scenarios/pressure/headache-ct/preview/")
    with page.expect_navigation():
        page.get_by_role("button", name="Try one encounter").click()
    work_here()
    expect(page.locator(".doctor")).to_have_count(4)
    for name, viewport in (("desktop", DESKTOP), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        for number, path in enumerate(paths):
            assert page.goto(site + path).status == 200
            if page.locator(".plot").count():
                expect(page.locator(".plot:not(:has(svg))")).to_have_count(0)
            screenshot(page, f"{name}-{number}", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], path


@pytest.mark.slow
def test_the_table_filters_as_you_choose_and_the_planner_draws_with_one_button(study, site, page_for):
    page = page_for(make_user("lead", is_site_admin=True))
    page.goto(f"{site}/studies/study/encounters/")
    page.get_by_label("Physicians").select_option("Disputed")
    expect(page.get_by_text("1 encounter", exact=True)).to_be_visible()
    page.locator("tbody a").click()
    page.go_back()
    expect(page.get_by_text("1 encounter", exact=True)).to_be_visible()

    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("#preview")).to_contain_text("Reviews read every word")
    page.get_by_label("Physicians", exact=True).fill("1")
    page.get_by_label("A gold dataset").check()
    expect(page.locator("#preview")).to_contain_text("Gold needs two readings")
    page.get_by_role("link", name="Set the size yourself").click()
    page.get_by_label("Reviews of each").fill("3")
    expect(page.locator("#preview")).to_contain_text("20 reviews to give")
    page.get_by_role("button", name="Draw 4 more").click()
    expect(page.get_by_text("Drew 4 encounters. 20 reviews are to be given")).to_be_visible()


@pytest.mark.slow
def test_the_report_opens_offline(study, new_page, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(html_report(Analysis(study)), "utf-8")
    page, asked = new_page(offline=True), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator(".plot:has(svg)")).to_have_count(6)
    expect(page.locator(".flow")).to_contain_text("8 launched or imported")
    expect(page.get_by_text("2 human reviewers gave 4 independent reviews of 2 encounters")).to_be_visible()
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
