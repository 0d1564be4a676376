"""Encounters that are word for word the same, of which physicians read one."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from annotation.stats.ratings import MISSING


def share_labels(labels: NDArray[np.int8], originals: Mapping[int, int]) -> NDArray[np.int8]:
    """Gives each drawn copy with no label of its own that of the encounter that was read in its place.

    `originals` maps the one's position to the other's. It must hold only copies that were drawn: a text with many
    copies is more likely to be read, and would otherwise count for its copies twice over.
    """
    shared = labels.copy()
    for copy, original in originals.items():
        if labels[copy] == MISSING:
            shared[copy] = labels[original]
    return shared
