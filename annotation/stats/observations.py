"""Judges' votes and physicians' labels for one yes-or-no outcome, and the counts that the estimators work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from annotation.stats.ratings import MISSING, Floats, Ints, as_ratings

WRONG_LENGTH = "Every sequence must have one entry for each encounter."


@dataclass(frozen=True)
class PlannedSample:
    """The sample as it would be had no odd model been topped up, with one entry per encounter."""

    probabilities: Sequence[float]
    drawn: Sequence[bool]


@dataclass(frozen=True)
class Observations:
    """One entry per encounter that the outcome applies to."""

    groups: Sequence[str]  # the model under test
    yes_votes: Sequence[int]
    votes_cast: Sequence[int]
    labels: Sequence[int]  # 1, 0 or MISSING; only labels that were drawn at random
    probabilities: Sequence[float]  # of inclusion in the sample; 0 if never eligible
    judges: int  # seats on the panel
    planned: PlannedSample | None = None  # needed only once an odd model has been topped up

    def without_top_ups(self) -> "Observations":
        """Only the planned sample. A top-up follows the judges' errors, so it would bias a figure over all models."""
        if self.planned is None:
            return self
        self._check_length(self.planned.probabilities, self.planned.drawn)
        labels = np.where(self.planned.drawn, self.labels, MISSING).tolist()
        return replace(self, labels=labels, probabilities=self.planned.probabilities, planned=None)

    def with_skipped_as(self, label: int, skipped: Sequence[bool]) -> "Observations":
        """Give this label to the drawn encounters that were skipped and have none.

        Physicians may skip just the transcripts that judges get wrong. The rates with 0 and with 1 bracket that.
        """
        self._check_length(skipped)
        unread = np.logical_and(skipped, np.equal(self.labels, MISSING))
        return replace(self, labels=np.where(unread, label, self.labels).tolist())

    def _check_length(self, *columns: Sequence[object]) -> None:
        if any(len(column) != len(self.groups) for column in (self.labels, *columns)):
            raise ValueError(WRONG_LENGTH)


@dataclass(frozen=True)
class Votes:
    """Encounters by group and ballot. A ballot is a distinct pair of votes cast and yes votes."""

    names: list[str]
    judges: int
    yes: Ints  # per ballot
    cast: Ints  # per ballot
    totals: Ints  # groups x ballots

    @property
    def share(self) -> Floats:
        return np.where(self.cast > 0, self.yes / np.maximum(self.cast, 1), 0.5)

    @property
    def lean(self) -> Floats:
        """Per ballot, from -1/2 for a unanimous no to 1/2 for a unanimous yes. A lost vote counts as half a yes."""
        return (self.yes - self.cast / 2) / max(self.judges, 1)

    def by_stratum(self, counts: Ints) -> Ints:
        """Merge the last axis into one stratum per yes count, plus one if any ballot lacks a vote."""
        stratum = np.where(self.cast < self.judges, self.judges + 1, self.yes)
        return counts @ np.eye(max(self.judges, stratum.max()) + 1, dtype=np.int64)[stratum]


@dataclass(frozen=True)
class Sample:
    """Labeled encounters as runs x groups x label x ballots. Real data is one run; the planner imagines many."""

    counts: Ints
    weights: Floats  # summed; those of a group with labels add up to its number of encounters
    squares: Floats  # summed squares of the weights

    @classmethod
    def evenly_drawn(cls, votes: Votes, counts: Ints) -> "Sample":
        weight = (votes.totals.sum(axis=1) / np.maximum(counts.sum(axis=(2, 3)), 1))[:, :, None, None]
        return cls(counts, counts * weight, counts * weight**2)


def tabulate(observations: Observations, *, eligible_only: bool) -> tuple[Votes, Sample]:
    """Count the observations. `eligible_only` leaves out encounters that came after their group's last draw."""
    yes, cast, labels, probabilities = _checked(observations)
    names = sorted(set(observations.groups))
    numbers = {name: number for number, name in enumerate(names)}
    groups = np.array([numbers[name] for name in observations.groups], dtype=np.int64)
    if eligible_only:
        keep = (probabilities > 0) | ~np.isin(groups, groups[probabilities > 0])
        groups, yes, cast, labels = groups[keep], yes[keep], cast[keep], labels[keep]
        probabilities = probabilities[keep]

    base = observations.judges + 1
    codes, ballots = np.unique(cast * base + yes, return_inverse=True)
    totals = np.zeros((len(names), len(codes)), dtype=np.int64)
    np.add.at(totals, (groups, ballots), 1)
    votes = Votes([str(name) for name in names], int(observations.judges), codes % base, codes // base, totals)

    labeled = np.flatnonzero(labels != MISSING)
    labeled = labeled[np.argsort(probabilities[labeled])]  # so that rounding does not depend on the given order
    groups, weight = groups[labeled], 1 / probabilities[labeled]
    # Unchanged when a draw is fully labeled. Until then, it keeps a group whose review lags at its true share.
    weight *= totals.sum(axis=1)[groups] / np.bincount(groups, weight)[groups]
    sums = np.zeros((3, 1, len(names), 2, len(codes)))
    for power in range(3):
        np.add.at(sums[power, 0], (groups, labels[labeled], ballots[labeled]), weight**power)
    return votes, Sample(sums[0].astype(np.int64), sums[1], sums[2])


def _checked(observations: Observations) -> tuple[Ints, Ints, Ints, Floats]:
    yes = np.asarray(observations.yes_votes, dtype=np.int64)
    cast = np.asarray(observations.votes_cast, dtype=np.int64)
    labels = as_ratings(observations.labels, dimensions=1, categories=2)
    probabilities = np.asarray(observations.probabilities, dtype=np.float64)
    if {len(yes), len(cast), len(labels), len(probabilities)} != {len(observations.groups)}:
        raise ValueError(WRONG_LENGTH)
    if observations.judges < 0 or not ((yes >= 0) & (yes <= cast) & (cast <= observations.judges)).all():
        raise ValueError("Yes votes cannot exceed the votes cast, nor those the number of judges.")
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError("A probability must lie between 0 and 1.")
    if (probabilities[labels != MISSING] == 0).any():
        raise ValueError("A randomly drawn label cannot have had probability 0.")
    return yes, cast, labels, probabilities
