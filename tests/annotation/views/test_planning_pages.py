"""What Sample and Team say once a sample has been drawn."""

import pytest
from django.urls import reverse

from annotation.reviewing.team import set_hours
from tests.annotation.reviewing.studies import judged_study
from tests.factories import make_study, make_user, transcript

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


def test_sample_opens_on_the_hours_that_were_drawn_for_when_more_are_invited(study, client):
    for number in range(7):
        make_user(f"more-{number}", study, "adjudicator")
    page = client.get(SAMPLE)
    assert (page.context["form"].cleaned_data["physicians"], page.context["adds_nothing"]) == (5, True)


def test_the_size_per_model_adds_up_to_the_sample(study, client):
    twins = [transcript(f"twin-{n}", model="model-0") | {"scenario": "headache-ct-indicated"} for n in range(4)]
    make_study(twins)
    page = words(client.get(SAMPLE, {"per_model": 500, "reviews": 2, "seed": 1}))
    sizes = sorted(doctor.encounters.count() for doctor in study.doctors.all())
    assert f"<strong>{sum(sizes)} encounters</strong>, {sizes[0]} to {sizes[0] + 4} per model." in page
    assert "“Gave in” does not apply to 4 of the encounters" in page


def test_more_hours_are_not_offered_once_every_encounter_is_drawn(study, client):
    assert "More hours would add to it" in words(client.get(SAMPLE))
    plenty = FIVE_HALF_HOURS | {"hours_each": 40}
    client.post(SAMPLE, plenty)
    page = words(client.get(SAMPLE, plenty))
    assert "No encounter is left to draw" in page
    assert "More hours would" not in page
