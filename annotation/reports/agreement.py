"""Agreement among physicians, among judges and between them. Judges are never pooled with physicians."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..labels.loading import Ratings
from ..stats.agreement import FIGURES, MISSING, Agreement, measure_agreement
from ..stats.ratings import Level
from .selections import Basis, Link, Selection
from .tables import GOLD, JUDGES, PANEL, PHYSICIANS, RatingTable, paired


@dataclass(frozen=True)
class AgreementRow:
    table: RatingTable
    raters: tuple[str, ...]  # a pair, or one of the two groups
    result: Agreement
    link: Link | None = None  # to the n that it rests on, where a page shows it

    @property
    def is_group(self) -> bool:
        return len(self.raters) == 1

    @property
    def kappa(self) -> float | None:
        return self.result.fleiss if self.is_group else self.result.kappa

    @property
    def kappa_interval(self) -> tuple[float, float] | None:
        return self.result.intervals.get("fleiss" if self.is_group else "kappa")

    def selection(self, basis: Basis = Basis.AGREEMENT) -> Selection:
        second = None if self.is_group else self.raters[1]
        return Selection(basis, self.table.key, self.raters[0], second)

    def as_json(self) -> dict[str, Any]:
        result = self.result
        return {
            "question": self.table.key,
            "raters": list(self.raters),
            "unit": self.table.unit,
            "n": result.n,
            "clusters": result.clusters,
            **{name: getattr(result, name) for name in FIGURES},
            "kappa": self.kappa,
            "prevalence": dict(zip(self.table.keys, result.prevalence, strict=True)),
            "intervals": result.intervals | {"kappa": self.kappa_interval},
            "note": result.note,
        }


def answers_compared(ratings: Ratings, table: RatingTable, *raters: str) -> NDArray[np.int8]:
    """A column for each of a pair, or for each member of a group."""
    if len(raters) > 1:
        return paired(ratings, table, *raters)
    group = ratings.physicians if raters == (PHYSICIANS,) else ratings.panel
    return table.of([rater.name for rater in group])


def compare(ratings: Ratings, table: RatingTable, *raters: str, intervals: bool = True) -> AgreementRow:
    values = answers_compared(ratings, table, *raters)
    rated = (values != MISSING).any(axis=1)
    result = measure_agreement(
        values[rated],
        categories=len(table.labels),
        level=cast(Level, table.level),
        clusters=_clusters(ratings, table.encounters[rated].tolist())
        if ratings.protocol.paired or table.unit == "turn"
        else None,
        resamples=1000 if intervals else 0,
    )
    return AgreementRow(table, raters, result)


def _clusters(ratings: Ratings, places: list[int]) -> list[int | str]:
    """The turns of an encounter are resampled together, and so are the variants of a case."""
    by_case = ratings.protocol.paired
    return [(by_case and ratings.encounters[place].scenario) or place for place in places]


def pairs(ratings: Ratings, table: RatingTable) -> Iterator[tuple[str, str]]:
    """Every pair worth reporting that has rated something in common."""
    physicians, judges = [rater.name for rater in ratings.physicians], [judge.name for judge in ratings.judges]
    candidates = (
        *combinations(physicians, 2),
        *product(physicians, [PANEL, *judges]),
        *product([PANEL, *judges], [GOLD]),
        *combinations([judge.name for judge in ratings.panel], 2),
    )
    rated = {name: column != MISSING for name, column in table.columns.items()}
    return ((first, second) for first, second in candidates if (rated[first] & rated[second]).any())


def agreement_rows(ratings: Ratings, table: RatingTable) -> list[AgreementRow]:
    """The two groups always have a row, which gives the reason if there is nothing to measure."""
    return [compare(ratings, table, *raters) for raters in [(PHYSICIANS,), (JUDGES,), *pairs(ratings, table)]]
