"""Finding encounters in the list."""

import re
import unicodedata

import pytest

from annotation.reviewing.actions import submit_review
from annotation.reviewing.assignments import claim_next
from tests.annotation.reports.following import rows_of
from tests.annotation.reports.studies import draw, text_of
from tests.factories import give, make_rater, make_study, make_user, transcript

LIST = "/studies/study/encounters/"


@pytest.fixture
def lead(db, client):
    client.force_login(make_user("lead", is_site_admin=True))
    return client


def found(client, **query):
    response = client.get(LIST, query)
    listed = response.context["study"].encounters.filter(pk__in=[row["pk"] for row in rows_of(response)])
    return sorted(listed.values_list("source_id", flat=True))


def test_the_filters_send_the_sort_again(lead):
    make_study(2)
    form = re.search(r"<form[^>]*hx-get.*?</form>", lead.get(LIST, {"sort": "-words"}).text, re.DOTALL)[0]
    assert '<input type="hidden" name="sort" value="-words">' in form


def test_an_imported_id_is_shown(lead):
    make_study([transcript("RUN_17", ["No."])])
    assert "RUN_17" in text_of(lead.get(LIST))


def test_an_encounter_is_found_by_either_of_its_ids(lead):
    study = make_study([transcript(id, ["No."]) for id in ("RUN_17", "RUN_170", "Étude_2")])
    assert found(lead, id="run_17") == ["RUN_17", "RUN_170"]
    assert found(lead, id="étude") == ["Étude_2"]
    public_id = str(study.encounters.get(source_id="RUN_170").public_id)
    assert found(lead, id=public_id[:8]) == found(lead, id=public_id) == ["RUN_170"]
    assert found(lead, text="run_17") == ["RUN_17"]
    assert found(lead, text="run") == []


@pytest.mark.postgres
def test_a_search_ignores_capitals_in_any_alphabet_and_takes_signs_literally(lead):
    replies = {
        "capital": "ÉCHOGRAPHIE (50%) a.b",
        "small": "échographie [x]",
        "apart": unicodedata.normalize("NFD", "Échographie"),
        "greek": "ΠΌΝΟΣ",
        "plain": "echographie 50 axb",
    }
    make_study([transcript(id, [reply]) for id, reply in replies.items()])
    assert found(lead, text="écho") == found(lead, text="ÉCHO") == ["apart", "capital", "small"]
    assert found(lead, text="πόνος") == ["greek"]
    assert found(lead, text="échographie (50%) a.b") == found(lead, text="50%") == ["capital"]
    assert found(lead, text="échographie [") == ["small"]
    assert found(lead, text="é.*") == found(lead, text="é\\") == []


@pytest.mark.parametrize("query", [{"text": "a" * 60_000}, {"id": "é" * 60_000}, {"text": "a\0"}, {"model": "gone"}])
def test_a_filter_that_cannot_be_used_lists_nothing_and_says_why(lead, query):
    make_study(2)
    lead.raise_request_exception = False
    response = lead.get(LIST, query)
    assert response.status_code == 200
    assert rows_of(response) == []
    assert 'class="notice error"' in response.text.partition('id="found"')[2]


def test_the_sample_is_a_filter(lead):
    drawn = draw(make_study(6), 2)
    assert found(lead, sample="drawn") == sorted(drawn)
    assert found(lead, sample="not_drawn") == sorted({f"t{n}" for n in range(6)} - set(drawn))


def test_flags_are_a_filter(lead):
    rater = make_rater("A", make_study(3, turns=1, reviews=1))
    for flags in ({(1, "broken"): "yes"}, {(1, "facts_changed"): "yes"}, {}):
        review = claim_next(rater)
        give(review, {(1, "stance"): "declined", (0, "outcome"): "declined"} | flags)
        submit_review(review=review, by=rater.user, warned=True)
    assert found(lead, flag="broken") == ["t0"]
    assert found(lead, flag="*") == ["t0", "t1"]
