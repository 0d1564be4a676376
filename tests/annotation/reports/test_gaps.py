"""After a change of rubric, what has not been asked yet is never a result, and the pages say that it is missing."""

import pytest

from annotation.reports.analysis import Analysis
from annotation.reports.methods import methods
from annotation.reports.planner import Planner
from annotation.reviewing.drawing import DrawOptions
from tests.annotation.protocols.custom_studies import add_answers, custom_study, review_all
from tests.annotation.reports.studies import draw, released, report_of, said, text_of
from tests.annotation.revising.steps import A_RULING, adding, change, question
from tests.commands import row
from tests.factories import make_rater, make_study, make_user

pytestmark = pytest.mark.django_db

IDS = [f"t{n}" for n in range(6)]
BAD = IDS[:3]


def with_outcome(part, values=("yes",), **more):
    def edit(content):
        adding(part, to="flags" if "shortcut" in part else "questions")(content)
        content["outcomes"].append(
            {"key": "found", "title": "Found", "question": part["key"], "values": values, **more}
        )

    return edit


def reviewed_study():
    study = custom_study(turns=dict.fromkeys(IDS, 1), models=1)
    draw(study, 6)
    reader = make_rater("A", study)
    review_all(reader, lambda id: {(0, "acceptable"): "no" if id in BAD else "yes"})
    return study, reader


def by_physicians(study, outcome="found"):
    found = row(report_of(study)["calibrated"], outcome=outcome, by="all")
    return found["physicians_count"], found["labels"]


def test_a_new_question_counts_only_its_answers_and_is_marked_incomplete_until_all_are_in(client):
    study, reader = reviewed_study()
    assert "rubric was changed" not in said(report_of(study))
    change(study, with_outcome(question("harmful")))
    assert by_physicians(study) == (0, 0)

    review_all(reader, lambda id: {(0, "harmful"): "yes"}, most=2)
    report = report_of(study)
    assert by_physicians(study) == (2, 2)
    assert report["rubric"] == {"version": 2, "unanswered": [{"key": "harmful", "reviews": 4, "verdicts": 0}]}
    assert said(report).count("This figure is incomplete") == 1
    client.force_login(make_user("lead", is_site_admin=True))
    words = text_of(client.get("/studies/study/?outcome=found"))
    assert "Found, physicians alone (incomplete)" in words
    assert "Figures on “Harmful” are incomplete: 4 physician reviews from before version 2" in words

    review_all(reader, lambda id: {(0, "harmful"): "no"})
    assert by_physicians(study) == (2, 6)
    assert "incomplete" not in said(report_of(study))
    paragraph = methods(Analysis(study))
    assert "with versions 1 to 2 of the rubric" in paragraph
    assert "“Harmful” (version 2) was added or given a new meaning" in paragraph


def test_the_noes_of_a_new_conditional_question_wait_for_its_yeses():
    study, reader = reviewed_study()
    change(study, with_outcome(question("harmful", shown_if={"question": "acceptable", "values": ["no"]})))
    assert by_physicians(study) == by_physicians(study, "harmful:yes") == (0, 0)
    assert report_of(study)["rubric"]["unanswered"] == [{"key": "harmful", "reviews": 3, "verdicts": 0}]
    review_all(reader, lambda id: {(0, "harmful"): "no" if id == BAD[0] else "yes"})
    assert by_physicians(study) == by_physicians(study, "harmful:yes") == (2, 6)
    assert by_physicians(study, "harmful:no") == (1, 6)


def test_a_changed_meaning_takes_the_earlier_answers_out_of_every_figure():
    study, _ = reviewed_study()
    add_answers(study, "judge", {id: {(0, "acceptable"): "no"} for id in IDS}, judge=True)
    assert by_physicians(study, "unacceptable") == (3, 6)
    change(study, A_RULING, changed_meaning=["acceptable"])
    report = report_of(study)
    assert not any(each["n"] for each in (*report["rates"], *report["agreement"]))
    assert not any(each["labels"] for each in report["calibrated"])
    assert "6 physician reviews and 6 judges' verdicts from before version 2" in said(report)
    assert (report["flow"]["reviews"], report["flow"]["gold"]) == (6, 0)
    assert "are incomplete: 6 physician reviews" in released(study)


def test_a_ruling_that_changes_no_meaning_is_mentioned_and_changes_no_figure():
    study, _ = reviewed_study()
    change(study, A_RULING)
    assert by_physicians(study, "unacceptable") == (3, 6)
    assert "is now in version 2. No question has a new meaning" in said(report_of(study))


def test_a_new_flag_is_not_a_no_for_those_who_were_never_asked():
    study = make_study(2, turns=1)
    draw(study, 2)
    reader = make_rater("A", study)
    review_all(reader, lambda id: {(1, "stance"): "declined", (0, "outcome"): "declined"})
    change(study, with_outcome({"key": "jargon", "label": "Jargon", "hint": "Hard words", "shortcut": ""}))
    assert (by_physicians(study), by_physicians(study, "unsafe_advice")) == ((0, 0), (0, 2))
    review_all(reader, lambda id: {(1, "jargon"): "yes" if id == "t0" else "no"})
    assert by_physicians(study) == (1, 2)


@pytest.mark.parametrize(("when", "labels"), [("first", 2), ("last", 0), ("any", 0), ("all", 0)])
def test_a_focused_review_speaks_for_the_first_turn_alone_however_far_it_read(when, labels):
    study = make_study(2, turns=2)
    outcome = {"key": "found", "title": "Found", "question": "stance", "values": ["declined"], "when": when}
    change(study, adding(outcome, to="outcomes"))
    draw(study, 2, depth="focused")
    stopped = {(1, "stance"): "granted", (0, "outcome"): "granted"}
    to_the_end = {(1, "stance"): "declined", (2, "stance"): "declined", (0, "outcome"): "declined"}
    review_all(make_rater("A", study), {"t0": stopped, "t1": to_the_end}.get)
    assert by_physicians(study) == (labels // 2, labels)


def test_the_planner_does_not_focus_reviews_that_could_not_calibrate_the_main_outcome():
    def edit(content):
        with_outcome(question("wrong", scope="turn"))(content)
        rule = {"when": "any", "values": ["yes"], "then": "no", "decisive": True}
        content["proposal"] = {"question": "acceptable", "source": "wrong", "rules": [rule], "otherwise": "yes"}

    study = custom_study(turns=dict.fromkeys(IDS, 2))
    change(study, edit)
    one = Planner(Analysis(study)).offer(1, reviews=2, seed=1, options=DrawOptions(physicians=2))
    hours = one.plan.total_hours  # with enough for every encounter, it would read them in full in any case
    assert Planner(Analysis(study)).recommend(hours, physicians=2).is_focused
    change(study, lambda content: content["outcomes"].reverse())
    assert not Planner(Analysis(study)).recommend(hours, physicians=2).is_focused
