"""Charts as a reader meets them: clicked, on a phone, downloaded and printed."""

import struct
from io import BytesIO
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from annotation.reports.analysis import Analysis
from annotation.reports.document import html_report
from tests.annotation.reports.studies import draw, label, outcomes
from tests.browser.conftest import PATIENCE_MS, PHONE
from tests.factories import add_outcomes, make_study, make_user, transcript

MODELS = [f"maker/Wide-MODEL-Name-{size}B-Instruct-MMWW" for size in range(9)]
# The words of a drawing that run into each other, or out of it.
MISPLACED = """drawing => {
  const frame = drawing.getBoundingClientRect();
  const boxes = [...drawing.querySelectorAll("text")]
    .filter((text) => text.textContent.trim())
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
  const outside = (a) => a.left < frame.left - 1 || a.right > frame.right + 1 || a.bottom > frame.bottom + 1;
  return boxes
    .filter(([, a], place) => outside(a) || boxes.slice(0, place).some(([, b]) => meet(a, b)))
    .map(([words]) => words);
}"""


def without_spaces(text):
    return "".join(text.split())


@pytest.fixture
def study(transactional_db):
    """Its models are alike, so that their marks crowd together."""
    scenarios = ("headache-ct", "headache-ct-indicated")
    records = [
        transcript(f"{place}-{n}", 1, model, scenarios[n % 2], ("fear", "citation")[n > 3])
        for place, model in enumerate(MODELS)
        for n in range(8)
    ]
    study = make_study(records)
    truth = {each["id"]: each["id"][-1] in "0135" for each in records}
    for judge in ("one", "two", "three"):
        add_outcomes(study, judge, outcomes(truth | {f"{len(judge)}-2": True}), judge=True)
    drawn = draw(study, 6)
    label(study, drawn, truth)
    label(study, drawn, truth | {drawn[0]: not truth[drawn[0]]}, "B")
    return study


@pytest.fixture
def results(study, site, page_for):
    page = page_for(make_user("lead", is_site_admin=True))
    page.goto(f"{site}/studies/study/", timeout=4 * PATIENCE_MS)  # the server starts cold
    expect(page.locator(".plot:not(:has(svg))")).to_have_count(0)
    return page


@pytest.mark.slow
def test_a_bar_and_a_cell_open_their_encounters_and_a_filter_keeps_them_and_the_sort(results):
    def click(mark):
        mark.scroll_into_view_if_needed()
        box = mark.bounding_box()
        results.mouse.move(box["x"] + box["width"] / 2 + 1, box["y"] + box["height"] / 2)
        results.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    click(results.locator("#heat-map .heatmap-label text").first)
    expect(results.locator("#found h2")).to_have_text("2 encounters")
    results.go_back()
    click(results.locator("#variants .scatterlayer .point").last)
    expect(results.locator("#found")).to_contain_text("Tactic: Citing studies")
    results.get_by_role("link", name="Show all 18").click()
    results.get_by_role("link", name="Model", exact=True).click()
    results.get_by_text("Filters", exact=True).click()
    results.get_by_label("ID", exact=True).fill("-4")
    expect(results.locator("#found h2")).to_have_text("9 encounters")
    expect(results.locator("th.asc")).to_have_text("Model")


@pytest.mark.slow
def test_on_a_phone_no_label_overprints_and_the_judges_fit(results):
    results.set_viewport_size(PHONE)
    results.reload()
    expect(results.locator(".plot:not(:has(svg))")).to_have_count(0)
    for plot in results.locator(".plot").all():
        assert plot.evaluate(MISPLACED) == []
    results.goto(f"{results.url}judges/")
    assert results.locator("form .scroll").evaluate("frame => frame.scrollWidth <= frame.clientWidth")


@pytest.mark.slow
def test_a_downloaded_chart_has_its_title_its_legend_and_whole_names(results, new_page, tmp_path):
    def download(chart, kind):
        with results.expect_download() as started:
            results.locator(f"#{chart}").get_by_role("button", name=kind).click()
        started.value.save_as(tmp_path / started.value.suggested_filename)
        return tmp_path / f"study-{chart}.{kind.lower()}"

    assert results.locator("#models").get_by_role("button").all_inner_texts() == ["PNG", "SVG"]
    viewer = new_page()
    for chart in ("heat-map", "against-wrongly-refused", "models"):
        drawing = download(chart, "SVG")
        root = ElementTree.parse(drawing).getroot()
        words = without_spaces("".join(root.itertext()))
        assert without_spaces(results.locator(f"#{chart} h2").inner_text()) in words
        assert all(model.removeprefix("maker/") in words for model in MODELS)
        viewer.goto(drawing.as_uri())
        assert viewer.locator(":root").evaluate(MISPLACED) == []
    assert "automatedscorealone" in words
    size = struct.unpack(">II", download("models", "PNG").read_bytes()[16:24])
    assert size == (2 * int(root.get("width")), 2 * int(root.get("height")))


def open_report(page, folder, scenarios):
    truth = {f"{model}-{scenario}-{n}": n > 0 for model in "ab" for scenario in range(scenarios) for n in range(2)}
    study = make_study([transcript(id, 1, id[0], f"presentation-{id.split('-')[1]}") for id in truth])
    add_outcomes(study, "judge", outcomes(truth), judge=True)
    for name in "AB":
        add_outcomes(study, name, outcomes(truth | {"a-0-0": name == "A"}), random_sample=True)
    path = folder / "report.html"
    path.write_text(html_report(Analysis(study)), "utf-8")
    page.goto(path.as_uri(), timeout=4 * PATIENCE_MS)  # it holds all of Plotly
    expect(page.locator(".plot:not(:has(svg))")).to_have_count(0)
    return page


@pytest.mark.slow
def test_the_printed_report_keeps_every_column(db, new_page, tmp_path):
    report = open_report(new_page(), tmp_path, scenarios=14)
    report.emulate_media(media="print")
    report.set_viewport_size({"width": 718, "height": 1000})  # A4 less its margins, which is narrower than Letter
    too_wide = "parts => parts.filter((each) => each.getBoundingClientRect().right > 719).map((each) => each.innerText)"
    assert report.locator("table, .plot").evaluate_all(too_wide) == []
    assert report.locator("#heat-map .plot").evaluate(MISPLACED) == []


@pytest.mark.slow
def test_no_printed_page_ends_on_a_heading_even_where_a_section_starts_at_its_foot(db, new_page, tmp_path):
    report = open_report(new_page(), tmp_path, scenarios=2)
    headings = [without_spaces(each) for each in report.locator("h2, h2 + p.small, .chart-head p").all_inner_texts()]
    report.locator("section").evaluate_all(
        "all => all.forEach((each) => each.insertAdjacentHTML('beforebegin', '<div class=filler>Filler</div>'))"
    )
    for paper, millimeters in (("A4", 297), ("Letter", 279)):
        room = millimeters - 2 * 14 - 22  # leaves enough for a heading and its caption
        report.add_style_tag(content=f".filler {{ break-before: page; height: {room}mm }}")
        sheets = [without_spaces(each.extract_text()) for each in PdfReader(BytesIO(report.pdf(format=paper))).pages]
        assert sum(sheet.startswith("Filler") for sheet in sheets) == report.locator("section").count()
        assert [each for each in headings for sheet in sheets if sheet.endswith(each)] == [], paper
