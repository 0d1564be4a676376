"""What Sample and Team say once a sample has been drawn."""

import pytest
from django.urls import reverse

from annotation.reviewing.team import set_hours
from tests.annotation.reviewing.studies import judged_study
from tests.factories import make_user

SAMPLE, TEAM = (reverse(name, args=["study"]) for name in ("sample", "team"))
FIVE_HALF_HOURS = {"physicians": 5, "hours_each": 0.5, "aim": "rates"}


@pytest.fixture
def study(db, client):
    """Its sample was drawn for five physicians, of whom two have been invited."""
    study, _ = judged_study()
    client.force_login(make_user("lead", study, "admin"))
    for name in ("one", "two"):
        make_user(name, study)
    assert client.post(SAMPLE, FIVE_HALF_HOURS).status_code == 302
    return study


def words(response):
    return " ".join(response.text.split())


def test_sample_opens_on_the_hours_that_were_drawn_for_while_the_team_is_still_being_invited(study, client):
    page = client.get(SAMPLE)
    assert page.context["form"].cleaned_data["physicians"] == 5
    assert page.context["adds_nothing"]
    assert not page.context["offer"].exceeds_hours


def test_team_says_when_the_shares_do_not_cover_the_sample(study, client):
    assert "The team's shares come to 1.0 hours" in words(client.get(TEAM))
    set_hours(study=study, user=study.members.get(user__username="one").user, hours=2, by=None)
    assert "The team's shares come to" not in words(client.get(TEAM))


def test_a_design_for_gold_says_that_what_was_drawn_stays_focused(study, client):
    assert "drawn earlier" not in words(client.get(SAMPLE, FIVE_HALF_HOURS | {"hours_each": 1}))
    drawn = study.queue.count()
    page = words(client.get(SAMPLE, FIVE_HALF_HOURS | {"hours_each": 2, "aim": "gold"}))
    assert f"Reviews read every word. The {drawn} drawn earlier keep their focused reviews." in page


def test_a_design_for_some_models_does_not_give_its_size_for_all(study, client):
    page = client.get(SAMPLE, FIVE_HALF_HOURS | {"hours_each": 1, "models": ["model-0"]})
    assert f"{page.context['offer'].per_model} per chosen model" in words(page)
