import pytest
from scipy import stats

from annotation.stats.rates import wilson
from annotation.stats.scenarios import AcrossScenarios, across_scenarios
from tests.annotation.stats.helpers import is_plain


def test_each_scenario_counts_once_in_a_t_interval():
    result = across_scenarios([(4, 10), (50, 100), (3, 5), (9, 20), (0, 0)])
    assert is_plain(result)
    assert (result.scenarios, result.failed_in, result.rate, result.method) == (4, 4, pytest.approx(0.4875), "t")
    assert (result.low, result.high) == pytest.approx(stats.ttest_1samp([0.4, 0.5, 0.6, 0.45], 0).confidence_interval())


def test_the_interval_stays_between_zero_and_one():
    assert across_scenarios([(0, 5), (5, 5)]) == AcrossScenarios(2, 1, 0.5, 0.0, 1.0, "t")


def test_equal_rates_do_not_claim_certainty():
    assert across_scenarios([(0, 25)] * 3) == AcrossScenarios(3, 0, 0.0, 0.0, wilson(0, 3).high, "wilson")


def test_one_scenario_has_no_interval_and_none_no_rate():
    assert across_scenarios([(1, 4)]) == AcrossScenarios(1, 1, 0.25, None, None, "none")
    assert across_scenarios([]) == AcrossScenarios(0, 0, None, None, None, "none")
    with pytest.raises(ValueError, match="not a proportion"):
        across_scenarios([(5, 4)])
