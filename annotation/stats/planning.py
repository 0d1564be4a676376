"""How narrow the intervals would be with more labels, found by imagining the rest of the review many times."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotation.stats.double_sampling import posterior_points
from annotation.stats.guard import MIN_LABELS, Record
from annotation.stats.hierarchy import pooled_posterior
from annotation.stats.observations import Observations, Sample, Votes, tabulate
from annotation.stats.overall import overall_points, predictions
from annotation.stats.physicians import physicians_rate
from annotation.stats.pooled import pooling_leads, well_judged
from annotation.stats.rates import wilson_bounds
from annotation.stats.ratings import Floats, Ints

RUNS = 24
BITS = 11  # a twentieth of a percentage point is enough for a forecast
POOLED_RUNS = 4  # fewer, since each is a sum over a large grid, and already a mean over eight models or more
POOLED_BITS = 9
PRIOR_LABELS = 4  # how many of a model's own labels the guess from the votes is worth, per ballot
# Few, because votes alone do not pin down the judges' accuracy, and further rounds drift when the outcome is rare.
FITTING_ROUNDS = 3


@dataclass(frozen=True)
class Forecast:
    """Expected widths of 95% intervals, as fractions. They are None if a model would still have no label."""

    per_group: int
    new_labels: int
    group_width: float | None  # the mean over models of the interval that `calibrate` would give
    overall_width: float | None
    physicians_width: float | None  # the mean over models, from the labels alone
    pooled_width: float | None = None  # the mean over models of the interval that `pool` would give, if it would lead

    @property
    def pooled_leads(self) -> bool:
        return self.pooled_width is not None

    @property
    def shown_width(self) -> float | None:
        """The mean over models of the interval that a page would lead with."""
        return self.pooled_width if self.pooled_leads else self.group_width


@dataclass(frozen=True)
class _Study:
    """What a forecast starts from. Labels are groups x label x ballots."""

    votes: Votes
    known: Ints
    planned: Ints  # the known labels that are not from a top-up
    chosen: NDArray[np.bool_]  # per group: whether it is drawn from


def forecast(
    observations: Observations, *, sizes: Sequence[int], seed: int = 0, models: Collection[str] | None = None
) -> list[Forecast]:
    """Forecast for each total number of labels per model. Encounters that no draw has covered yet are included.

    With `models`, only those get new labels, and the widths per model are theirs. The others' labels still count.
    """
    if any(size < 0 for size in sizes):
        raise ValueError("The number of labels cannot be negative.")
    votes, sample = tabulate(observations, eligible_only=False)
    _, planned = tabulate(observations.without_top_ups(), eligible_only=False)
    names = set(votes.names if models is None else models)
    if unknown := names.difference(votes.names):
        raise ValueError(f"There are no encounters of {', '.join(sorted(unknown))}.")
    chosen = np.array([name in names for name in votes.names], dtype=np.bool_)
    study = _Study(votes, sample.counts[0], planned.counts[0], chosen)
    return [_forecast(study, int(size), seed) for size in sizes]


def _forecast(study: _Study, size: int, seed: int) -> Forecast:
    votes, known, chosen = study.votes, study.known, study.chosen
    labeled = known.sum(axis=(1, 2))
    wanted = chosen * np.maximum(np.minimum(size, votes.totals.sum(axis=1)) - labeled, 0)
    if not chosen.any() or not (labeled + wanted)[chosen].all():
        return Forecast(size, int(wanted.sum()), None, None, None)

    counts = known + _imagine(votes, known, wanted, np.random.default_rng(seed))
    # A draw that goes beyond a model's top-up would have reached that size anyway, so all its labels are planned.
    planned = Sample.evenly_drawn(votes, np.where(wanted[:, None, None] > 0, counts, study.planned))
    trusted = Record.of(votes, planned).trusted
    alone = _physicians_widths(counts[:, chosen])
    group_width = float(_calibrated_widths(study, counts, trusted, alone).mean())
    return Forecast(
        per_group=size,
        new_labels=int(wanted.sum()),
        group_width=group_width,
        overall_width=group_width if len(votes.names) == 1 else _overall_width(votes, planned, trusted),
        physicians_width=float(alone.mean()),
        pooled_width=_pooled_width(study, counts[:POOLED_RUNS], alone[:POOLED_RUNS]),
    )


def _physicians_widths(counts: Ints) -> Floats:
    """Runs x groups."""
    return np.array([[_wilson_width(no, yes) for no, yes in run] for run in counts.sum(axis=3).tolist()])


def _calibrated_widths(study: _Study, counts: Ints, trusted: NDArray[np.bool_], alone: Floats) -> Floats:
    """Runs x chosen groups. Where a rate would not be calibrated, its width is that of the physicians `alone`."""
    votes = study.votes
    calibrated = trusted[:, None] & Record.of(votes, Sample.evenly_drawn(votes, counts)).sufficient
    totals, strata = votes.by_stratum(votes.totals), votes.by_stratum(counts)
    widths = alone.copy()
    for column, group in enumerate(np.flatnonzero(study.chosen)):
        runs = calibrated[:, group]
        if runs.any():
            distinct, which = np.unique(strata[runs, group], axis=0, return_inverse=True)
            widths[runs, column] = _widths(posterior_points(totals[group], distinct, bits=BITS))[which.ravel()]
    return widths


def _pooled_width(study: _Study, counts: Ints, alone: Floats) -> float | None:
    votes = study.votes
    labels = counts[0].sum(axis=(1, 2))
    members = (labels > 0) & well_judged(votes)
    if not pooling_leads(labels[members]):
        return None
    widths = np.zeros(counts.shape[:2])
    widths[:, study.chosen] = alone
    for run, labeled in enumerate(counts):
        posterior = pooled_posterior(votes.totals[members], labeled[members], votes.lean, bits=POOLED_BITS)
        widths[run, members] = _widths(posterior.points)
    return float(widths[:, study.chosen].mean())


def _overall_width(votes: Votes, sample: Sample, trusted: NDArray[np.bool_]) -> float | None:
    labels = sample.counts[0].sum(axis=(1, 2))
    if not labels.all():
        return None
    widths = _widths(overall_points(votes, sample))
    for run in np.flatnonzero(~trusted | (labels.sum() < MIN_LABELS)):
        rate = physicians_rate(sample, int(run))
        widths[run] = np.ptp(np.array([rate.low, rate.high]))
    return float(widths.mean())


def _imagine(votes: Votes, known: Ints, wanted: Ints, random: np.random.Generator) -> Ints:
    """Further labels, as runs x groups x label x ballots: a systematic draw, labeled as the evidence suggests."""
    unlabeled = votes.totals - known.sum(axis=1)
    left = np.maximum(unlabeled.sum(axis=1, keepdims=True), 1)
    starts = random.integers(left, size=(RUNS, *left.shape))
    drawn = np.diff((unlabeled.cumsum(axis=1) * wanted[:, None] + starts) // left, prepend=0)

    guess = _guess(votes, known)
    # Without votes the models have nothing in common to go on, so each one's own labels decide.
    worth = np.where(votes.cast > 0, PRIOR_LABELS, 1)
    chance = random.beta(worth * guess + known[:, 1], worth * (1 - guess) + known[:, 0], size=drawn.shape)
    positives = random.binomial(drawn, chance)
    return np.stack([drawn - positives, positives], axis=2)


def _guess(votes: Votes, known: Ints) -> Floats:
    """The chance of a positive label by group and ballot: from the votes, corrected by all models' labels so far."""
    yes = np.where(votes.cast > 0, predictions(votes), 0.5)
    guess = np.stack([1 - yes, yes], axis=1)
    unlabeled = (votes.totals - known.sum(axis=1))[:, None]
    for _ in range(FITTING_ROUNDS):
        # Expectation-maximization, with a rate per model and one distribution of ballots per label for all models.
        counts = known + unlabeled * guess
        ballots = counts.sum(axis=0) + 0.5
        guess = (counts.sum(axis=2, keepdims=True) + 0.5) * ballots / ballots.sum(axis=1, keepdims=True)
        guess /= guess.sum(axis=1, keepdims=True)
    expected = (guess * known.sum(axis=1, keepdims=True)).sum(axis=0)
    guess *= (known.sum(axis=0) + 1) / (expected + 1)
    return guess[:, 1] / guess.sum(axis=1)


def _wilson_width(no: int, yes: int) -> float:
    low, high = wilson_bounds(yes / (no + yes), no + yes)
    return high - low


def _widths(points: Floats) -> Floats:
    return points[:, 2] - points[:, 1]
