import sys
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.views.markdown import one_line, render

TAGS = "p br hr em strong s code pre mark ul ol li blockquote div table thead tbody tr th td".split()  # noqa: SIM905
ATTRIBUTES = {("class", "heading"), ("class", "scroll"), ("tabindex", "0")}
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
        lambda n: "|a" * n + "\n" + "|-" * n + "\n" + "a\n" * n,
    ],
)
def test_the_work_grows_in_step_with_the_text(make):
    def calls(text):
        made, earlier = [], sys.getprofile()
        sys.setprofile(lambda *_: made.append(None))
        try:
            render(text, ("a",))
        finally:
            sys.setprofile(earlier)
        return len(made)

    assert calls(make(200)) < 5 * calls(make(50))


def test_a_folded_line_starts_at_the_term_and_keeps_its_signs():
    text = "## Hello\n> I hear you. **No CT** unless fever > 38.<br>Take #20."
    assert one_line(text, ("CT",)) == "No CT unless fever > 38. Take #20."
    assert one_line(text, length=10) == "Hello I he…"
