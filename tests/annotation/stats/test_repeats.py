import numpy as np

from annotation.stats.ratings import MISSING
from annotation.stats.repeats import share_labels


def test_only_a_drawn_copy_with_no_label_of_its_own_takes_its_originals():
    labels = np.array([MISSING, 1, MISSING, 0, MISSING, MISSING], np.int8)
    assert share_labels(labels, {0: 1, 3: 1, 5: 4}).tolist() == [1, 1, MISSING, 0, MISSING, MISSING]
    assert labels[0] == MISSING
