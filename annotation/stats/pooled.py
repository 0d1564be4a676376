"""Each model's rate from a few labels, with the judges' errors learned across models, and the rules for its use."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from annotation.stats.guard import Record
from annotation.stats.hierarchy import pooled_posterior
from annotation.stats.observations import Observations, Sample, Votes, tabulate
from annotation.stats.physicians import is_even, physicians_rate
from annotation.stats.rates import Rate
from annotation.stats.ratings import Floats, Ints

MIN_MODELS = 8
ENOUGH_LABELS = 15  # with this many, a model's rate needs no help from the others
SUSPECT = 0.2  # the chance of being odd past which a model is topped up
MAX_UNJUDGED = 0.1  # the share of a model's encounters that may have no vote at all

LeftOut = Literal["no_labels", "unjudged", "uneven"]


@dataclass(frozen=True)
class PooledRate:
    """One model's rate and 95% interval. If it is `left_out` of the pool, these are the physicians' alone, or None.

    `own_high` is the upper end of the physicians' interval, given only where the panel matched none of this model's
    positive labels or contradicted one. `own_low` is the same for negative labels. Pages must show them.
    """

    method: Literal["pooled", "physicians", "none"]
    labels: int
    encounters: int
    estimate: float | None
    low: float | None
    high: float | None
    physicians: Rate
    left_out: LeftOut | None = None
    odd_chance: float | None = None  # that the judges read this model unlike the others
    own_low: float | None = None
    own_high: float | None = None

    @property
    def suspect(self) -> bool:
        """Whether to warn that the judges may read this model unlike the others."""
        return self.odd_chance is not None and self.odd_chance > SUSPECT

    @property
    def top_up_to(self) -> int | None:
        """The number of labels to offer to raise this model to, if any."""
        target = min(ENOUGH_LABELS, self.encounters)
        if self.suspect and self.labels < target:
            return target
        return None


@dataclass(frozen=True)
class Pooling:
    """`per_group` has every model, or none if fewer than MIN_MODELS can be pooled."""

    per_group: dict[str, PooledRate]
    models: int  # how many can be pooled
    leads: bool  # whether pages show these rates first, in place of the calibrated ones

    @property
    def usable(self) -> bool:
        return self.models >= MIN_MODELS


def pool(observations: Observations) -> Pooling:
    """Pooled rates for one outcome. The labels of top-ups count."""
    votes, sample = tabulate(observations, eligible_only=True)
    rates = [_unpooled(votes, sample, group) for group in range(len(votes.names))]
    members = [group for group, rate in enumerate(rates) if rate.left_out is None]
    if len(members) < MIN_MODELS:
        return Pooling({}, len(members), leads=False)

    labeled = sample.counts[0, members]
    posterior = pooled_posterior(votes.totals[members], labeled, votes.lean)
    record = Record.of(votes, sample)
    for group, points, odd_chance in zip(members, posterior.points, posterior.odd_chances, strict=True):
        rates[group] = _pooled(rates[group], points, float(odd_chance), record.uncleared[0, group])
    per_group = dict(zip(votes.names, rates, strict=True))
    return Pooling(per_group, len(members), pooling_leads(labeled.sum(axis=(1, 2))))


def pooling_leads(labels: Ints) -> bool:
    """Whether pooled rates lead, given each pooled model's labels. It is fixed, so nobody picks what flatters."""
    return len(labels) >= MIN_MODELS and bool(np.median(labels) < ENOUGH_LABELS)


def well_judged(votes: Votes) -> NDArray[np.bool_]:
    """Per model: whether enough encounters have a vote. Pooling would read those without one as split votes."""
    return votes.totals @ (votes.cast == 0) <= MAX_UNJUDGED * votes.totals.sum(axis=1)


def _unpooled(votes: Votes, sample: Sample, group: int) -> PooledRate:
    """The physicians' rate alone, with the reason if it has to stay so."""
    own, encounters = physicians_rate(sample, groups=group), int(votes.totals[group].sum())
    rate = PooledRate("physicians", own.n, encounters, own.rate, own.low, own.high, own)
    if not own.n:
        return replace(rate, method="none", left_out="no_labels")
    if not well_judged(votes)[group]:
        return replace(rate, left_out="unjudged")
    if not is_even(sample, 0, group):
        return replace(rate, left_out="uneven")
    return rate


def _pooled(alone: PooledRate, points: Floats, odd_chance: float, uncleared: NDArray[np.bool_]) -> PooledRate:
    estimate, low, high = points.tolist()
    rate = replace(alone, method="pooled", estimate=estimate, low=low, high=high, odd_chance=odd_chance)
    may_miss_negatives, may_miss_positives = uncleared
    if may_miss_negatives:
        rate = replace(rate, own_low=alone.low)
    if may_miss_positives:
        rate = replace(rate, own_high=alone.high)
    return rate
