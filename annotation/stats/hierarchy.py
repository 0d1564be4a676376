"""The posterior behind pooled rates, summed over a fixed grid. docs/methods.md gives the model.

A model's chance of a positive label is expit(level + slope * lean). Ordinary models share one slope, and their levels
scatter around a line. An odd model has a slope and a level of its own. With a grid there is nothing to converge, so the
same labels always give the same figures.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import betainc, expit, log_expit, logit

from annotation.stats.double_sampling import POINTS
from annotation.stats.ratings import Floats, Ints

LEVEL_STEP = 0.25
LEVELS = np.linspace(-14, 14, 113)  # log odds of a positive label when the panel is evenly split
SLOPES = np.linspace(0, 12, 9)  # the rise in log odds from a unanimous no to a unanimous yes
SPREADS = np.array([0.35, 0.6, 1.0, 1.7, 2.9, 5.0])  # the standard deviation of levels around the line
INTERCEPTS = np.linspace(-7, 7, 29)  # the line's level for an average model
GRADIENTS = np.linspace(-0.5, 4, 19)  # its rise with the log odds of a model's share of yes votes
ODD_PRIOR = 0.1
NEGLIGIBLE = -60  # a floor on logarithms, since arithmetic on numbers that underflow is slow
BANDS = 16  # of similar rates, each summarized by one beta distribution


def _bell(grid: Floats, mean: Floats | float, deviation: Floats | float) -> Floats:
    """A normal distribution's weights on the grid, which is the last axis."""
    weights = np.exp(np.maximum(-0.5 * ((grid - mean) / deviation) ** 2, NEGLIGIBLE))
    return weights / weights.sum(axis=-1, keepdims=True)


# Rows are a spread and the level that the line expects; columns are the model's real level.
SCATTER = _bell(LEVELS, LEVELS[:, None], SPREADS[:, None, None]).reshape(-1, len(LEVELS))
ODD_WEIGHTS = ODD_PRIOR * np.outer(_bell(SLOPES, 0, 3), _bell(LEVELS, 0, 3))
LINE_PRIOR = np.outer(_bell(INTERCEPTS, 0, 3), _bell(GRADIENTS, 1, 1.5)).ravel()
SHAPE_PRIOR = np.outer(_bell(SLOPES, 5, 3), _bell(np.log(SPREADS), 0, 1)).ravel()  # a shape is a slope and a spread
SHARED_LOG_PRIOR = np.log(np.outer(LINE_PRIOR, SHAPE_PRIOR))


@dataclass(frozen=True)
class Posterior:
    points: Floats  # models x (estimate, low, high)
    odd_chances: Floats  # per model


def pooled_posterior(totals: Ints, labeled: Ints, lean: Floats, *, bits: int = 16) -> Posterior:
    """Each model's rate, within 2^-bits, and its chance of being odd.

    `totals` is models x ballots, `labeled` is models x label x ballots, and `lean` is per ballot.
    """
    log_odds = (LEVELS[:, None] + SLOPES[:, None, None] * lean).reshape(-1, len(lean))  # nodes x ballots
    log_chances = np.stack([log_expit(-log_odds).T, log_expit(log_odds).T])  # label x ballots x nodes
    logs = np.tensordot(labeled, log_chances, axes=2)
    likelihood = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), NEGLIGIBLE))
    weights, odd_chances = _node_weights(likelihood, _line_levels(totals, lean))

    unlabeled = totals - labeled.sum(axis=1)
    negatives, positives = labeled.sum(axis=2).T
    chances = expit(log_odds).T
    expected = positives[:, None] + unlabeled @ chances
    variance = unlabeled @ (chances * (1 - chances))
    points = _quantiles(*_as_betas(weights, expected, variance, totals.sum(axis=1)), bits)

    # The interval reaches 0 if it is plausible that no encounter at all is positive, and likewise 1.
    all_no, all_yes = (weights * np.exp(np.maximum(unlabeled @ log_chances, NEGLIGIBLE))).sum(axis=2)
    points[(positives == 0) & (all_no > POINTS[1]), 1] = 0
    points[(negatives == 0) & (all_yes > POINTS[1]), 2] = 1
    return Posterior(points, odd_chances)


def _line_levels(totals: Ints, lean: Floats) -> sparse.csr_array:
    """Which level each line expects of each model: a table of ones, with (model, level) rows and a column per line."""
    log_odds = logit((totals @ (lean + 0.5) + 0.5) / (totals.sum(axis=1) + 1))
    levels = INTERCEPTS[:, None] + GRADIENTS * (log_odds - log_odds.mean())[:, None, None]
    nearest = np.rint((levels - LEVELS[0]) / LEVEL_STEP).astype(np.int64).clip(0, len(LEVELS) - 1)
    models, lines = np.indices((len(totals), len(LINE_PRIOR))).reshape(2, -1)
    places = (models * len(LEVELS) + nearest.ravel(), lines)
    return sparse.csr_array((np.ones(len(lines)), places), shape=(len(totals) * len(LEVELS), len(LINE_PRIOR)))


def _node_weights(likelihood: Floats, line_levels: sparse.csr_array) -> tuple[Floats, Floats]:
    """Each model's posterior over the nodes (slope, level), and its chance of being odd."""
    models = len(likelihood)
    if_odd = likelihood * ODD_WEIGHTS.ravel()
    if_ordinary = (1 - ODD_PRIOR) * likelihood
    # The chance of a model's labels, as models x shapes x the level expected of it.
    evidence = (if_ordinary.reshape(-1, len(LEVELS)) @ SCATTER.T).reshape(models, len(SHAPE_PRIOR), len(LEVELS))
    evidence += if_odd.sum(axis=1)[:, None, None]

    logs = SHARED_LOG_PRIOR + line_levels.T @ np.log(evidence).swapaxes(1, 2).reshape(-1, len(SHAPE_PRIOR))
    shared = np.exp(np.maximum(logs - logs.max(), NEGLIGIBLE))  # lines x shapes
    shared /= shared.sum()

    # A model's prior is what the others say, so its own evidence is divided out again.
    from_others = (line_levels @ shared).reshape(models, len(LEVELS), -1).swapaxes(1, 2) / evidence
    ordinary = if_ordinary * (from_others.reshape(-1, len(SCATTER)) @ SCATTER).reshape(models, -1)
    odd = if_odd * from_others.sum(axis=(1, 2))[:, None]
    return ordinary + odd, odd.sum(axis=1)


def _as_betas(weights: Floats, expected: Floats, variance: Floats, sizes: Ints) -> tuple[Floats, Floats, Floats]:
    """Each model's rate as a mixture of betas: their weights and two parameters, each as models x bands.

    At a node, a model's number of positives t has this mean and variance, and its rate is Beta(t + 1/2, N - t + 1/2).
    Nodes with similar rates are merged into one beta with their first two moments.
    """
    size = sizes[:, None]
    mean = (expected + 0.5) / (size + 1)
    square = ((expected + 0.5) * (expected + 1.5) + variance) / ((size + 1) * (size + 2))
    edges = np.sin(np.linspace(0, np.pi / 2, BANDS + 1)[1:-1]) ** 2  # narrower near 0 and 1, as the betas are
    bands = (np.searchsorted(edges, mean) + BANDS * np.arange(len(sizes))[:, None]).ravel()

    def summed(terms: Floats) -> Floats:
        return np.bincount(bands, terms.ravel(), BANDS * len(sizes)).astype(np.float64).reshape(-1, BANDS)

    mass = summed(weights)
    with np.errstate(invalid="ignore"):  # an empty band has no moments, and is never used
        first, second = summed(weights * mean) / mass, summed(weights * square) / mass
    strength = (first - second) / (second - first**2)
    return mass, first * strength, (1 - first) * strength


def _quantiles(mass: Floats, a: Floats, b: Floats, bits: int) -> Floats:
    """Bisect each model's mixture for its median and the ends of its interval."""
    used = mass > 0.5 ** (bits + 2)
    models = np.nonzero(used)[0]
    mixing = (models == np.arange(len(mass))[:, None]) * mass[used]
    a, b = a[used, None], b[used, None]
    points = np.full((len(mass), len(POINTS)), 0.5)
    for bit in range(2, bits + 1):
        below = mixing @ betainc(a, b, points[models])
        points += np.where(below < POINTS, 1, -1) * 0.5**bit
    return points
