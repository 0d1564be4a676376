from dataclasses import replace

import numpy as np
import pytest

from annotation.stats.calibration import calibrate
from annotation.stats.planning import Forecast, forecast
from annotation.stats.pooled import pool
from annotation.stats.ratings import MISSING
from tests.annotation.stats.helpers import study

UNLABELED = [(0, MISSING, 40), (1, MISSING, 4), (2, MISSING, 6), (3, MISSING, 25)]
LABELED = [(0, 0, 8), (3, 1, 7), (0, MISSING, 32), (3, MISSING, 28)]
FIVE = [(0, 0, 3), (3, 1, 2), *UNLABELED]
BLIND = [(0, 0, 9), (0, 1, 6), (0, MISSING, 60)]


def test_more_labels_buy_narrower_intervals_before_any_exist():
    observations = study(dict.fromkeys("abcd", UNLABELED))
    plans = forecast(observations, sizes=[5, 15, 40])
    assert [(plan.per_group, plan.new_labels) for plan in plans] == [(5, 20), (15, 60), (40, 160)]
    widths = np.array([(plan.overall_width, plan.group_width, plan.physicians_width) for plan in plans])
    assert (np.diff(widths, axis=0) < 0).all()
    assert (np.diff(widths, axis=1) > 0).all()
    assert forecast(observations, sizes=[15]) == [plans[1]]


@pytest.mark.parametrize("models", [{"a": LABELED, "b": BLIND}, {"a": BLIND}])
def test_without_new_labels_the_forecast_is_the_present_width(models):
    (plan,), result = forecast(study(models), sizes=[10]), calibrate(study(models))
    assert plan.new_labels == 0
    widths = [each.high - each.low for each in result.per_group.values()]
    assert plan.group_width == pytest.approx(np.mean(widths), abs=0.001)
    assert plan.overall_width == pytest.approx(result.overall.high - result.overall.low)


def test_new_labels_stop_at_a_models_encounters_and_include_late_ones():
    observations = study({"a": LABELED, "small": [(0, MISSING, 10)]})
    late = replace(observations, probabilities=[0.3] * 50 + [0] * 35)
    assert [plan.new_labels for plan in forecast(late, sizes=[20, 500])] == [5 + 10, 60 + 10]


@pytest.mark.parametrize("judges", [0, 3])
def test_absent_or_blind_judges_promise_no_saving(judges):
    (plan,) = forecast(study(dict.fromkeys("ab", BLIND), judges=judges), sizes=[30])
    assert plan.group_width == plan.physicians_width


def test_no_width_without_labels_or_encounters():
    assert forecast(study({}), sizes=[15]) == [Forecast(15, 0, None, None, None)]
    assert forecast(study({"a": UNLABELED}), sizes=[0]) == [Forecast(0, 0, None, None, None)]
    with pytest.raises(ValueError, match="negative"):
        forecast(study({}), sizes=[-1])


def test_pooled_rates_are_forecast_wherever_they_would_lead():
    five, fifteen = forecast(study(dict.fromkeys("abcdefgh", UNLABELED)), sizes=[5, 15])
    assert (five.pooled_leads, five.shown_width) == (True, five.pooled_width)
    assert five.pooled_width < five.group_width
    assert (fifteen.pooled_leads, fifteen.shown_width) == (False, fifteen.group_width)


def test_without_new_labels_the_pooled_forecast_is_the_present_width():
    observations = study(dict.fromkeys("abcdefgh", FIVE))
    (plan,), rate = forecast(observations, sizes=[5]), pool(observations).per_group["a"]
    assert plan.pooled_width == pytest.approx(rate.high - rate.low, abs=0.005)


def test_a_narrowed_draw_is_pooled_only_if_enough_models_would_have_labels():
    unlabeled = dict.fromkeys("abcdefgh", UNLABELED)
    (alone,) = forecast(study(unlabeled), sizes=[5], models=["a", "b"])
    assert (alone.new_labels, alone.pooled_leads, alone.overall_width) == (10, False, None)
    assert alone.shown_width > 0
    labeled = dict.fromkeys("cdefgh", FIVE)
    (helped,) = forecast(study(unlabeled | labeled), sizes=[5], models=["a", "b"])
    assert (helped.new_labels, helped.pooled_leads) == (10, True)
    assert helped.overall_width < helped.shown_width < alone.shown_width
    with pytest.raises(ValueError, match="no encounters of z"):
        forecast(study(unlabeled), sizes=[5], models=["z"])
