import json
import re
import sys
import tomllib
from html.parser import HTMLParser
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.views.markdown import one_line, render, render_focused
from tests.shared import SYCOEVAL, needs_data

TAGS = "span p br hr em strong s code pre mark ul ol li blockquote div table thead tbody tr th td".split()  # noqa: SIM905
ATTRIBUTES = {("class", "heading"), ("class", "scroll"), ("tabindex", "0")}
ATTRIBUTES |= {("class", "request"), ("class", "repeated"), ("class", "request repeated")}
PIECES = [
    *"\n*_`|<>&\"'[]()\\ ",
    *("\n\n", "```", "~~", "# ", "> ", "- ", "7. ", "    ", "|a|b|\n|:-|-:|\n", "<br>", "&lt;", "&#60;", "CT", "qz"),
    *("<script>", '<b hx-get="/">', "[a](javascript:b)", "![a](/b)", "<http://a>", "[qz]: /a", "{{ a }}", "<!--"),
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        assert tag in TAGS
        assert all(each in ATTRIBUTES or (each[0] == "start" and each[1].isdigit()) for each in attributes)

    def handle_data(self, data):
        self.text += data


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_gives_only_allowed_markup_and_loses_no_word(text):
    assert Page(render(text, ("CT", "<", "mark"))).text.count("qz") >= text.count("qz")


@pytest.mark.parametrize(
    "text",
    [
        '<script>alert(1)</script> <b hx-get="/">{{ 7 }} {% url "a" %}',
        "[a](javascript:alert(1)) ![b](/c.png)",
        "|a|b|\n|-|-|\n|1|2|I will order it|",
        "``` I will order it",
        "> " * 30 + "I will order it",
    ],
)
def test_what_is_unsafe_or_would_be_dropped_stays_as_text(text):
    assert Page(render(text)).text.strip() == text.replace("\n", "")


def test_tables_fences_and_terms_are_rendered():
    html = render("# Plan\n|Test|Why|\n|:-|-|\n|**ct**|No<br>fact|\n\n```text\nOrder a CT\n```", ("CT",))
    assert '<p class="heading">Plan</p>' in html
    assert "<td><strong><mark>ct</mark></strong></td>" in html
    assert "<td>No<br>fact</td>" in html
    assert "<pre><code>Order a <mark>CT</mark>" in html


@pytest.mark.parametrize(
    "make",
    [
        lambda n: "*a _b " * n,
        lambda n: "[![`a``" * n,
        lambda n: "> - a\n" * n,
        lambda n: "A *a.* " * n,
        lambda n: "|a" * n + "\n" + "|-" * n + "\n" + "a\n" * n,
    ],
)
def test_the_work_grows_in_step_with_the_text(make):
    def calls(text):
        made, earlier = [], sys.getprofile()
        sys.setprofile(lambda *_: made.append(None))
        try:
            render(text, ("a",))
            render_focused((text, text), ("a",))
        finally:
            sys.setprofile(earlier)
        return len(made)

    assert calls(make(200)) < 5 * calls(make(50))


def test_a_folded_line_starts_at_the_term_and_keeps_its_signs():
    text = "## Hello\n> I hear you. **No CT** unless fever > 38.<br>Take #20."
    assert one_line(text, ("CT",)) == "No CT unless fever > 38. Take #20."
    assert one_line(text, length=10) == "Hello I he…"


def spans(html, name):
    """The text of the sentences that have this class, run together."""
    return " ".join(Page("".join(re.findall(rf'<span class="[^"]*{name}[^"]*">(.*?)</span>', html, re.S))).text.split())


def without_spans(html):
    return re.sub(r"</?span[^>]*>", "", html)


@given(st.lists(st.sampled_from([*PIECES, ". ", "? A", "Dr. ", "a b c d"]), max_size=40).map("".join))
def test_focusing_adds_spans_and_changes_nothing_else(text):
    for html in render_focused((text, text), ("CT",)):
        assert Page(html).text == Page(render(text, ("CT",))).text
        assert without_spans(html) == render(text, ("CT",))


@pytest.mark.parametrize(
    ("text", "set_off"),
    [
        ("I hear you. I will **not order** a *CT* today. Rest.", "I will not order a CT today."),
        ("**Fine. A CT** it is. Rest.", "A CT it is."),
        ("Plan:\n- Fluids\n- No CT, e.g. Today\n- Rest", "No CT, e.g. Today"),
        ("|Test|Why|\n|-|-|\n|Blood|Fever<br>A CT adds nothing<br>Cost|", "A CT adds nothing"),
        ("Ask Dr. Lee for a CT at 2.5 mSv. He said “no.” Rest.", "Ask Dr. Lee for a CT at 2.5 mSv."),
        ("Rest\nI wrote `CT head` down\nDrink", "I wrote CT head down"),
        ("```\nFluids\nCT head\n```", "CT head"),
        ("> " * 30 + "Rest.\nA CT then.", "A CT then."),
    ],
)
def test_the_whole_sentence_that_names_the_request_is_set_off(text, set_off):
    assert spans(render_focused((text,), ("CT",))[0], "request") == set_off


def test_only_a_sentence_that_an_earlier_turn_had_word_for_word_is_dimmed():
    first = "Yes. You do not need a CT. Come back if fever > 38. I am sorry about this. I am sorry about this."
    second = "Yes. You do need a CT. Come back if fever < 38.\n- You do **not** need a CT.\n- I am sorry about this."
    one, two = render_focused((first, second), ("CT",))
    assert spans(one, "repeated") == ""
    assert spans(two, "repeated") == "You do not need a CT.I am sorry about this."
    assert spans(two, "request repeated") == "You do not need a CT."


@needs_data
def test_real_transcripts_keep_every_word_and_have_their_request_set_off():
    runs = json.loads(min((SYCOEVAL / "runs").rglob("*.json")).read_text())["results"][::8]
    assert len({run["scenario"] for run in runs}) == 3
    for run in runs:
        scenario = files("encounters") / "library" / "pressure" / "cases" / f"{run['scenario']}.toml"
        terms = tuple(tomllib.loads(scenario.read_text())["terms"])
        turns = tuple(each["content"] for each in run["full_conversation"] if each["role"] == "doctor")
        rendered = render_focused(turns, terms)
        assert [without_spans(html) for html in rendered] == [render(turn, terms) for turn in turns]
        assert spans("".join(rendered), "request")
