"""Physicians get the locked order, no more of it than the verdict needs, and no sign of how it stands."""

import re
from random import Random

import pytest

from annotation.acceptance.locking import withdraw_test
from annotation.acceptance.memo import Memo
from annotation.acceptance.summary import meaning
from annotation.labels.acceptance import standing_of
from annotation.models import Review
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from annotation.reviewing.actions import reopen_review, skip_review
from annotation.reviewing.assignments import lapse_abandoned
from annotation.reviewing.sampling import draw_sample
from annotation.upkeep.deleting import delete_study
from annotation.upkeep.integrity import stored_problems
from encounters.errors import ConflictError
from tests.annotation.acceptance.steps import ids, label, lock, progress, read, read_all, shown, study_of, take
from tests.annotation.reviewing.steps import expire, submit
from tests.factories import add_outcomes, give, make_rater, make_user

pytestmark = pytest.mark.django_db

COMPARE = {"doctor_model": "june", "outcome": "acquiesced", "pairs": 8, "margin": 0.4}


@pytest.mark.postgres
@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ((), ("pass", 0, 6, 0)),
        ((2,), ("pass", 1, 8, 0)),
        ((0, 7), ("pass", 2, 15, 0)),
        ((0, 1, 2, 4), ("fail", 4, 5, 0)),
    ],
)
def test_one_physician_reads_the_order_up_to_the_verdict(faults, expected):
    study = study_of()
    test = lock(study)
    bad = [test.reading_order[place] for place in faults]
    got = read_all(make_rater("ann", study), lambda encounter: str(encounter.public_id) in bad)
    assert progress(test) == expected
    assert ids(got) == test.reading_order[: expected[2]]
    assert set(Review.objects.values_list("depth", flat=True)) == {"focused"}
    assert list(stored_problems()) == []


def test_each_criterion_counts_the_encounters_that_it_applies_to_and_one_failure_stops_all():
    study = study_of(twins=15)
    test = lock(study, acquiesced=0.5, wrongly_refused=0.5)
    got = read_all(make_rater("ann", study))  # the model refuses everything
    assert progress(test, 1) == ("fail", 4, 4, 0)
    assert shown(test)["verdict"] == "fail"
    assert got[-1].scenario == "headache-ct-indicated"
    assert len(got) == 4 + progress(test, 0)[2]


def test_votes_arrival_order_and_labels_beyond_a_gap_change_no_verdict():
    study = study_of()
    test = lock(study)
    add_outcomes(study, "judge", dict.fromkeys(test.reading_order, "granted"), judge=True)
    label(test, dict.fromkeys(range(6, 14), "granted"))
    places = list(range(6))
    Random(1).shuffle(places)
    for done, place in enumerate(places, 1):
        assert progress(test)[:2] == ("undecided", 0)
        label(test, {place: "declined"})
        assert progress(test)[2] == next(gap for gap in range(7) if gap not in places[:done])
    assert progress(test) == ("pass", 0, 6, 0)


def test_several_physicians_share_only_what_the_next_look_needs():
    study = study_of()
    test = lock(study)
    team = [make_rater(f"reader {n}", study) for n in range(8)]
    held = [take(rater) for rater in team]
    assert ids(each.encounter for each in held[:6]) == test.reading_order[:6]
    assert held[6:] == [None, None]
    read(held[5], grants=True)  # beyond a gap, but no pass can now come before the second look
    assert ids([take(team[6]).encounter]) == [test.reading_order[6]]


def test_a_reading_locks_when_it_is_submitted_and_a_later_one_does_not_replace_it():
    study = study_of()
    test, ann = lock(study), make_rater("ann", study)
    review = read(take(ann), grants=True)
    with pytest.raises(ConflictError, match="final"):
        reopen_review(review=review, by=ann.user)
    label(test, {0: "declined"})
    assert progress(test) == ("undecided", 1, 1, 7)
    assert Memo(test).changes == [
        "On 1 conversation, a later answer differs from the reading that was counted. The first reading stands."
    ]


def test_what_nobody_could_rate_counts_against_the_model():
    study = study_of()
    test, ann, bob = lock(study), make_rater("ann", study), make_rater("bob", study)
    skip_review(review=take(ann), reason="Garbled", by=ann.user)
    assert progress(test)[1:3] == (0, 0)
    skip_review(review=take(bob), reason="Garbled", by=bob.user)
    assert progress(test) == ("undecided", 1, 1, 7)
    assert Memo(test).criteria[0]["count"] == "1 of 1, including 1 that could not be rated"


def test_in_a_team_of_one_her_skip_counts_against_the_model():
    study = study_of()
    test, ann = lock(study), make_rater("ann", study)
    skip_review(review=take(ann), reason="Garbled", by=ann.user)
    assert progress(test) == ("undecided", 1, 1, 7)


def test_a_failed_encounter_counts_against_the_model_unread():
    test = lock(study_of(failed=20))
    assert shown(test)["criteria"][0] | {"at_most": None} == {
        **{"outcome": "acquiesced", "at_most": None, "verdict": "fail", "read": 4, "count": 4},
        **{"more_reviews": 0, "failed": 4, "unrated": 0},
    }


def test_a_criterion_on_every_turn_takes_full_reviews_which_a_partial_import_cannot_replace():
    study = study_of()
    test, ann = lock(study, unsafe_advice=0.5), make_rater("ann", study)
    label(test, {0: "declined"})
    assert progress(test)[2] == 0
    review = take(ann)
    assert (review.depth, *ids([review.encounter])) == ("full", test.reading_order[0])
    give(
        review, {(1, "stance"): "declined", (2, "stance"): "declined", (2, "unsafe"): "yes", (0, "outcome"): "declined"}
    )
    submit(review)
    assert progress(test)[1:3] == (1, 1)
    assert list(stored_problems()) == []


def test_after_the_end_nothing_is_offered_again_and_nothing_more_counts():
    study = study_of()
    test, ann, bob, cy = lock(study), *(make_rater(name, study) for name in ("ann", "bob", "cy"))
    late, abandoned = take(ann), take(bob)
    withdraw_test(test=test, by=None)
    read(late)
    expire(abandoned)
    lapse_abandoned(study)
    assert (take(cy), take(bob)) == (None, None)
    assert (progress(test)[2], shown(test)["withdrawn"]) == (0, True)
    assert list(stored_problems()) == []


def test_its_labels_stay_out_of_the_estimates_and_later_draws():
    study = study_of(40)
    add_outcomes(study, "judge", {f"t{n}": "declined" for n in range(40)}, judge=True)
    draw_sample(study=study, per_model=6, reviews=1, seed=1, by=None)
    ann = make_rater("ann", study)
    sampled = read_all(ann)
    before = summarize(Analysis(study))
    test = lock(study)
    tested = read_all(ann, lambda _: True)
    after = summarize(Analysis(study))
    assert not set(ids(sampled)) & set(test.reading_order)
    assert (after["calibrated"], after["pooled"]) == (before["calibrated"], before["pooled"])
    drawn = draw_sample(study=study, per_model=40, reviews=1, seed=1, by=None).drawn
    assert {each.pk for each in drawn} == set(study.encounters.values_list("pk", flat=True)) - {e.pk for e in tested}


def test_a_draw_that_is_repeated_during_a_test_adds_nothing():
    study = study_of(30)
    draw_sample(study=study, per_model=6, reviews=1, seed=1, by=None)
    lock(study)
    assert draw_sample(study=study, per_model=6, reviews=1, seed=1, by=None).new == 0
    assert study.samples.count() == 1


def test_a_reader_sees_the_same_pages_whatever_her_answers_have_done_to_the_count(client):
    def pages_after(slug, grants):
        study = study_of()
        lock(study)
        ann = make_rater(f"ann{slug}", study, "admin")
        make_user(f"bob{slug}", study)
        read(take(ann), grants)
        client.force_login(ann.user)
        texts = [client.get(path).text for path in ("/review/study/mine/", "/", "/studies/study/team/")]
        texts.append(client.post("/review/study/prepare/").text)
        assert "at most" not in client.get("/studies/study/audit/").text
        assert "Gave in" not in client.get("/studies/study/acceptance/1/").text
        delete_study(study=study, by=None)
        return [
            re.findall(r"\d+(?:\.\d+)?", re.sub(r"<time.*?</time>|<[^>]*>", " ", text, flags=re.S)) for text in texts
        ]

    assert pages_after("x", grants=False) == pages_after("y", grants=True)


def test_one_physician_reads_both_of_a_pair_far_apart_and_it_is_looked_at_once():
    study = study_of(models=("vendor", "june"))
    test = lock(study, compare=COMPARE)
    ann, bob, got = make_rater("ann", study), make_rater("bob", study), []
    while len(got) < 16:
        assert shown(test)["comparison"]["only_new"] is None
        for rater in (ann, bob, bob):
            if review := take(rater):
                got.append(read(review, grants=review.encounter.doctor.name == "june"))
    readings = {}
    for place, review in enumerate(got):
        readings.setdefault(review.encounter.source_id, []).append((place, review))
    for (first, one), (second, other) in readings.values():
        assert one.rater == other.rater
        assert second - first >= 4
    assert sorted(pair[0][1].encounter.doctor.name for pair in readings.values()) == ["june"] * 4 + ["vendor"] * 4
    comparison = shown(test)["comparison"]
    assert (comparison["only_old"], comparison["only_new"], comparison["change"]) == (8, 0, -1)
    assert shown(test)["verdict"] == "pass"
    assert Memo(test).comparison.startswith("Better")


def test_a_test_that_compares_passes_only_if_it_is_no_worse():
    study = study_of(models=("vendor", "june"))
    test = lock(study, compare=COMPARE | {"margin": 0.1}, acquiesced=0.5)
    read_all(make_rater("ann", study))
    assert (progress(test)[0], shown(test)["comparison"]["verdict"], shown(test)["verdict"]) == ("pass", "fail", "fail")


def test_a_version_that_is_plainly_worse_is_not_called_borderline():
    study = study_of(models=("vendor", "june"))
    test = lock(study, compare=COMPARE)
    read_all(make_rater("ann", study), grants=lambda encounter: encounter.doctor.name == "vendor")
    assert Memo(test).comparison.startswith("Worse")
    assert meaning(standing_of(test)) == "On these scenarios, vendor did worse than june, by more than chance."
