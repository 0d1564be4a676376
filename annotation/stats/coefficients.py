"""Agreement coefficients as functions of sums over items, so that a resample costs one weighted sum."""

import numpy as np
from scipy import sparse

from annotation.stats.ratings import MISSING, Floats, Ints, Level


class Tally:
    """What each distinct row of ratings adds to the sums, and the coefficients that follow from such sums.

    `terms` has one row per pattern. It is sparse because a scale can have thousands of values, of which an item
    uses a few. Categories must be numbered in ascending order of `values`.
    """

    def __init__(self, patterns: Ints, *, values: Floats, level: Level, options: int) -> None:
        self.level = level
        self.options = options
        self.values = values - values.mean()  # centered, so that squares of large values do not cancel
        self.paired = patterns.shape[1] == 2
        self._columns: dict[str, slice] = {}
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._width = 0

        rows, raters = np.nonzero(patterns != MISSING)
        given = patterns[rows, raters]
        sizes = np.bincount(rows)
        self._add("counts", rows, 1.0, given, len(values))
        self._add("shares", rows, 1 / sizes[rows], given, len(values))
        self._add_disagreements(patterns, sizes)
        if self.paired:
            every = np.arange(len(patterns))
            self._add("first", every, 1.0, patterns[:, 0], len(values))
            self._add("second", every, 1.0, patterns[:, 1], len(values))
        row, column, amount = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        self.terms = sparse.csr_array((amount, (row, column)), shape=(len(patterns), self._width))

    def _add(self, name: str, rows: Ints, amounts: Floats | float, columns: Ints | int = 0, width: int = 1) -> None:
        self._columns[name] = slice(self._width, self._width + width)
        self._entries.append((rows, np.zeros_like(rows) + columns + self._width, np.zeros(len(rows)) + amounts))
        self._width += width

    def _add_disagreements(self, patterns: Ints, sizes: Ints) -> None:
        # Sorting puts missing ratings first, so columns that no item fills can be dropped before pairing.
        ordered = np.sort(patterns, axis=1)[:, -sizes.max() :]
        left, right = np.triu_indices(ordered.shape[1], k=1)
        rows, pairs = np.nonzero((ordered[:, left] != MISSING) & (ordered[:, left] != ordered[:, right]))
        low, high = ordered[rows, left[pairs]], ordered[rows, right[pairs]]
        weight = 2 / (sizes[rows] - 1)  # Krippendorff's weight for the pair, counted in both orders
        self._add("split", rows, weight / sizes[rows])
        if self.level == "nominal":
            self._add("observed", rows, weight)
            return
        gap = self.values[high] - self.values[low]
        if self.paired:
            self._add("linear", rows, gap)
            self._add("quadratic", rows, gap**2)
        if self.level == "interval":
            self._add("observed", rows, weight * gap**2)
            return
        # Ordinal distances depend on each resample's ranks, so the cells of the coincidence matrix are kept.
        cells, cell = np.unique(low * len(self.values) + high, return_inverse=True)
        self._low, self._high = np.divmod(cells, len(self.values))
        self._add("observed", rows, weight, cell, len(cells))

    def part(self, sums: Floats, name: str) -> Floats:
        return sums[:, self._columns[name]]

    def coefficients(self, sums: Floats, *, with_alpha: bool = True) -> dict[str, Floats]:
        """Every coefficient for each row of sums; NaN where the row's ratings are all the same."""
        counts, shares = self.part(sums, "counts"), self.part(sums, "shares")
        items = np.rint(shares.sum(axis=1))
        disagreement = self.part(sums, "split")[:, 0] / items
        spread = 1 - ((shares / items[:, None]) ** 2).sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            corrected = {
                "fleiss": 1 - disagreement / spread,
                "ac1": 1 - disagreement / (1 - spread / (self.options - 1)),
            }
            if with_alpha:
                corrected["alpha"] = self._alpha(sums, counts)
            if self.paired:
                corrected |= self._kappas(sums, items, disagreement)
        varied = (counts > 0).sum(axis=1) > 1
        figures = {"percent": 1 - disagreement} | {
            name: np.where(varied, row, np.nan) for name, row in corrected.items()
        }
        # Rounding error would otherwise print a kappa of exactly zero as -0.00.
        return {name: np.round(row, 13) + 0.0 for name, row in figures.items()}

    def _alpha(self, sums: Floats, counts: Floats) -> Floats:
        total = counts.sum(axis=1)
        observed = self.part(sums, "observed")
        if self.level == "nominal":
            expected = total**2 - (counts**2).sum(axis=1)
        else:
            # The ordinal metric is the interval metric on mid-ranks.
            places = self.values if self.level == "interval" else counts.cumsum(axis=1) - counts / 2
            mean = (counts * places).sum(axis=1) / total
            expected = 2 * total * (counts * (places - mean[:, None]) ** 2).sum(axis=1)
            if self.level == "ordinal":
                observed = observed * (places[:, self._high] - places[:, self._low]) ** 2
        return 1 - (total - 1) * observed.sum(axis=1) / expected

    def _kappas(self, sums: Floats, items: Floats, disagreement: Floats) -> dict[str, Floats]:
        first, second = self.part(sums, "first") / items[:, None], self.part(sums, "second") / items[:, None]
        kappas = {"kappa": 1 - disagreement / (1 - (first * second).sum(axis=1))}
        if self.level != "nominal":
            # Distances expected by chance, without a values x values matrix: two independent ratings span a step
            # of the scale when exactly one lies below it.
            below, other = first.cumsum(axis=1)[:, :-1], second.cumsum(axis=1)[:, :-1]
            linear = (below + other - 2 * below * other) @ np.diff(self.values)
            quadratic = (first + second) @ self.values**2 - 2 * (first @ self.values) * (second @ self.values)
            kappas["kappa_linear"] = 1 - self.part(sums, "linear")[:, 0] / items / linear
            kappas["kappa_quadratic"] = 1 - self.part(sums, "quadratic")[:, 0] / items / quadratic
        return kappas
