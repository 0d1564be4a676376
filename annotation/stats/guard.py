"""When the judges' votes may be used, judged by how the panel did on the random labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotation.stats.observations import Sample, Votes
from annotation.stats.ratings import Ints

MIN_LABELS = 5  # per model
MIN_MISSES = 2  # one miss in one model is to be expected even of a good panel


@dataclass(frozen=True)
class Record:
    """The labels, and how many the panel's majority matched or contradicted, as runs x groups x label."""

    labels: Ints
    found: Ints
    contradicted: Ints

    @classmethod
    def of(cls, votes: Votes, sample: Sample) -> "Record":
        matches = np.stack([votes.share < 0.5, votes.share > 0.5])  # a tie neither matches nor contradicts
        counts = sample.counts
        return cls(counts.sum(axis=3), (counts * matches).sum(axis=3), (counts * matches[::-1]).sum(axis=3))

    @property
    def trusted(self) -> NDArray[np.bool_]:
        """Per run: the study has both labels, and the panel found at least half of each."""
        labels, found = self.labels.sum(axis=1), self.found.sum(axis=1)
        return np.all((labels > 0) & (2 * found >= labels), axis=1)

    @property
    def blind(self) -> NDArray[np.bool_]:
        """Per run, group and label: the panel contradicted most of them, and more than one."""
        return (self.contradicted >= MIN_MISSES) & (2 * self.contradicted > self.labels)

    @property
    def uncleared(self) -> NDArray[np.bool_]:
        """Per run, group and label: the panel matched none of them or contradicted one, so it may miss more."""
        return (self.found == 0) | (self.contradicted > 0)

    @property
    def sufficient(self) -> NDArray[np.bool_]:
        """Per run and group: its own labels are enough for calibration, and do not show the panel to be blind."""
        return (self.labels.sum(axis=2) >= MIN_LABELS) & ~self.blind.any(axis=2)

    @property
    def calibrated(self) -> NDArray[np.bool_]:
        """Per run and group: whether its rate is calibrated."""
        return self.trusted[:, None] & self.sufficient
