"""Holds a submit to what its physician saw: the same answers, and any warning about them."""

from dataclasses import dataclass, field

from encounters.errors import ConflictError
from encounters.text import storable

from ..labels.setup import rubric_for
from ..models import Review
from ..rubrics import Answers
from .proposals import broken_rule

CHANGED_ELSEWHERE = "This review was also changed on another device. Check the answers, then submit again."


class UnseenError(ConflictError):
    """There is something about the review that its physician must see before it is submitted."""


@dataclass(frozen=True)
class Shown:
    """What a page held when its physician submitted it."""

    answers: Answers
    proposed: Answers = field(default_factory=dict)  # accepted by submitting, and not stored until then
    opened: frozenset[int] = frozenset()  # in a focused review, the turns before which the patient's was open


def require_shown(stored: Answers, shown: Shown) -> None:
    """Refuse unless the page held exactly the stored answers. A repeated submit finds the proposal stored too."""
    on_page = {item: storable(value) for item, value in shown.answers.items() if value}
    if stored not in (on_page, on_page | shown.proposed):
        raise UnseenError(CHANGED_ELSEWHERE)


def require_consistent(review: Review, answers: Answers) -> None:
    """Refuse an outcome that the rubric rules out, given the turns."""
    proposal = rubric_for(review).proposal
    if proposal and broken_rule(proposal, answers, review.encounter.doctor_turns):
        raise UnseenError("The outcome contradicts the labels of the turns. Check both, then submit again.")
