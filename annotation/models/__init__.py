from .raters import Panel, Rater, RaterKind, RubricVersion, Scoring, Unblinding
from .releases import Release, ReleaseDetails
from .reviews import Label, Review, ReviewKind, ReviewState
from .samples import PracticeItem, QueueEntry, Sample, SampleEntry

__all__ = [
    "Label",
    "Panel",
    "PracticeItem",
    "QueueEntry",
    "Rater",
    "RaterKind",
    "Release",
    "ReleaseDetails",
    "Review",
    "ReviewKind",
    "ReviewState",
    "RubricVersion",
    "Sample",
    "SampleEntry",
    "Scoring",
    "Unblinding",
]
