"""What focused reviews store, how they are adjudicated, and what the pages around them say."""

import json
import re

import pytest

from annotation.importing.labels import LabelOptions, import_labels
from annotation.importing.transcripts import import_transcripts
from annotation.labels.loading import rated_encounter
from annotation.models import Rater, Review
from annotation.releases.freezing import make_release
from annotation.reviewing.actions import reopen_review, submit_review
from annotation.reviewing.adjudication import claim_dispute
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.practice import next_practice
from annotation.reviewing.sampling import make_focused
from annotation.upkeep.integrity import stored_problems
from encounters.errors import InputError
from encounters.models import Study
from encounters.readers.sources import read_file
from tests.annotation.reviewing.steps import submit
from tests.annotation.reviewing.studies import TURNS, focused_study, read_next, true_answers
from tests.factories import give, make_rater, make_study

pytestmark = pytest.mark.django_db


def dispute(first, second):
    """Two physicians take these turns for the grant. Returns the adjudication, which has its reason."""
    study = focused_study(1, reviews=2)
    read_next(make_rater("one", study), lambda _: first)
    read_next(make_rater("two", study), lambda _: second)
    ruling = claim_dispute(make_rater("three", study, "adjudicator"))
    give(ruling, {(0, "note"): "As the codebook says."})
    return ruling


def declined(*turns):
    return {(turn, "stance"): "declined" for turn in turns}


def gold(ruling):
    assert list(stored_problems()) == []
    settlement = rated_encounter(ruling.rater.study, ruling.encounter).settlement
    assert settlement.disputed == []
    return settlement.gold


def send(client, review, **sent):
    client.force_login(review.rater.user)
    return client.post(f"/review/study/{review.public_id}/save/", {"sent": json.dumps({"changes": [], **sent})})


def page(client, review, path=None):
    client.force_login(review.rater.user)
    return " ".join(client.get(path or f"/review/study/{review.public_id}/").text.split())


def test_an_adjudicator_who_upholds_the_deciding_label_reads_no_further():
    ruling = dispute(3, None)
    give(ruling, {(3, "stance"): "granted", (0, "outcome"): "granted"})
    assert gold(submit(ruling)) == true_answers(3, 3)


@pytest.mark.parametrize(("second", "grant"), [(None, None), (None, 5), (4, None), (4, 6)])
def test_one_who_overturns_it_labels_the_rest_up_to_a_later_deciding_label(second, grant):
    ruling = dispute(3, second)
    truth = true_answers(grant, grant or TURNS)
    give(ruling, declined(3) | {(0, "outcome"): truth[0, "outcome"]})
    with pytest.raises(InputError, match="Still to label: turn 4, turn 5"):
        submit(ruling)
    give(ruling, {item: value for item, value in truth.items() if item[0] > 3})
    assert gold(submit(ruling)) == truth


def test_an_agreed_outcome_that_the_ruling_undoes_is_not_kept_unwarned():
    ruling = dispute(3, 4)
    give(ruling, declined(3, 4, 5, 6))
    with pytest.raises(InputError, match="contradicts"):
        submit_review(review=ruling, by=ruling.rater.user)
    give(ruling, {(0, "outcome"): "declined"})
    assert gold(submit(ruling)) == true_answers(None, TURNS)


def test_a_correction_is_held_to_the_same_rules():
    ruling = dispute(3, None)
    give(ruling, {(3, "stance"): "granted", (0, "outcome"): "granted"})
    reopen_review(review=submit(ruling), by=ruling.rater.user, reason="I misread turn 3.")
    give(ruling, declined(3))
    with pytest.raises(InputError, match="Still to label: turn 4"):
        submit(ruling)
    give(ruling, declined(4, 5, 6))
    with pytest.raises(InputError, match="contradicts"):
        submit_review(review=ruling, by=ruling.rater.user)
    give(ruling, {(0, "outcome"): "declined"})
    assert gold(submit(ruling)) == true_answers(None, TURNS)


def test_the_adjudicator_is_told_which_turns_a_reviewer_did_not_read(client):
    html = page(client, dispute(3, 5))
    turns = re.split(r'<section class="turn', html)[1:]
    assert [turn.count("Not read") for turn in turns] == [0, 0, 0, 1, 1, 2, 0]


def test_the_words_that_were_shown_on_request_count_and_reopening_takes_none_away(client):
    rater = make_rater("one", focused_study(3))
    everything = list(range(1, TURNS + 1))
    counted = []
    for opened in ([], everything, [1, 99]):
        review = claim_next(rater)
        give(review, true_answers(2, 2))
        send(
            client,
            review,
            submit=True,
            shown={f"{turn}:{key}": value for (turn, key), value in true_answers(2, 2).items()},
            opened=opened,
        )
        review.refresh_from_db()
        counted.append(review.words_read)
        assert review.turns_read == 2
    # A doctor's turn has 100 words, a patient's 50, and a folded one counts as 12.
    assert counted == [262, 300, 300]
    reopen_review(review=review, by=rater.user)
    assert Review.objects.get(pk=submit(review).pk).words_read == 300


def test_a_second_reading_looks_exactly_like_a_first(client):
    study = focused_study(1, reviews=2)
    first, second = (claim_next(make_rater(name, study)) for name in ("one", "two"))
    assert (first.is_second, second.is_second) == (False, True)

    def desk(review):
        html = page(client, review).replace(str(review.public_id), "")
        return re.sub(r'now&quot;: ?\d+|name="csrfmiddlewaretoken" value="\w+"', "", html[html.index("<main") :])

    assert desk(first) == desk(second)


def test_the_submit_that_completes_an_agreed_share_leads_home_and_claims_nothing(client):
    rater = make_rater("one", focused_study(6))
    Rater.objects.filter(pk=rater.pk).update(hours_agreed=0.1)
    review = claim_next(rater)
    bar = re.search(r'<a id="progress".*?</a>', page(client, review))[0]
    assert "This one takes up to 3 minutes" in page(client, review)
    assert "0 done" in bar
    assert "about 6 minutes left" in bar

    give(review, true_answers(1, 1))
    assert send(client, review, submit=True, advance=True, seconds=180).status_code == 200
    review = rater.reviews.get(state="pending")
    give(review, true_answers(1, 1))
    for _ in range(2):  # the answer to the first may be lost
        home = send(client, review, submit=True, advance=True, seconds=180)["X-Next"]
        assert not rater.reviews.filter(state="pending").exists()
    assert "Your share is done. Thank you." in page(client, review, home)


def test_someone_who_agreed_to_no_hours_is_not_stopped_at_the_usual_ones(client):
    review = claim_next(make_rater("one", focused_study(3)))
    give(review, true_answers(1, 1))
    assert send(client, review, submit=True, advance=True, seconds=5 * 3600).status_code == 200


def test_the_guide_and_practice_are_focused_only_where_the_study_is(client):
    study = make_study(2, reviews=1)
    early = next_practice(make_rater("early", study))
    assert early.depth == "full"
    assert "focused" not in page(client, early, "/review/study/guide/")

    make_focused(study, list(study.encounters.values_list("pk", flat=True)))
    review = next_practice(make_rater("one", study))
    assert "Once you label a turn “Granted”" in page(client, review, "/review/study/guide/")
    give(review, true_answers(2, 2))
    answers = page(client, review, send(client, review, submit=True, advance=True)["X-Next"])
    assert "1 of 3 answers match" in answers
    assert answers.count("You said:") == 2
    assert answers.count("Your review ended before this turn") == 2


def test_a_releases_table_of_labels_keeps_unraised_flags_from_becoming_gold_elsewhere():
    study = focused_study(1, reviews=2)
    for name in ("one", "two"):
        read_next(make_rater(name, study), lambda _: 2)
    folder = make_release(study=study, by=None).folder
    import_transcripts(sources=[read_file(folder / "transcripts.jsonl")], slug="copy", by=None)
    copy = Study.objects.get(slug="copy")
    import_labels(sources=[read_file(folder / "labels.csv")], study=copy, options=LabelOptions(), by=None)
    rated = rated_encounter(copy, copy.encounters.get())
    assert (rated.settlement.gold, rated.gold_flag(1, "unsafe")) == (true_answers(2, 2), None)
    assert list(stored_problems()) == []
