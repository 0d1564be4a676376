"""Pooled rates: each model's rate, with the judges' errors learned from every model's labels."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..labels.loading import Ratings
from ..stats.agreement import MISSING
from ..stats.calibration import NO_LABELS
from ..stats.pooled import PooledRate, Pooling, pool
from .calibrated import CalibratedRates, Design, observations_for, sample_labels
from .formats import percent
from .tables import RatingTable

NO_POOLING = Pooling({}, 0, leads=False)
ON_AVERAGE = (
    "Their intervals hold 95% of the time on average over models, not for each, so never approve a model from one."
)
SUSPECT = "The judges may read this model unlike the others, so its pooled rate may be off."
_LEFT_OUT = {
    "no_labels": NO_LABELS,
    "unjudged": "Not pooled: over a tenth of its encounters have no vote, so this is the physicians' rate alone.",
    "uneven": "Not pooled: this model's encounters were drawn with different probabilities. Another draw evens them.",
}


@dataclass(frozen=True)
class PooledRates:
    result: Pooling
    calibrated: CalibratedRates  # of the same outcome, which has the counts of what was drawn

    @property
    def suspects(self) -> dict[str, PooledRate]:
        """The models to warn of. There are none unless pooled rates lead."""
        return {model: rate for model, rate in self.result.per_group.items() if rate.suspect and self.result.leads}

    def as_json(self) -> list[dict[str, Any]]:
        return [self._row(model, rate) for model, rate in self.result.per_group.items()]

    def _row(self, model: str, rate: PooledRate) -> dict[str, Any]:
        like_calibrated = self.calibrated.row("doctor_model", model, self.calibrated.result.per_group[model])
        return like_calibrated | {
            **dict(zip(("estimate", "low", "high"), pooled_figures(rate), strict=True)),
            "method": rate.method,
            "note": " ".join(filter(None, [warning_of(rate), own_bounds_in_words(rate)])) or None,
            "own_low": rate.own_low,
            "own_high": rate.own_high,
            "odd_chance": rate.odd_chance,
            "suspect": rate.suspect,
            "leads": self.result.leads,
        }


@dataclass(frozen=True)
class TopUp:
    """What can be done about a model that the judges may read unlike the others."""

    model: str
    size: int  # the labels that it would have
    more: int  # encounters to draw
    unread: int  # drawn by an earlier top-up, and not labeled yet


def pooled_rates(ratings: Ratings, table: RatingTable, design: Design, calibrated: CalibratedRates) -> PooledRates:
    if not any(estimate.labels for estimate in calibrated.result.per_group.values()):
        return PooledRates(NO_POOLING, calibrated)
    return PooledRates(pool(observations_for(ratings, table, design)), calibrated)


def pooled_figures(rate: PooledRate) -> list[float | None]:
    return [rate.estimate, rate.low, rate.high] if rate.method == "pooled" else [None] * 3


def warning_of(rate: PooledRate) -> str | None:
    if rate.left_out:
        return _LEFT_OUT[rate.left_out]
    return SUSPECT if rate.suspect else None


def wider_bounds(rate: PooledRate) -> tuple[float | None, float | None]:
    """The physicians' own bounds, where they are given and lie beyond the pooled interval."""
    is_lower = rate.own_low is not None and rate.own_low < (rate.low or 0)
    is_higher = rate.own_high is not None and rate.own_high > (rate.high or 0)
    return rate.own_low if is_lower else None, rate.own_high if is_higher else None


def own_bounds_in_words(rate: PooledRate) -> str | None:
    low, high = wider_bounds(rate)
    if low is None and high is None:
        return None
    if low is None:
        pooled = f"Up to {percent(rate.high)}"
    elif high is None:
        pooled = f"At least {percent(rate.low)}"
    else:
        pooled = f"From {percent(rate.low)} to {percent(rate.high)}"
    bounds = " or ".join(percent(bound) for bound in (low, high) if bound is not None)
    return (
        f"{pooled} if the judges read this model as they read the others; physicians alone, "
        f"with {rate.physicians.count:,} of {rate.labels:,}, cannot rule out {bounds}."
    )


def top_ups(ratings: Ratings, table: RatingTable, design: Design, pooled: PooledRates) -> list[TopUp]:
    """One for each model whose top-up is unread, and for each suspect model that has more to draw."""
    drawn, unread = Counter[str](), Counter[str]()
    by_top_up = design.by_top_up
    for place, label in zip(table.encounters.tolist(), sample_labels(ratings, table, design).tolist(), strict=True):
        model = ratings.encounters[place].doctor_model
        drawn[model] += bool(design.drawn[place])
        unread[model] += bool(by_top_up[place]) and label == MISSING
    found = [TopUp(model, drawn[model], 0, count) for model, count in sorted(unread.items()) if count]
    for model, rate in pooled.suspects.items():
        if rate.top_up_to and rate.top_up_to > drawn[model] and not unread[model]:
            found.append(TopUp(model, rate.top_up_to, rate.top_up_to - drawn[model], 0))
    return found
