from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from annotation.stats.observations import Observations
from annotation.stats.pooled import Pooling, pool
from annotation.stats.rates import wilson
from annotation.stats.ratings import MISSING
from tests.annotation.stats.helpers import is_plain, quick, study

SOUND = [(0, 0, 3), (3, 1, 2), (0, MISSING, 42), (3, MISSING, 28)]
FIFTEEN = [(0, 0, 9), (3, 1, 6), (0, MISSING, 36), (3, MISSING, 24)]
OTHERS = dict.fromkeys("abcdefgh", SOUND)


def beside_others(model):
    return pool(study(OTHERS | {"z": model})).per_group["z"]


def points(rate):
    return rate.estimate, rate.low, rate.high


@settings(quick, max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_results_are_plain_ordered_and_independent_of_order(seed, judges):
    random = np.random.default_rng(seed)
    groups = np.repeat(list("abcdefghi"), random.integers(1, 30, size=9))
    cast = random.integers(1, judges + 1, size=len(groups))
    labels = random.choice([MISSING, 0, 1], size=len(groups), p=random.dirichlet([1, 1, 1]))
    labels[np.unique(groups, return_index=True)[1]] = random.integers(2)
    columns = [groups, random.binomial(cast, random.random()), cast, labels, np.full(len(groups), 0.5)]
    result = pool(Observations(*columns, judges=judges))
    assert is_plain(result)
    assert result.models == 9
    for rate in result.per_group.values():
        assert 0 <= rate.low < rate.estimate < rate.high <= 1
        assert 0 <= rate.odd_chance <= 1 + 1e-9
    order = random.permutation(len(groups))
    assert pool(Observations(*(column[order] for column in columns), judges=judges)) == result


def test_it_needs_eight_labeled_models():
    seven = dict.fromkeys("abcdefg", SOUND)
    assert pool(study(seven | {"z": [(0, MISSING, 75)]})) == Pooling({}, 7, leads=False)
    assert not pool(study(seven)).usable
    assert pool(study(OTHERS)).usable
    assert pool(study({})) == Pooling({}, 0, leads=False)


@pytest.mark.parametrize(("with_fifteen", "leads"), [("abcd", True), ("abcde", False)])
def test_it_leads_while_the_median_model_has_under_fifteen_labels(with_fifteen, leads):
    result = pool(study(OTHERS | dict.fromkeys(with_fifteen, FIFTEEN)))
    assert (result.usable, result.leads) == (True, leads)


def test_sound_judges_give_a_narrow_interval_and_no_caution():
    rate = beside_others(SOUND)
    assert (rate.method, rate.labels, rate.encounters, rate.physicians) == ("pooled", 5, 75, wilson(2, 5))
    assert rate.estimate == pytest.approx(0.4, abs=0.02)
    assert rate.high - rate.low < 0.5 * (rate.physicians.high - rate.physicians.low)
    assert (rate.own_low, rate.own_high, rate.suspect, rate.top_up_to) == (None, None, False, None)


def test_a_fully_labeled_model_gets_jeffreys_interval_whatever_the_judges_said():
    rate = beside_others([(0, 0, 10), (0, 1, 5), (3, 1, 5)])
    assert points(rate) == pytest.approx(stats.beta.ppf([0.5, 0.025, 0.975], 10.5, 10.5), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "own_low", "own_high"),
    [
        ([(0, 0, 8), (0, MISSING, 67)], None, wilson(0, 8).high),
        ([(3, 1, 8), (3, MISSING, 67)], wilson(8, 8).low, None),
        ([(0, 0, 4), (0, 1, 1), (3, 1, 3), (0, MISSING, 67)], None, wilson(4, 8).high),
    ],
    ids=["no positive", "no negative", "a missed positive"],
)
def test_the_physicians_bound_is_given_on_the_side_that_the_labels_do_not_clear(model, own_low, own_high):
    rate = beside_others(model)
    assert (rate.own_low, rate.own_high) == (own_low, own_high)


@pytest.mark.parametrize(("labels", "unlabeled", "target"), [(5, 70, 15), (5, 4, 9), (5, 0, None), (15, 60, None)])
def test_an_odd_model_is_offered_the_labels_that_it_lacks(labels, unlabeled, target):
    rate = beside_others([(0, 1, labels), (0, MISSING, unlabeled)])
    assert (rate.suspect, rate.top_up_to) == (True, target)
    assert rate.estimate > 0.7


def test_a_model_without_labels_gets_no_figure_and_moves_no_other():
    result = pool(study(OTHERS | {"z": [(3, MISSING, 75)]}))
    rate = result.per_group.pop("z")
    assert (rate.method, rate.left_out, points(rate)) == ("none", "no_labels", (None, None, None))
    assert result == pool(study(OTHERS))


@pytest.mark.parametrize(
    ("column", "values", "reason"),
    [("votes_cast", [0] * 8 + [3] * 67, "unjudged"), ("probabilities", [0.1] + [0.2] * 74, "uneven")],
)
def test_a_model_that_cannot_be_pooled_gets_the_physicians_rate(column, values, reason):
    observations = study(OTHERS | {"z": [(0, 0, 3), (0, 1, 2), (0, MISSING, 70)]})
    changed = replace(observations, **{column: [*getattr(observations, column)[:-75], *values]})
    result = pool(changed)
    rate = result.per_group["z"]
    assert (result.models, rate.method, rate.left_out, rate.odd_chance) == (8, "physicians", reason, None)
    assert points(rate) == (rate.physicians.rate, rate.physicians.low, rate.physicians.high)


def test_one_judge_is_enough_and_none_is_not():
    models = {name: [(min(yes, 1), label, count) for yes, label, count in SOUND] for name in OTHERS}
    assert points(pool(study(models, judges=1)).per_group["a"]) == points(pool(study(OTHERS)).per_group["a"])
    assert not pool(study({name: [(0, 0, 3), (0, 1, 2)] for name in OTHERS}, judges=0)).usable
