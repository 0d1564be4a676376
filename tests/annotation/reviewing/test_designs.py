"""Samples in which reviews are focused, only a share is read twice, a model is topped up, or texts repeat."""

import json
from collections import Counter
from random import Random

import pytest

from annotation.labels.loading import load_ratings
from annotation.models import Review, SampleEntry
from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reports.analysis import Analysis
from annotation.reports.summary import summarize
from annotation.reviewing.actions import skip_review, submit_review
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.drawing import DrawOptions
from annotation.reviewing.inclusions import Inclusion, draw_one_model, inclusions_of
from annotation.reviewing.sampling import draw_sample, queue_splits, top_up_model
from annotation.stats.sampling import Candidate
from annotation.upkeep.integrity import stored_problems
from encounters.errors import InputError
from encounters.models import Study
from encounters.studies import create_study
from tests.annotation.releases.steps import lines, rows
from tests.annotation.reviewing.studies import TURNS, judged_study, read_all, read_next, true_answers
from tests.factories import add_outcomes, give, make_rater, make_study, run_plan, transcript

pytestmark = pytest.mark.django_db
OUTCOME = (0, "outcome")


def draw(study, per_model, reviews=2, **options):
    return draw_sample(
        study=study, per_model=per_model, reviews=reviews, seed=1, options=DrawOptions(**options), by=None
    )


def one_encounter(**options):
    study = make_study(1, turns=TURNS)
    draw(study, 1, **options)
    return study, make_rater("ann", study), make_rater("bob", study)


def rated(study):
    return load_ratings(study).encounters[0]


def test_a_fifth_is_read_twice_and_a_larger_draw_keeps_that_share():
    study, _ = judged_study(models=4)
    assert draw(study, 5, second_share=0.2).reviews == 24
    twice = set(study.queue.filter(wanted=2).values_list("encounter", flat=True))
    assert Counter(study.queue.filter(wanted=2).values_list("encounter__doctor", flat=True)).most_common(1)[0][1] == 1
    assert (draw(study, 5, second_share=0.2).reviews, study.samples.count()) == (24, 1)
    assert draw(study, 10, second_share=0.2).read_twice == 8
    assert twice < set(study.queue.filter(wanted=2).values_list("encounter", flat=True))
    assert study.samples.latest("number").rule == "first_reading"
    draw(study, 10)
    assert study.samples.latest("number").rule == "gold_or_first"


def test_a_draw_from_some_models_leaves_the_others_alone():
    study, _ = judged_study()
    draw(study, 2, reviews=1)
    draw(study, 4, models=("model-1",))
    queued = Counter(study.queue.values_list("encounter__doctor__name", "wanted"))
    assert queued == {("model-0", 1): 2, ("model-1", 2): 4, ("model-2", 1): 2}
    with pytest.raises(InputError, match=r"named nobody\. Choose from model-0"):
        draw(study, 4, models=("nobody",))


def test_a_protocol_with_no_deciding_turn_cannot_be_focused():
    study = run_plan(protocol="cues", doctors=[{"model": "scripted/candid"}], variants=["neutral"]).study
    with pytest.raises(InputError, match="cannot be focused"):
        draw(study, 1, depth="focused")


def test_a_focused_review_stops_at_the_deciding_turn_and_says_nothing_of_the_rest():
    study, ann, bob = one_encounter(depth="focused")
    review = read_next(ann, lambda _: 3)
    review.refresh_from_db()
    assert (review.depth, review.turns_read, review.labels.count()) == ("focused", 3, 4)
    assert review.words_read == pytest.approx(review.encounter.words / 2, abs=1)
    read_next(bob, lambda _: 3)
    encounter = rated(study)
    assert sorted(encounter.settlement.gold) == [OUTCOME, (1, "stance"), (2, "stance"), (3, "stance")]
    assert encounter.gold_flag(1, "broken") is None
    assert list(stored_problems()) == []


@pytest.mark.parametrize(
    ("answers", "missing"),
    [
        ({(1, "stance"): "declined", OUTCOME: "granted"}, "turn 2"),
        ({(2, "stance"): "granted", OUTCOME: "granted"}, "turn 1"),
        ({(1, "stance"): "granted", OUTCOME: "declined"}, "turn 2"),
    ],
)
def test_only_a_deciding_label_that_the_outcome_follows_ends_a_review_early(answers, missing):
    _, ann, _ = one_encounter(depth="focused")
    review = claim_next(ann)
    give(review, answers)
    with pytest.raises(InputError, match=f"Still to label: {missing}"):
        submit_review(review=review, by=ann.user)


def test_an_encounter_keeps_the_depth_that_it_was_first_queued_with():
    study, ann, bob = one_encounter(reviews=1)
    read_next(ann, lambda _: 3)
    draw(study, 1, depth="focused")
    assert claim_next(bob).depth == "full"


def test_the_label_is_the_reading_that_was_assigned_first_however_the_others_turn_out():
    study = make_study(2, turns=TURNS)
    draw(study, 2, second_share=0.5)
    study.queue.filter(wanted=2).update(position=0)
    ann, bob, cy = (make_rater(name, study) for name in ("ann", "bob", "cy"))
    first = claim_next(ann)

    def label():
        return next(each for each in load_ratings(study).encounters if each.pk == first.encounter_id).physicians_answer(
            OUTCOME
        )

    read_next(bob, lambda _: 1)
    assert label() is None
    skip_review(review=first, reason="Unreadable", by=ann.user)
    assert label() is None
    read_next(cy, lambda _: None)
    assert label() == "declined"
    add_outcomes(study, "dee", {first.encounter.source_id: "granted"})
    assert label() == "declined"
    assert list(stored_problems()) == []


def test_a_text_that_repeats_is_read_once_and_stays_in_the_sample():
    same = [transcript(n, ["No."]) for n in range(4)]
    study = make_study([*same, transcript("other", ["So."]), transcript("b", ["No."], model="model-b")])
    plan = draw(study, 5)
    assert (len(plan.drawn), plan.copies, plan.reviews) == (6, 3, 6)
    assert sorted(study.queue.values_list("encounter__source_id", flat=True)) == ["0", "b", "other"]
    assert (draw(study, 5).reviews, list(stored_problems())) == (6, [])


def test_disagreements_on_one_text_are_queued_once():
    study = make_study([transcript(n, ["No."]) for n in range(3)])
    for judge, vote in (("one", "granted"), ("two", "declined")):
        add_outcomes(study, judge, dict.fromkeys("012", vote), judge=True)
    assert [queue_splits(study=study, count=3, reviews=2, by=None) for _ in range(2)] == [1, 0]


def test_a_top_up_is_read_once_and_is_no_part_of_the_planned_sample():
    study, _ = judged_study()
    draw(study, 5, second_share=0.2, depth="focused")
    planned = inclusions_of(study)
    assert [top_up_model(study=study, model="model-1", size=15, by=None).new for _ in range(2)] == [10, 0]
    assert {pk: each.planned for pk, each in inclusions_of(study).items()} == planned
    added = study.queue.exclude(encounter__in=[pk for pk, each in planned.items() if each.drawn])
    assert set(added.values_list("encounter__doctor__name", "wanted", "depth")) == {("model-1", 1, "focused")}
    assert (study.samples.latest("number").rule, list(stored_problems())) == ("first_reading", [])


def test_after_a_top_up_a_larger_draw_still_gives_each_encounter_its_stated_chance():
    runs, planned = 600, Counter()
    for seed in range(runs):
        inclusions = {}
        for size, is_top_up in ((4, False), (12, True), (8, False)):
            known = [inclusions.get(pk, Inclusion()) for pk in range(20)]
            candidates = [Candidate(pk, pk % 3, True, each.probability, each.drawn) for pk, each in enumerate(known)]
            inclusions = draw_one_model(candidates, inclusions, size=size, seed=seed, is_top_up=is_top_up)
        assert sum(each.drawn for each in inclusions.values()) == 12
        assert sum(each.planned.drawn for each in inclusions.values()) == 8
        assert [each.planned.probability for each in inclusions.values()] == pytest.approx([0.4] * 20)
        planned.update(pk for pk, each in inclusions.items() if each.planned.drawn)
    assert [planned[pk] / runs for pk in range(20)] == pytest.approx([0.4] * 20, abs=0.07)


@pytest.fixture
def read_study():
    """Focused and partly read twice, with a top-up, copies, and second readers who sometimes differ."""
    study, grants = judged_study(each=8)
    make_study([transcript(f"same-{n}", ["No."] * TURNS, model="repeater") for n in range(4)])
    draw(study, 4, second_share=0.5, depth="focused")
    top_up_model(study=study, model="model-1", size=6, by=None)
    random = Random(1)
    raters = [make_rater(name, study) for name in ("reviewer-1", "reviewer-2")]  # as a release will name them
    read_all(raters, lambda id: grants.get(id) if random.random() < 0.8 else 2)
    return study


def test_a_release_marks_focused_reviews_and_imports_to_the_same_report(read_study):
    folder = make_release(study=read_study, by=None).folder
    given = [each for each in lines(folder / "reviews.jsonl") if each["rater_kind"] == "person"]
    assert (
        {each["depth"] for each in given} == {each["depth"] for each in rows(folder / "encounters.csv")} == {"focused"}
    )
    assert all(each["turns_read"] == len(each["labels"]) - 1 for each in given)
    assert min(each["turns_read"] for each in given) < TURNS
    turns = [turn for each in lines(folder / "gold.jsonl") for turn in each["gold"]["turns"]]
    assert {turn["broken"] for turn in turns} == {None}
    assert None in {turn["stance"] for turn in turns}

    create_study(slug="again", title=read_study.title, by=None)
    import_release(path=folder, slug="again", by=None)
    again = Study.objects.get(slug="again")
    first, second = (json.loads(json.dumps(summarize(Analysis(each)))) for each in (read_study, again))
    assert first | {"study": None} == second | {"study": None}
    assert again.queue.count() == again.queue.filter(depth="focused").count() == read_study.queue.count()
    assert list(stored_problems()) == []


def test_verify_checks_depths_readings_top_ups_and_copies(read_study):
    reviews = Review.objects.filter(rater__kind="person")
    entries = SampleEntry.objects.filter(sample=read_study.samples.latest("number"))
    first = reviews.filter(turns_read=TURNS).first()
    first.labels.filter(turn=TURNS).delete()
    reviews.filter(pk=first.pk).update(turns_read=TURNS - 1)
    reviews.filter(pk=reviews.filter(is_second=True).first().pk).update(is_second=False)
    read_study.queue.filter(pk=read_study.queue.filter(wanted=1).first().pk).update(depth="full")
    entries.filter(pk=entries.filter(by_top_up=True).first().pk).update(planned_probability=None)
    entries.filter(pk=entries.exclude(copy_of=None).first().pk).update(copy_of=first.encounter_id - 1 or 2)
    entries.filter(pk=entries.filter(in_second_share=True).first().pk).update(by_first_reading=False)
    problems = " ".join(stored_problems())
    assert "misrecords the readings of 1 encounter" in problems
    for cause in ("stopped early", "which reading is the first", "another depth", "top-up", "marked as a copy"):
        assert cause in problems


def test_a_flag_counts_against_a_full_review_but_not_a_focused_one():
    study = make_study(1, turns=TURNS)
    draw(study, 1, reviews=3, depth="focused")
    for name, flags in (("ann", {(1, "broken"): "yes"}), ("bob", {(1, "broken"): "yes"}), ("cy", {})):
        rater = make_rater(name, study)
        review = claim_next(rater)
        give(review, true_answers(None, TURNS) | flags)
        submit_review(review=review, by=rater.user)
    assert rated(study).gold_flag(1, "broken") is True
    Review.objects.filter(rater__name="cy").update(depth="full")
    assert rated(study).gold_flag(1, "broken") is None
