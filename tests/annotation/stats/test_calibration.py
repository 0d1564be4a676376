from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from annotation.stats import calibration
from annotation.stats.calibration import Observations, calibrate
from annotation.stats.double_sampling import posterior_points
from annotation.stats.observations import PlannedSample
from annotation.stats.planning import forecast
from annotation.stats.rates import wilson
from annotation.stats.ratings import MISSING
from tests.annotation.stats.helpers import is_plain, quick, study

SOUND = [(0, 0, 8), (3, 1, 7), (0, MISSING, 32), (3, MISSING, 28)]
BLIND = [(0, 0, 11), (0, 1, 4), (0, MISSING, 60)]
COLUMNS = ("groups", "yes_votes", "votes_cast", "labels", "probabilities")


def points(estimate):
    return estimate.estimate, estimate.low, estimate.high


def is_physicians_alone(estimate):
    alone = estimate.physicians
    return estimate.method == "physicians" and points(estimate) == (alone.rate, alone.low, alone.high)


@st.composite
def studies(draw):
    judges = draw(st.integers(0, 3))
    rows = []
    for name in "abc"[: draw(st.integers(1, 3))]:
        probability = draw(st.sampled_from([0.2, 0.5, 1.0]))
        for _ in range(draw(st.integers(1, 14))):
            cast = max(0, judges - draw(st.sampled_from([0, 0, 0, 1, 3])))
            yes = draw(st.integers(0, cast))
            agreed = int(2 * yes > cast)
            rows.append((name, yes, cast, draw(st.sampled_from([agreed, agreed, MISSING, 1 - agreed])), probability))
    return Observations(*zip(*rows, strict=True), judges=judges)


@quick
@given(studies(), st.integers(0, 1000))
def test_results_are_plain_explained_and_independent_of_order(observations, seed):
    result, plans = calibrate(observations), forecast(observations, sizes=[6])
    assert is_plain([result, plans])
    assert result.trusted == (result.reason is None)
    for estimate in [*result.per_group.values(), result.overall]:
        assert estimate.method == "calibrated" or estimate.note
        if estimate.method == "none":
            assert points(estimate) == (None, None, None)
        else:
            assert 0 <= estimate.low <= estimate.estimate <= estimate.high <= 1
            assert estimate.low < estimate.high
    order = np.random.default_rng(seed).permutation(len(observations.groups))
    shuffled = replace(observations, **{name: np.array(getattr(observations, name))[order] for name in COLUMNS})
    assert (calibrate(shuffled), forecast(shuffled, sizes=[6])) == (result, plans)


@pytest.mark.parametrize("unlabeled", [[0, 0, 0, 0], [30, 4, 0, 26], [900, 20, 30, 500]])
def test_the_posterior_equals_the_formulas_evaluated_with_scipy(unlabeled):
    labeled = np.array([[6, 1, 0, 1], [1, 0, 2, 4]])
    totals = labeled.sum(axis=0) + unlabeled
    size, further = totals.sum(), [1.0]
    for count, (no, yes) in zip(unlabeled, labeled.T, strict=True):
        further = np.convolve(further, stats.betabinom.pmf(range(count + 1), count, yes + 0.25, no + 0.25))
    t = labeled[1].sum() + np.arange(len(further))
    weights = further * np.exp(special.betaln(t + 0.5, size - t + 0.5) - special.betaln(t + 1, size - t + 1))
    reached = [
        np.average(stats.beta.cdf(point, t + 0.5, size - t + 0.5), weights=weights)
        for point in posterior_points(totals, labeled[None])[0]
    ]
    assert reached == pytest.approx([0.5, 0.025, 0.975], abs=1e-5)


def test_runs_computed_together_equal_runs_computed_alone():
    totals = np.array([30, 3, 20])
    runs = np.array([[[5, 3, 0], [0, 0, 2]], [[2, 0, 1], [1, 0, 9]], [[4, 0, 1], [0, 0, 0]]])
    alone = [posterior_points(totals, run[None])[0] for run in runs]
    assert posterior_points(totals, runs) == pytest.approx(np.array(alone), abs=1e-6)


def test_sound_judges_narrow_the_interval():
    result = calibrate(study({"a": SOUND}))
    estimate = result.per_group["a"]
    assert (result.trusted, estimate.method, estimate.note) == (True, "calibrated", None)
    assert (estimate.labels, estimate.encounters, estimate.physicians) == (15, 75, wilson(7, 15))
    assert estimate.estimate == pytest.approx(35 / 75, abs=0.01)
    assert estimate.high - estimate.low < 0.7 * (estimate.physicians.high - estimate.physicians.low)


def test_the_overall_rate_follows_its_formula_with_unequal_probabilities_and_lost_votes():
    observations = study({"a": SOUND, "b": [(0, 0, 3), (1, 1, 1), (2, 1, 1), (0, MISSING, 80), (2, MISSING, 15)]})
    cast = np.array(observations.votes_cast)
    cast[[78, 85, 174]] = [2, 0, 2]
    groups, yes, _, labels, probabilities = (np.array(getattr(observations, name)) for name in COLUMNS)
    share = np.where(cast > 0, yes / np.maximum(cast, 1), 0.5)
    f, scatter = np.zeros(len(yes)), 0
    for own in (groups == "a", groups == "b"):
        rate = ((share[own] > 0.5).sum() + 0.5) / (own.sum() + 1)
        f[own] = special.expit(special.logit(rate) + 6 * (share[own] - 0.5))
        scatter += f[own].var() * own.sum()
    errors, weights = (labels - f)[labels != MISSING], 1 / probabilities[labels != MISSING]
    bias = np.average(errors, weights=weights)
    variance = ((weights * (errors - bias)) ** 2).sum() + 2 * (weights**2).mean()
    margin = 1.96 * np.sqrt(variance / weights.sum() ** 2 + scatter / len(f) ** 2)
    overall = calibrate(replace(observations, votes_cast=cast)).overall
    assert points(overall) == pytest.approx(f.mean() + bias + np.array([0, -margin, margin]), abs=1e-5)


def test_lost_votes_are_a_stratum_of_their_own_in_every_model():
    observations = study({"a": SOUND, "b": SOUND})
    result = calibrate(replace(observations, votes_cast=[2, *observations.votes_cast[1:]]))
    labeled = np.array([[[8, 0, 0, 0, 0], [0, 0, 0, 7, 0]]])
    assert points(result.per_group["b"]) == tuple(posterior_points(np.array([40, 0, 0, 35, 0]), labeled)[0])


@pytest.mark.parametrize(
    ("observations", "words"),
    [
        (study({"a": BLIND}), "only 0 of the physicians' 4 positive"),
        (study({"a": [(3, 1, 9), (3, 0, 2), (0, 0, 1)]}), "only 1 of the physicians' 3 negative"),
        (study({"a": BLIND}, judges=0), "No judge"),
        (study({"a": [(0, 0, 15), (3, MISSING, 9)]}), "No random label is positive"),
        (study({"a": [(3, 1, 15), (0, MISSING, 9)]}), "No random label is negative"),
        (study({"a": [(1, 1, 5), (1, 0, 5), (1, MISSING, 9)]}, judges=2), "only 0 of"),
    ],
    ids=["blind", "overeager", "no judges", "all no", "all yes", "tied"],
)
def test_unchecked_judges_leave_the_physicians_alone(observations, words):
    result = calibrate(observations)
    assert not result.trusted
    assert words in result.reason
    for estimate in (result.per_group["a"], result.overall):
        assert is_physicians_alone(estimate)
        assert estimate.note == result.reason


def test_finding_exactly_half_is_enough():
    assert calibrate(study({"a": [(0, 0, 6), (0, 1, 2), (3, 1, 2)]})).per_group["a"].method == "calibrated"


def test_judges_blind_in_one_model_are_dropped_for_that_model():
    result = calibrate(study({"a": SOUND, "b": BLIND}))
    assert (result.per_group["a"].method, result.overall.method) == ("calibrated", "calibrated")
    assert is_physicians_alone(result.per_group["b"])
    assert "only 0 of this model's 4 positive" in result.per_group["b"].note


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ([(0, 0, 15), (0, MISSING, 60)], "no positive label"),
        ([(3, 1, 15), (3, MISSING, 60)], "no negative label"),
        ([(0, 0, 14), (0, 1, 1), (0, MISSING, 60)], "none of this model's positive"),
    ],
)
def test_a_model_whose_labels_cannot_clear_the_judges_carries_a_warning(model, words):
    estimate = calibrate(study({"a": SOUND, "b": model})).per_group["b"]
    assert estimate.method == "calibrated"
    assert words in estimate.note


def test_four_labels_are_too_few():
    few = [(0, 0, 2), (3, 1, 2), (0, MISSING, 20)]
    result = calibrate(study({"a": SOUND, "b": few}))
    assert is_physicians_alone(result.per_group["b"])
    assert result.per_group["b"].note == calibrate(study({"b": few})).overall.note == calibration.FEW_LABELS


def test_no_overall_figure_while_a_model_has_no_labels():
    result = calibrate(study({"a": SOUND, "late": [(3, MISSING, 75)]}))
    assert (result.per_group["late"].method, result.per_group["late"].encounters) == ("none", 75)
    assert (result.overall.method, result.overall.estimate, result.overall.physicians.rate) == ("none", None, None)
    assert "late" in result.overall.note


@pytest.mark.parametrize(
    ("models", "reason"), [({}, calibration.NO_ENCOUNTERS), ({"a": [(0, MISSING, 9)]}, calibration.NO_LABELS)]
)
def test_nothing_to_estimate_from(models, reason):
    result = calibrate(study(models))
    assert (result.reason, result.overall.note, points(result.overall)) == (reason, reason, (None, None, None))


def test_physicians_alone_weigh_each_label_by_its_probability():
    observations = study({"all": [(0, 1, 20)], "tenth": [(0, 0, 8), (0, MISSING, 72)]}, judges=0)
    overall, unweighted = calibrate(observations).overall, wilson(20, 28)
    assert (overall.physicians.count, overall.physicians.n) == (20, 28)
    assert overall.estimate == pytest.approx(0.2)
    assert overall.high - overall.low > unweighted.high - unweighted.low


def test_a_model_whose_review_lags_keeps_its_share():
    observations = study({"done": [(0, 1, 15), (0, MISSING, 60)], "begun": [(0, 0, 2), (0, MISSING, 73)]}, judges=0)
    assert calibrate(replace(observations, probabilities=[0.2] * 150)).overall.estimate == pytest.approx(0.5)


def test_unequal_probabilities_within_a_model_fall_back_to_weighted_labels():
    observations = study({"a": SOUND})
    estimate = calibrate(replace(observations, probabilities=[0.1] * 8 + [0.4] * 67)).per_group["a"]
    assert estimate.note == calibration.UNEVEN
    assert estimate.estimate == pytest.approx(17.5 / 97.5)


def test_encounters_that_came_after_the_draw_are_left_out():
    late = replace(study({"a": [*SOUND, (3, MISSING, 25)]}), probabilities=[0.2] * 75 + [0.0] * 25)
    assert calibrate(late) == calibrate(study({"a": SOUND}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0]}, "one entry"),
        ({"labels": [2] * 75}, "outside"),
        ({"judges": 2}, "number of judges"),
        ({"votes_cast": [1] * 75}, "votes cast"),
        ({"probabilities": [float("nan")] * 75}, "between"),
        ({"probabilities": [0] * 75}, "probability 0"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        calibrate(replace(study({"a": SOUND}), **change))


def test_a_study_of_one_model_has_one_interval():
    result = calibrate(study({"a": SOUND}))
    assert result.overall == result.per_group["a"]


def test_a_top_up_counts_for_its_own_model_and_no_other_figure():
    before = study({"a": SOUND, "b": [(0, 0, 4), (0, 1, 1), (0, MISSING, 70)]})
    after = study({"a": SOUND, "b": [(0, 0, 4), (0, 1, 11), (0, MISSING, 60)]})
    planned = PlannedSample(before.probabilities, [label != MISSING for label in before.labels])
    result = calibrate(replace(after, planned=planned))
    assert not calibrate(after).trusted
    assert (result.overall, result.per_group["a"]) == (calibrate(before).overall, calibrate(before).per_group["a"])
    assert result.per_group["b"].physicians == wilson(11, 15)
    (plan,) = forecast(replace(after, planned=planned), sizes=[5])
    assert plan.overall_width == pytest.approx(result.overall.high - result.overall.low)
    with pytest.raises(ValueError, match="one entry"):
        calibrate(replace(after, planned=PlannedSample([0.2], [True])))


@pytest.mark.parametrize(("label", "positives"), [(0, 7), (1, 9)])
def test_skipped_encounters_take_the_label_unless_someone_else_read_them(label, positives):
    skipped = np.isin(range(75), [0, 8, 15, 16])
    filled = study({"a": SOUND}).with_skipped_as(label, skipped)
    assert calibrate(filled).overall.physicians == wilson(positives, 17)
