"""What more reviews would buy, and what they would cost in physicians' time."""

from collections import Counter
from dataclasses import dataclass

from ..reviewing.sampling import SamplePlan, plan_sample
from ..stats.planning import Forecast, forecast
from .analysis import Analysis
from .calibrated import observations_for

SIZES = (5, 10, 15, 20, 30, 50, 75, 100, 150, 200)
OFFERS = 5


@dataclass(frozen=True)
class Offer:
    per_model: int
    plan: SamplePlan
    forecast: Forecast


def offers(analysis: Analysis, *, reviews: int, seed: int, sizes: list[int] | None = None) -> list[Offer]:
    """By default, the next few sizes above what has been drawn."""
    ratings, design = analysis.ratings, analysis.design
    table = analysis.outcomes[analysis.protocol.reviewed_outcome.key]
    observations = observations_for(ratings, table, design)
    if sizes is None:
        totals = Counter(observations.groups)
        drawn = Counter(
            group for group, yes in zip(observations.groups, design.drawn[table.encounters], strict=True) if yes
        )
        most = max(totals.values(), default=0)
        reached = min((drawn[group] for group, total in totals.items() if drawn[group] < total), default=most)
        sizes = sorted({min(size, most) for size in SIZES if min(size, most) > reached})[:OFFERS]
    usable = float(design.untouched.mean()) if len(design.untouched) else 1  # a tuned panel gets only held-out labels
    forecasts = forecast(observations, sizes=[round(size * usable) for size in sizes])
    return [
        Offer(size, plan_sample(ratings, per_model=size, reviews=reviews, seed=seed), each)
        for size, each in zip(sizes, forecasts, strict=True)
    ]
