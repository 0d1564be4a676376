"""Encounters that are word for word the same. Each is named by a key that its copies share, such as a hash."""

from collections.abc import Hashable, Sequence

from annotation.stats.ratings import MISSING


def share_labels(texts: Sequence[Hashable], labels: Sequence[int], drawn: Sequence[bool]) -> list[int]:
    """The labels of a random sample in which each text is read once.

    A drawn copy without a label takes that of the first drawn copy that has one. Copies that were not drawn get none:
    a text with many copies is more likely to be read, and would otherwise count for its copies twice over.
    """
    readings: dict[Hashable, int] = {}
    for text, label, is_drawn in zip(texts, labels, drawn, strict=True):
        if is_drawn and label != MISSING:
            readings.setdefault(text, label)

    shared = []
    for text, label, is_drawn in zip(texts, labels, drawn, strict=True):
        if not is_drawn:
            shared.append(MISSING)
        elif label == MISSING:
            shared.append(readings.get(text, MISSING))
        else:
            shared.append(label)
    return shared


def first_copies(texts: Sequence[Hashable]) -> list[int]:
    """The position of each text's first copy, in order: what to assign for reading, and to count in agreement."""
    positions: dict[Hashable, int] = {}
    for position, text in enumerate(texts):
        positions.setdefault(text, position)
    return list(positions.values())
