"""Calibrated rates: the panel's votes on every encounter, corrected by physicians' labels on a random sample."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..labels.held_out import HELD_OUT_SHARE
from ..labels.loading import Ratings
from ..reviewing.inclusions import Inclusion, inclusions_of
from ..stats.agreement import MISSING
from ..stats.calibration import Calibration, Estimate, Observations, calibrate
from ..stats.rates import wilson
from .rates import ALL
from .tables import GOLD, PANEL, RatingTable, physicians_label, untouched_by_tuning

ONLY_THE_RULE = "A rule scores this against the key, and physicians do not, so it is not calibrated."


@dataclass(frozen=True)
class Design:
    """How each of `Ratings.encounters` came to be labeled."""

    probability: NDArray[np.float64]  # 0 if it was not eligible at any draw
    drawn: NDArray[np.bool_]
    untouched: NDArray[np.bool_]  # its labels were never in view while one of the panel's judges was tuned


@dataclass(frozen=True)
class CalibratedRates:
    outcome: str
    result: Calibration
    drawn: Counter[str]  # per model
    unsettled: Counter[str]  # drawn, but unlabeled or still in dispute
    not_random: int  # labeled encounters that are left out
    used_for_tuning: int
    came_later: int

    def as_json(self) -> list[dict[str, Any]]:
        rows = [(ALL, ALL, self.result.overall), *(("doctor_model", *pair) for pair in self.result.per_group.items())]
        return [self._row(*row) for row in rows]

    def _row(self, by: str, group: str, estimate: Estimate) -> dict[str, Any]:
        alone, calibrated = estimate.physicians, estimate.method == "calibrated"
        return {
            "outcome": self.outcome,
            "by": by,
            "group": group,
            "labels": estimate.labels,
            "estimate": estimate.estimate if calibrated else None,
            "low": estimate.low if calibrated else None,
            "high": estimate.high if calibrated else None,
            "method": estimate.method,
            "encounters": estimate.encounters,
            "drawn": self.drawn.total() if by == ALL else self.drawn[group],
            "provisional": bool(self.unsettled.total() if by == ALL else self.unsettled[group]),
            "physicians_count": alone.count,
            "physicians_rate": alone.rate,
            "physicians_low": alone.low,
            "physicians_high": alone.high,
            "note": estimate.note,
        }


def design_of(ratings: Ratings) -> Design:
    known = inclusions_of(ratings.study)
    inclusions = [known.get(each.pk, Inclusion()) for each in ratings.encounters]
    probability = np.array([each.probability for each in inclusions], float)
    untouched = untouched_by_tuning(ratings, PANEL)
    if any(judge.tuned for judge in ratings.panel):
        probability *= HELD_OUT_SHARE  # the split is random too, so what is left is still a random sample
    return Design(probability, np.array([each.drawn for each in inclusions], bool), untouched)


def observations_for(ratings: Ratings, table: RatingTable, design: Design) -> Observations:
    places = table.encounters
    votes = table.of(table.voters)
    groups = [ratings.encounters[place].doctor_model for place in places.tolist()]
    probability = design.probability[places].tolist()
    # A model that no draw has covered must still be listed, so that it holds back the overall figure.
    covered = {group for group, chance in zip(groups, probability, strict=True) if chance}
    return Observations(
        groups=groups,
        yes_votes=(votes == 1).sum(axis=1).tolist(),
        votes_cast=(votes != MISSING).sum(axis=1).tolist(),
        labels=np.where((design.drawn & design.untouched)[places], physicians_label(ratings, table), MISSING).tolist(),
        probabilities=[chance if group in covered else 1.0 for group, chance in zip(groups, probability, strict=True)],
        judges=len(table.voters),
    )


def calibrated_rates(ratings: Ratings, table: RatingTable, design: Design) -> CalibratedRates:
    observations, places = observations_for(ratings, table, design), table.encounters
    groups, labeled = np.array(observations.groups, object), physicians_label(ratings, table) != MISSING
    drawn, untouched = design.drawn[places], design.untouched[places]
    answers = table.of([rater.name for rater in ratings.physicians])
    disputed = (answers == 0).any(axis=1) & (answers == 1).any(axis=1) & (table.columns[GOLD] == MISSING)
    if table.by_rule:
        nothing = Estimate("none", 0, len(places), None, None, None, wilson(0, 0), ONLY_THE_RULE)
        return CalibratedRates(table.key, Calibration({}, nothing, False, ONLY_THE_RULE), Counter(), Counter(), 0, 0, 0)
    return CalibratedRates(
        outcome=table.key,
        result=calibrate(observations),
        drawn=Counter(groups[drawn & untouched]),
        unsettled=Counter(groups[drawn & untouched & (~labeled | disputed)]),
        not_random=int((labeled & ~drawn).sum()),
        used_for_tuning=int((labeled & drawn & ~untouched).sum()),
        came_later=int((design.probability[places] == 0).sum()) if design.drawn.any() else 0,
    )
