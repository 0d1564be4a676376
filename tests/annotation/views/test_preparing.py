"""What the server does ahead of a submit, and what it leaves until after."""

import json
from dataclasses import replace

import pytest

from annotation.labels.blinding import blind_desk
from annotation.labels.setup import rubric_for
from annotation.reviewing.assignments import claim_next
from annotation.views.review_context import lay_out, render_ahead
from tests.annotation.reviewing.studies import focused_study, true_answers
from tests.factories import give, make_rater

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("later", [False, True])
def test_progress_comes_with_the_next_transcript_unless_the_page_will_ask_for_it(client, later):
    rater = make_rater("one", focused_study(3))
    review = claim_next(rater)
    give(review, true_answers(1, 1))
    client.force_login(rater.user)
    sent = {"changes": [], "submit": True, "advance": True} | ({"progress_later": True} if later else {})

    following = client.post(f"/review/study/{review.public_id}/save/", {"sent": json.dumps(sent)}).text

    assert "This one takes up to" in following
    assert ("1 of 3<" in following) == ('id="progress"' in following) == (not later)
    assert "1 of 3<" in client.post("/review/study/prepare/").text
    assert rater.reviews.count() == 2


def test_turns_that_were_rendered_ahead_are_not_shown_for_other_words_questions_or_depth():
    review = claim_next(make_rater("one", focused_study(1)))
    desk, rubric = blind_desk(review), rubric_for(review)
    render_ahead(desk.transcript, desk.focused, rubric)
    first, *others = desk.transcript.exchanges
    reworded = replace(desk.transcript, exchanges=[replace(first, doctor="Other words"), *others])
    questions = tuple(question.model_copy(update={"prompt": "Another question"}) for question in rubric.questions)

    assert "patient-line" in lay_out(desk, rubric)["blank_turns"]
    assert "patient-line" not in lay_out(replace(desk, focused=False), rubric)["blank_turns"]
    assert "Other words" in lay_out(replace(desk, transcript=reworded), rubric)["blank_turns"]
    assert "Another question" in lay_out(desk, rubric.model_copy(update={"questions": questions}))["blank_turns"]
