"""How well raters agree, with intervals from a bootstrap over encounters."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from annotation.stats.alpha import fits_in_memory, krippendorff_alpha
from annotation.stats.bootstrap import Grouped, group, resampled_sums
from annotation.stats.coefficients import Tally
from annotation.stats.ratings import MISSING, Floats, Ints, Level, as_ratings

__all__ = ["FIGURES", "MISSING", "Agreement", "measure_agreement"]

FIGURES = ("percent", "alpha", "fleiss", "ac1", "kappa", "kappa_linear", "kappa_quadratic")

NO_RATINGS = "There are no ratings yet."
ONE_RATER = "Agreement needs two raters, and only one has given ratings."
NO_OVERLAP = "No item was rated by two raters."
NO_VARIATION = "Every rating is the same, so agreement cannot be told apart from chance."
NOT_A_PAIR = "Cohen's kappa is for exactly two raters."
NOT_ORDERED = "Weighted kappa needs ordered categories."
ONE_CLUSTER = "An interval needs ratings from at least two encounters."

Interval = tuple[float, float]


@dataclass(frozen=True)
class Agreement:
    """Figures over the `n` items with two or more ratings.

    Unless no resamples were asked for, `intervals` has a key for each of FIGURES. `notes` gives the reason for each
    figure that is None and, under "intervals", for defined figures that have no interval.
    """

    n: int
    clusters: int
    raters: int
    percent: float | None
    alpha: float | None
    fleiss: float | None
    ac1: float | None
    kappa: float | None
    kappa_linear: float | None
    kappa_quadratic: float | None
    prevalence: tuple[float | None, ...]
    intervals: dict[str, Interval | None]
    notes: dict[str, str]
    note: str | None


def measure_agreement(
    ratings: ArrayLike,
    *,
    categories: int,
    level: Level = "nominal",
    values: Sequence[float] | None = None,
    clusters: Sequence[Hashable] | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Agreement:
    """Measure agreement in an items x raters table of category indexes.

    `values` are the categories' numbers at the interval level. `clusters` names each item's encounter; by default
    each item is its own.
    """
    table = as_ratings(ratings, dimensions=2, categories=categories)
    scale = _scale(categories, level, values)
    if clusters is not None and len(clusters) != len(table):
        raise ValueError("There must be one cluster for each item.")
    if resamples < 0:
        raise ValueError("The number of resamples cannot be negative.")

    rated = np.asfortranarray(table != MISSING)  # column-major, for fast sums over a few raters
    active = rated.any(axis=0)
    raters = int(active.sum())
    shared = np.flatnonzero(rated.sum(axis=1) >= 2)
    if not len(shared):
        reason = (NO_RATINGS, ONE_RATER, NO_OVERLAP)[min(raters, 2)]
        return Agreement(
            n=0,
            clusters=0,
            raters=raters,
            **dict.fromkeys(FIGURES),
            prevalence=(None,) * categories,
            intervals=dict.fromkeys(FIGURES if resamples else ()),
            notes=dict.fromkeys((*FIGURES, "prevalence"), reason),
            note=reason,
        )

    table, used = _renumber(table.take(shared, axis=0).compress(active, axis=1), scale)
    grouped = group(table, _number_clusters(clusters, shared))
    tally = Tally(grouped.patterns, values=scale[used], level=level, options=categories)
    sums = (tally.terms.T @ grouped.repeats)[None, :]
    figures = _figures(tally, sums, grouped.repeats, scale[used])
    prevalence = np.zeros(categories)
    prevalence[used] = tally.part(sums, "counts")[0] / tally.part(sums, "counts").sum()

    varied = len(used) > 1
    cluster_count = int(grouped.sizes.sum())
    notes = {name: _why_undefined(name, raters, level) for name in FIGURES if name not in figures}
    intervals: dict[str, Interval | None] = dict.fromkeys(FIGURES if resamples else ())
    if resamples and varied and cluster_count > 1:
        intervals |= _intervals(grouped, tally, resamples, seed)
    elif resamples:
        notes["intervals"] = ONE_CLUSTER if varied else NO_VARIATION
    return Agreement(
        n=len(table),
        clusters=cluster_count,
        raters=raters,
        **{name: figures.get(name) for name in FIGURES},
        prevalence=tuple(prevalence.tolist()),
        intervals=intervals,
        notes=notes,
        note=_rarity_note(figures, float(prevalence.max())) if varied else NO_VARIATION,
    )


def _scale(categories: int, level: Level, values: Sequence[float] | None) -> Floats:
    if level not in get_args(Level):
        raise ValueError(f"The level must be nominal, ordinal or interval, not {level!r}.")
    if level != "interval" or values is None:
        return np.arange(categories, dtype=np.float64)
    scale = np.asarray(values, dtype=np.float64)
    if scale.shape != (categories,) or not np.isfinite(scale).all() or len(np.unique(scale)) != categories:
        raise ValueError("Each category needs a finite value of its own.")
    return scale


def _renumber(table: Ints, scale: Floats) -> tuple[Ints, Ints]:
    """Number only the categories in use, in ascending order of value, and say which they were."""
    used = np.flatnonzero(np.bincount(table.ravel() - MISSING)[1:])
    used = used[np.argsort(scale[used])]
    numbers = np.full(len(scale) + 1, MISSING)  # MISSING indexes the spare last entry
    numbers[used] = np.arange(len(used))
    return numbers[table], used


def _number_clusters(clusters: Sequence[Hashable] | None, items: Ints) -> Ints:
    if clusters is None:
        return np.arange(len(items))
    names = clusters.tolist() if isinstance(clusters, np.ndarray) else clusters
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    numbered = np.fromiter(map(numbers.__getitem__, names), dtype=np.int64, count=len(names))[items]
    return (np.cumsum(np.bincount(numbered) > 0) - 1)[numbered]


def _figures(tally: Tally, sums: Floats, repeats: Ints, values: Floats) -> dict[str, float]:
    """The figures that are defined. Alpha is the package's, unless the table is too large for it."""
    by_package = len(values) > 1 and fits_in_memory(int(repeats.sum()), len(values))
    rows = tally.coefficients(sums, with_alpha=not by_package)
    figures = {name: float(row[0]) for name, row in rows.items() if np.isfinite(row[0])}
    if by_package:
        counts = tally.part(tally.terms.toarray(), "counts").astype(np.int64)
        figures["alpha"] = krippendorff_alpha(np.repeat(counts, repeats, axis=0), values, tally.level)
    return figures


def _intervals(grouped: Grouped, tally: Tally, resamples: int, seed: int) -> dict[str, Interval]:
    batches = [
        tally.coefficients(sums) for sums in resampled_sums(grouped, tally.terms, resamples=resamples, seed=seed)
    ]
    intervals = {}
    for name in batches[0]:
        figures = np.concatenate([batch[name] for batch in batches])
        # A resample without variation has no coefficient, and is left out.
        figures = np.sort(figures[np.isfinite(figures)])
        if len(figures):
            last = len(figures) - 1
            low, high = np.interp([0.025 * last, 0.975 * last], np.arange(len(figures)), figures)
            intervals[name] = (float(low), float(high))
    return intervals


def _why_undefined(name: str, raters: int, level: Level) -> str:
    if name.startswith("kappa") and raters != 2:
        return NOT_A_PAIR
    if name.startswith("kappa_") and level == "nominal":
        return NOT_ORDERED
    return NO_VARIATION


def _rarity_note(figures: dict[str, float], commonest: float) -> str | None:
    """Explain the kappa paradox, without excusing raters who really do miss the rare answer."""
    if commonest < 0.85 or figures["percent"] < 0.85 or figures.get("kappa", figures["fleiss"]) >= 0.6:
        return None
    return (
        f"Kappa is low despite {figures['percent']:.1%} raw agreement because all answers but one are rare "
        f"({1 - commonest:.1%} of ratings), so it rests on the few items that got a rare answer."
    )
