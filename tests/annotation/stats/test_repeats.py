from annotation.stats.ratings import MISSING
from annotation.stats.repeats import first_copies, share_labels


def test_only_drawn_copies_take_a_label_and_only_from_a_drawn_one():
    labels = [MISSING, 1, MISSING, 0, 1, MISSING]
    drawn = [True, True, False, True, False, True]
    assert share_labels("aaaabb", labels, drawn) == [1, 1, MISSING, 0, MISSING, MISSING]


def test_each_text_is_counted_at_its_first_copy():
    assert first_copies("abacb") == [0, 1, 3]
