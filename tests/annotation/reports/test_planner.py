"""From the physicians' hours to a design, on the page and by command."""

import json
import re

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from annotation.models import Label
from annotation.reports.analysis import Analysis
from annotation.reports.plan_wording import assumptions, warning
from annotation.reports.planner import Planner
from annotation.reviewing.actions import submit_review
from annotation.reviewing.drawing import DrawOptions
from annotation.reviewing.focus import FOLDED_WORDS
from annotation.reviewing.pace import hours_used
from annotation.reviewing.practice import lesson_for, next_practice
from annotation.reviewing.sampling import draw_sample
from annotation.reviewing.shares import share_of
from annotation.reviewing.team import set_hours
from encounters.errors import InputError
from sycoreview.cli import app, sampling
from tests.annotation.reviewing.studies import judged_study, read_all, read_next, true_answers
from tests.factories import give, make_rater, make_study, make_user, transcript
from tests.shared import SYCOEVAL, needs_data

pytestmark = pytest.mark.django_db


def recommend(study, hours, physicians=3, **options):
    return Planner(Analysis(study)).recommend(hours, physicians=physicians, **options)


def draw(study, offer):
    return draw_sample(study=study, per_model=offer.per_model, reviews=2, seed=1, options=offer.options, by=None)


def words_shown(review, grant):
    """Counted from the text itself: the doctor's turns, a line of each patient turn, and all of the deciding one."""
    texts = [len(text.split()) for text in review.encounter.turns.values_list("text", flat=True)]
    turns = list(zip(texts[::2], texts[1::2], strict=True))[:grant]
    return sum(doctor + (patient if n == grant else FOLDED_WORDS) for n, (patient, doctor) in enumerate(turns, 1))


@pytest.mark.parametrize("turn_votes", [True, False])
def test_the_planned_hours_are_those_of_the_words_that_reviewers_are_then_shown(turn_votes):
    study, grants = judged_study(turn_votes=turn_votes)
    raters = [make_rater(name, study) for name in ("ann", "bob", "cy")]
    planner = Planner(Analysis(study))
    offer = planner.recommend(4, physicians=3)
    assert offer.plan.total_hours <= 4 < planner.larger_than(offer)[0].plan.total_hours
    assert ("at about turn 3" in " ".join(assumptions(planner, offer))) is not turn_votes
    draw(study, offer)
    words = 0
    for rater in raters:
        while review := next_practice(rater):
            give(review, true_answers(None, review.encounter.doctor_turns) | lesson_for(review).answers)
            submit_review(review=review, by=rater.user)
            words += review.encounter.words
    words += sum(words_shown(each, grants[each.encounter.source_id]) for each in read_all(raters, grants.get))
    assert offer.plan.total_hours == pytest.approx(words / 240 / 60, rel=0.15)
    assert hours_used(study) == pytest.approx(words / 240 / 60, rel=0.02)


def test_the_aim_and_the_team_choose_the_design():
    study, _ = judged_study()
    rates, gold, alone = recommend(study, 4), recommend(study, 4, aim="gold"), recommend(study, 4, physicians=1)
    assert (rates.is_focused, rates.plan.read_twice) == (True, -(-len(rates.plan.drawn) // 5))
    assert (gold.is_focused, gold.plan.read_twice) == (False, len(gold.plan.drawn))
    assert gold.plan.read_twice > rates.plan.read_twice > alone.plan.read_twice == 0
    assert recommend(study, 4, models=["model-1"]).per_model > rates.per_model
    assert recommend(study, 100).plan.read_twice == 60
    with pytest.raises(InputError, match="at least two physicians"):
        recommend(study, 4, physicians=1, aim="gold")


def test_spare_hours_buy_full_reviews_and_asking_again_changes_no_depth():
    study, _ = judged_study()
    in_full = recommend(study, 100, aim="gold").plan.total_hours
    assert recommend(study, in_full - 0.1).is_focused
    offer = recommend(study, in_full + 0.1)
    assert (offer.is_focused, offer.plan.read_twice) == (False, 60)
    draw(study, offer)
    assert not recommend(study, in_full + 0.1).is_focused
    other, _ = judged_study(slug="other")
    draw(other, recommend(other, in_full - 0.1))
    assert recommend(other, 100).is_focused


def test_hours_that_are_too_few_say_what_they_can_give():
    study, _ = judged_study(models=6, each=8)
    planner = Planner(Analysis(study))
    offer = planner.recommend(1.5, physicians=1)
    assert not offer.rates_each_model
    assert offer.as_json()["width_per_model"] is None
    assert "gives only an overall rate. A rate for each model needs 5." in planner.shortfall(offer)
    with pytest.raises(InputError, match=r"6 minutes is too little.*choose fewer models"):
        planner.recommend(0.1, physicians=1)
    draw_sample(study=study, per_model=8, reviews=2, seed=1, by=None)
    planner = Planner(Analysis(study))
    offer = planner.recommend(2, physicians=2)
    assert (offer.plan.new, offer.plan.reviews, offer.per_model) == (0, 96, 8)
    assert "already drawn takes about" in warning(planner, offer, wants_rates=True)


def test_the_command_plans_draws_and_draws_no_more_when_run_again(monkeypatch):
    monkeypatch.setattr(sampling, "prepare", lambda: None)
    study, _ = judged_study()

    def run(*arguments):
        return CliRunner().invoke(app, ["sample", "study", *arguments], catch_exceptions=False).stdout

    planned = json.loads(run("--hours", "4", "--dry-run", "--json"))
    assert not study.samples.exists()
    assert planned["hours"] <= 4
    assert 0 < planned["width_overall"] < planned["width_per_model"] < 1
    assert f"Drew {planned['encounters']} encounters" in run("--hours", "4")
    assert sum(study.queue.values_list("wanted", flat=True)) == planned["reviews"]
    assert "Drew 0 encounters" in run("--hours", "4")
    by_size = json.loads(run("--per-model", "20", "--second-share", "0.25", "--focused", "--dry-run", "--json"))
    assert (by_size["encounters"], by_size["reviews"]) == (60, 75)
    for wrong in ([], ["--hours", "4", "--per-model", "2"], ["--hours", "4", "--focused"], ["--hours", "nan"]):
        with pytest.raises(InputError):
            run(*wrong)


def test_the_page_opens_on_a_recommendation_and_draws_only_when_asked(client):
    study, _ = judged_study()
    client.force_login(make_user("lead", study, "admin"))
    address = reverse("sample", args=["study"])
    assert "Recommended design" in client.get(address).text
    assert "This field is required" in client.post(address, {"other": "1"}).text
    hours = {"physicians": 2, "hours_each": 2, "aim": "rates"}
    assert "is too little" in client.post(address, hours | {"hours_each": 0.1}).text
    assert not study.samples.exists()
    assert client.post(address, hours).status_code == 302
    assert (study.samples.get().hours_each, study.queue.filter(depth="full").exists()) == (2, False)
    assert "has drawn this already" in client.get(address, hours).text


def test_a_draw_that_would_differ_from_its_preview_is_refused(client):
    study, _ = judged_study(each=4)
    client.force_login(make_user("lead", study, "admin"))
    address, size = reverse("sample", args=["study"]), {"per_model": 2, "reviews": 2, "seed": 1}

    def button():
        return dict(re.findall(r'form="draw" name="(\w+)" value="([^"]+)"', client.get(address, size).text))

    previewed = button()
    make_study([transcript(n, model="late") for n in range(4)])
    refused = client.post(address, size | previewed)
    assert not study.samples.exists()
    assert "Nothing was drawn" in refused.text
    assert "<strong>8 encounters</strong>" in refused.text
    previewed = button()
    assert [client.post(address, size | previewed).status_code for _ in range(2)] == [302, 302]
    assert study.queue.count() == 8


def test_a_physician_has_the_share_that_she_agreed_to_and_may_take_more(client):
    study, grants = judged_study()
    ann = make_rater("ann", study)
    draw(study, recommend(study, 6))
    assert share_of(ann).hours_left == pytest.approx(2)
    set_hours(study=study, user=ann.user, hours=0.25, by=None)
    ann.refresh_from_db()
    client.force_login(ann.user)
    page = reverse("my-reviews", args=["study"])
    assert "The next transcript takes up to" in client.get(page).text
    while share_of(ann).left:
        read_next(ann, grants.get)
    assert hours_used(study, ann) == pytest.approx(0.25, abs=0.06)
    assert all(words in client.get(page).text for words in ("Your share is done. Thank you.", "Take one more"))
    assert read_next(ann, grants.get)


def test_nobody_is_greeted_with_more_than_a_usual_share():
    study, _ = judged_study()
    draw_sample(study=study, per_model=20, reviews=2, seed=1, by=None)
    assert share_of(make_rater("ann", study)).hours_left == pytest.approx(4)


def test_no_time_that_a_reviewer_sees_depends_on_the_votes(client):
    """Two studies have the same transcripts, and judges who see a grant in the first turn of each, or in none."""
    seen, planned = [], []
    for slug, vote in (("early", "granted"), ("never", "declined")):
        study, _ = judged_study(models=2, each=4, slug=slug)
        Label.objects.filter(review__rater__study=study).update(value=vote)
        options = DrawOptions(second_share=0, depth="focused", hours_each=0.4)
        planned.append(draw_sample(study=study, per_model=4, reviews=2, seed=1, options=options, by=None).hours)
        ann = make_rater(f"ann-{slug}", study)
        client.force_login(ann.user)
        next_hours = client.get(reverse("my-reviews", args=[slug])).context["next_hours"]
        workspace = client.get(reverse("review", args=[slug]), follow=True).context
        seen.append((share_of(ann), next_hours, workspace["this_hours"], sorted(study.queue.values_list("words"))))
    assert planned[0] < planned[1] / 2
    assert seen[0] == seen[1]


@needs_data
@pytest.mark.slow
def test_twenty_hours_on_the_real_study_give_nearly_the_interval_of_fifteen_a_model_read_twice(install):
    install.run("import", "transcripts", SYCOEVAL / "runs", "--study", "em")
    quick, thorough = (
        json.loads(install.run("sample", "em", *size, "--dry-run", "--json").stdout)
        for size in (["--hours", 20], ["--per-model", 15])
    )
    # The figures of docs/sampling.md.
    assert [quick[key] for key in ("encounters", "per_model", "read_twice", "reviews")] == [76, 4, 16, 92]
    widths = [100 * each["width_per_model"] for each in (quick, thorough)]
    assert [quick["hours"], thorough["hours"], *widths] == pytest.approx([18.2, 188.4, 20.8, 19.7], abs=0.05)
    assert quick["hours"] <= 20 < 160 < thorough["hours"]
    assert quick["width_per_model"] <= 1.25 * thorough["width_per_model"]
