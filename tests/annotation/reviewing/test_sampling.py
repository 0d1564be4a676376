"""The sample as a study stores and serves it. The arithmetic of a draw is tested under stats/."""

from collections import Counter

import pytest

from annotation.reviewing.inclusions import inclusions_of
from annotation.reviewing.sampling import draw_sample, queue_splits
from encounters.errors import InputError
from tests.factories import add_outcomes, make_rater, make_study, review_next, transcript

pytestmark = pytest.mark.django_db


def records(count, model="a", prefix="", scenario="headache-ct"):
    return [transcript(f"{model}{prefix}{n}", 1, model, scenario) for n in range(count)]


def twins(count):
    return records(count, prefix="twin", scenario="headache-ct-indicated")


def draw(study, per_model, seed=1, reviews=2):
    return draw_sample(study=study, per_model=per_model, reviews=reviews, seed=seed, by=None)


def served(study):
    return list(study.queue.order_by("position").values_list("encounter__source_id", flat=True))


def chances(study):
    names = dict(study.encounters.values_list("pk", "source_id"))
    return {names[pk]: each.probability for pk, each in inclusions_of(study).items()}


def test_the_seed_fixes_the_sample_and_its_order_which_mixes_the_models():
    studies = [make_study(records(20) + records(20, "b") + records(40, "c"), slug) for slug in "xyz"]
    for study, seed in zip(studies, (1, 1, 2), strict=True):
        draw(study, 5, seed)
    first, same, other = map(served, studies)
    assert first == same
    assert set(first) != set(other)
    assert [sorted(id[0] for id in first[at : at + 3]) for at in range(0, 15, 3)] == [list("abc")] * 5
    assert Counter(chances(studies[0]).values()) == {0.25: 40, 0.125: 40}


def test_twins_are_drawn_on_top_and_failures_never():
    study = make_study(records(12) + twins(8) + records(3, prefix="failed"))
    study.encounters.filter(source_id__contains="failed").update(state="failed")
    draw(study, 3)
    assert Counter("twin" in id for id in served(study)) == {False: 3, True: 2}
    assert Counter(chances(study).values()) == {0.25: 20}
    draw(study, 100)
    assert len(served(study)) == 20


def test_a_draw_is_stratified_by_the_votes():
    study = make_study(records(20))
    add_outcomes(study, "judge", {f"a{n}": "granted" if n < 10 else "declined" for n in range(20)}, judge=True)
    for size in (4, 8, 12):
        draw(study, size)
        assert sum(int(id[1:]) < 10 for id in served(study)) == size / 2


def test_a_later_draw_tops_up_and_brings_late_encounters_in():
    study = make_study(records(20))
    draw(study, 5)
    first = set(served(study))
    assert (draw(study, 5, seed=9).new, draw(study, 2).new, study.samples.count()) == (0, 0, 1)
    assert draw(study, 10).new == 5
    assert first < set(served(study))
    make_study(records(10, prefix="late"))
    assert "alate0" not in chances(study)
    assert draw(study, 10).new == 5
    assert Counter(chances(study).values()) == {0.5: 30}


def test_the_hours_are_of_the_reviews_still_owed():
    study = make_study(records(6))
    study.encounters.update(words=3600)
    plan = draw(study, 4)
    assert (plan.reviews, plan.hours) == (8, pytest.approx(2))
    review_next(make_rater("ann", study))
    assert draw(study, 4, reviews=1).reviews == 7
    assert draw(study, 4, reviews=3).reviews == 11
    assert [event.new["added"] for event in study.events.filter(action="reviews.requested").order_by("pk")] == [8, 4]


def test_a_draw_that_cannot_be_made_changes_nothing():
    study = make_study(records(2))
    for size, seed, reviews in [(0, 1, 2), (2**31, 1, 2), (1, -1, 2), (1, 2**31, 2), (1, 1, 0), (1, 1, 21)]:
        with pytest.raises(InputError):
            draw(study, size, seed, reviews)
    with pytest.raises(InputError):
        queue_splits(study=study, count=-1, reviews=2, by=None)
    study.encounters.update(state="failed")
    with pytest.raises(InputError, match="no complete encounter"):
        draw(study, 1)
    assert not study.queue.exists()


def test_imported_labels_are_random_only_if_declared_and_twins_do_not_dilute_them():
    study = make_study(records(10) + twins(10) + records(4, "b"))
    labels = {"a0": "granted", "a1": "declined"}
    add_outcomes(study, "ann", labels)
    assert chances(study) == {}
    for rater in ("ann", "bob"):
        add_outcomes(study, rater, labels, random_sample=True)
    assert study.samples.count() == 1
    assert [chances(study)[id] for id in ("a9", "atwin0", "b0")] == [0.2, 0, 0]
    assert draw(study, 5).new == 3 + 5 + 4


def test_splits_are_served_after_the_sample_and_have_no_part_in_it():
    study = make_study(records(12))
    add_outcomes(study, "one", {f"a{n}": "granted" for n in range(12)}, judge=True)
    add_outcomes(study, "two", {f"a{n}": "granted" if n < 6 else "declined" for n in range(12)}, judge=True)
    draw(study, 2)
    sample, inclusions = served(study), inclusions_of(study)
    assert [queue_splits(study=study, count=3, reviews=2, by=None) for _ in range(3)] == [3, 2, 0]
    assert served(study)[:2] == sample
    assert all(int(id[1:]) >= 6 for id in served(study)[2:])
    assert inclusions_of(study) == inclusions
    draw(study, 12)
    assert not study.queue.filter(position__gte=1).exists()
