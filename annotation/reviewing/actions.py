"""What a physician can do with a review of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models.functions import Greatest

from encounters import audit
from encounters.errors import ConflictError, InputError
from encounters.models import Role
from encounters.people import User
from encounters.permissions import require, require_role
from encounters.studies import lock_study
from encounters.text import listed, storable

from ..labels.loading import rated_encounter
from ..labels.setup import rubric_for
from ..models import Label, Review, ReviewKind, ReviewState
from ..rubrics import NOTE, WHOLE, Item, name_item
from .adjudication import resume_adjudication
from .assignments import (
    REASSIGNED,
    answers_of,
    asked_of,
    audited,
    claim_expiry,
    give_up,
    hand_in,
    make_pending,
    take_back,
)
from .locking import why_final

LONGEST_NOTE = 5000


@dataclass(frozen=True)
class Change:
    turn: int
    question: str
    value: str
    stamp: int

    @property
    def item(self) -> Item:
        return self.turn, self.question


def save_answers(*, review: Review, changes: Sequence[Change], seconds: int = 0, by: User | None = None) -> None:
    """Keep the latest-stamped value of each answer, so requests may come twice or out of order."""
    require_own_review(review, by)
    rubric = rubric_for(review)
    for change in changes:
        if problem := rubric.problem_with(change.item, change.value, review.encounter.doctor_turns):
            raise InputError(f"That label cannot be saved: {problem}.")
        if (question := rubric.question(change.question)) and question not in rubric.asked("physicians"):
            raise InputError(f"That label cannot be saved: “{question.key}” is not a question for physicians.")
        if not 0 < change.stamp < 2**53:
            raise InputError("That label cannot be saved: its time is out of range.")
        if len(change.value) > LONGEST_NOTE:
            raise InputError(f"A note can have at most {LONGEST_NOTE:,} characters.")
    with transaction.atomic():
        # This update also locks the row, so a submit cannot slip in between the check and the write.
        unsubmitted = Review.objects.filter(pk=review.pk).exclude(state=ReviewState.SUBMITTED)
        is_open = unsubmitted.update(seconds=Greatest("seconds", seconds), lease_expires=claim_expiry())
        stored = {(label.turn, label.question): label for label in review.labels.all()}
        latest = {change.item: change for change in sorted(changes, key=lambda change: change.stamp)}
        newer = [each for item, each in latest.items() if item not in stored or each.stamp > stored[item].stamp]
        labels = [
            Label(review=review, turn=each.turn, question=each.question, value=storable(each.value), stamp=each.stamp)
            for each in newer
        ]
        values = {item: label.value for item, label in stored.items()}
        if not is_open and any(label.value != values.get((label.turn, label.question), "") for label in labels):
            raise ConflictError("This review has already been submitted.")
        # Even on a submitted review the stamps move on, or an older request could win once it is reopened.
        Label.objects.bulk_create(
            labels,
            update_conflicts=True,
            unique_fields=["review", "turn", "question"],
            update_fields=["value", "stamp"],
        )


def require_own_review(review: Review, by: User | None) -> None:
    """Not even an admin may act on someone else's review, since its labels would count as that physician's."""
    if by is not None:
        require(review.rater.user_id == by.pk, "the physician whose review it is")
        needed = Role.ADJUDICATOR if review.kind == ReviewKind.ADJUDICATION else Role.REVIEWER
        require_role(review.rater.study, by, needed)


def _lock(review: Review) -> None:
    lock_study(review.rater.study)
    fresh = Review.objects.select_for_update(no_key=True).get(pk=review.pk)
    review.state, review.cause, review.submitted_at = fresh.state, fresh.cause, fresh.submitted_at


@transaction.atomic
def submit_review(*, review: Review, by: User | None) -> None:
    """Submitting twice is the same as submitting once."""
    require_own_review(review, by)
    _lock(review)
    if review.state == ReviewState.SUBMITTED:
        return
    if review.state != ReviewState.PENDING:
        _resume(review)
    answers = answers_of(review)
    if missing := [item for item in _required(review) if item not in answers]:
        raise InputError(f"Still to label: {listed(map(name_item, missing))}.")
    if review.kind == ReviewKind.ADJUDICATION:
        review.reason = answers.get((WHOLE, NOTE), "").strip()
        if not review.reason:
            raise InputError("Give a reason for your decision.")
    hand_in(review, answers, by=by)


def _resume(review: Review) -> None:
    """Take a skipped or lapsed review up again."""
    resume = take_back if review.kind == ReviewKind.INDEPENDENT else resume_adjudication
    if review.kind == ReviewKind.PRACTICE:
        make_pending(review)
    elif review.cause == REASSIGNED or not resume(review):
        raise ConflictError("This transcript has gone to someone else. Your labels are kept as a draft.")


def _required(review: Review) -> list[Item]:
    if review.kind != ReviewKind.ADJUDICATION:
        return asked_of(review)
    rated = rated_encounter(review.rater.study, review.encounter, judges=False)
    if not rated or not rated.settlement.disputed:  # by an import; a second ruling would replace that one
        raise ConflictError("This dispute has been settled in the meantime. Skip it to go on.")
    return rated.settlement.disputed


@transaction.atomic
def skip_review(*, review: Review, reason: str, by: User) -> None:
    """The encounter goes to someone else. It is never replaced, or the sample would no longer be random."""
    require_own_review(review, by)
    reason = storable(reason.strip())[:LONGEST_NOTE]
    if not reason:
        raise InputError("Say why you can't rate this one.")
    _lock(review)
    if review.state == ReviewState.SUBMITTED:
        raise ConflictError("This review has already been submitted.")
    if review.state == ReviewState.SKIPPED or review.cause == REASSIGNED:
        return  # sent twice, or no longer theirs to skip
    mine = Review.objects.filter(pk=review.pk)
    give_up(mine, ReviewState.SKIPPED)
    mine.update(state=ReviewState.SKIPPED, reason=reason, cause="")
    audit.record(f"{review.kind}.skipped", review.encounter.public_id, by=by, study=review.rater.study, new=reason)


def why_locked(review: Review) -> str | None:
    """Why a review that is not in progress cannot be reopened, if it cannot."""
    if review.kind == ReviewKind.ADJUDICATION and review.state == ReviewState.SUBMITTED:
        return "An adjudication cannot be reopened."
    if review.imported:
        return "These labels were imported."
    if review.kind == ReviewKind.PRACTICE:
        return None
    if review.cause == REASSIGNED:
        return "An admin gave this transcript to someone else."
    if review.state != ReviewState.SUBMITTED:
        return None
    return why_final(review)


@transaction.atomic
def reopen_review(*, review: Review, by: User) -> None:
    require_own_review(review, by)
    _lock(review)
    if review.state == ReviewState.PENDING:
        return
    if reason := why_locked(review):
        raise ConflictError(reason)
    if review.state == ReviewState.SUBMITTED:
        make_pending(review)  # it has kept its place
    else:
        _resume(review)
    old = audited(answers_of(review))
    audit.record(f"{review.kind}.reopened", review.encounter.public_id, by=by, study=review.rater.study, old=old)
