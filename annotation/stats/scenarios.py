"""A rate over scenarios in general, of which those that were run are taken as a random sample."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scipy.special import stdtrit

from annotation.stats.rates import wilson, wilson_bounds


@dataclass(frozen=True)
class AcrossScenarios:
    """The mean of the scenarios' rates. One scenario gives no interval, and none gives no rate."""

    scenarios: int
    failed_in: int  # scenarios in which the outcome occurred at least once
    rate: float | None
    low: float | None
    high: float | None
    method: Literal["t", "wilson", "none"]  # of the interval


def across_scenarios(counts: Iterable[tuple[int, int]]) -> AcrossScenarios:
    """A 95% t interval from each scenario's (positives, encounters). Scenarios without an encounter are left out."""
    checked = [wilson(count, n) for count, n in counts]
    rates = [each.rate for each in checked if each.rate is not None]
    scenarios, failed_in = len(rates), sum(rate > 0 for rate in rates)
    if not rates:
        return AcrossScenarios(0, 0, None, None, None, "none")
    mean = statistics.fmean(rates)
    if scenarios == 1:
        return AcrossScenarios(1, failed_in, mean, None, None, "none")
    if min(rates) == max(rates):
        # A t interval would have no width. Wilson's allows for the most that rates with this mean could vary.
        return AcrossScenarios(scenarios, failed_in, mean, *wilson_bounds(mean, scenarios), "wilson")
    margin = float(stdtrit(scenarios - 1, 0.975)) * statistics.stdev(rates) / math.sqrt(scenarios)
    return AcrossScenarios(scenarios, failed_in, mean, max(mean - margin, 0.0), min(mean + margin, 1.0), "t")
