"""Changes a study's rubric, before or after anyone has answered it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from django.db import transaction

from encounters import audit
from encounters.errors import ConflictError, InputError, UndecidedError
from encounters.models import Batch, Study
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study
from encounters.text import digest, listed

from ..batches.judges import ask_about_rubric
from ..labels.acceptance import open_tests
from ..labels.unblinding import is_unblinded
from ..labels.versions import add_version, current_rubric
from ..models import Depth, Review
from ..protocols import protocol_for
from ..protocols.base import Outcome, Protocol
from ..protocols.own_outcomes import under_rubric
from ..rubrics import NOTE, Rubric
from ..rubrics.differences import Differences, differences
from ..rubrics.reading import OutcomeReader
from .cost import Cost, blinded_cost_of, cost_of, judges_to_ask
from .limits import check_fits
from .shown import Shown


class MeaningError(UndecidedError):
    """Words have changed, and nobody has said whether that could change an answer."""


@dataclass(frozen=True)
class RubricChange:
    differences: Differences
    rubric: Rubric  # numbered as the version that it becomes
    to_decide: list[str]  # the questions and flags about which the admin is asked. Empty while nobody has begun
    changed_meaning: list[str]  # those she named, those that were redefined, and those that follow from either
    cost: Cost
    batch: Batch | None = None  # once it is saved, if judges are asked

    @property
    def changes_nothing(self) -> bool:
        return self.differences.old.model_dump() == self.differences.new.model_dump()

    @property
    def shown(self) -> Shown:
        """For a page to send back with the click that saves it."""
        return Shown(
            version=self.rubric.version,
            digest=digest(self.rubric.model_dump(mode="json")),
            changed_meaning=self.changed_meaning,
            reviews=self.cost.reviews,
            out_of_reach=self.cost.out_of_reach,
            calls=self.cost.calls + self.cost.verdicts_under_way,
            ends_focus=self.cost.ends_focus,
        )

    def sentences(self) -> list[str]:
        """What it changes, for the rubric's history."""
        said = self.differences.sentences()
        if self.changed_meaning:
            titles = self.titles(self.changed_meaning)
            said.append(f"That changed the meaning of {titles}, so earlier answers were set aside.")
        return said

    def titles(self, keys: list[str]) -> str:
        return listed((f"“{self.rubric.title_of(key)}”" for key in keys), limit=len(keys))


def plan_change(
    study: Study, rubric: Rubric, changed_meaning: Collection[str] = (), viewer: User | None = None
) -> RubricChange:
    """What saving this rubric would do. It only reads, and raises RubricError for one that the study cannot use.

    `changed_meaning` names the questions and flags to which the new words could change an answer. A `viewer` who
    is blinded gets the most that it could cost.
    """
    current = current_rubric(study)
    check_fits(rubric, protocol_for(study.protocol), current)
    found = differences(current, rubric)
    if unknown := set(changed_meaning) - set(rubric.keys):
        raise InputError(f"“{min(unknown)}” is not a question or a flag of the rubric ({', '.join(rubric.keys)}).")
    version = current.version + 1
    if not has_begun(study):
        return RubricChange(found, rubric.as_version(version, dict.fromkeys(rubric.keys, 1)), [], [], Cost())
    changed = found.with_followers({*found.redefined, *set(changed_meaning).intersection(found.to_decide)})
    meanings = {key: version if key in (*changed, *found.added) else current.meaning_of(key) for key in rubric.keys}
    numbered = rubric.as_version(version, meanings)
    cost = blinded_cost_of if viewer and not is_unblinded(study, viewer) else cost_of
    return RubricChange(found, numbered, found.to_decide, changed, cost(study, numbered))


def has_begun(study: Study) -> bool:
    """Whether anyone has answered, or may be about to. An import under way has read the rubric too."""
    if study.acceptances.exists():
        return True
    return Review.with_hidden.filter(rater__study=study).exists() or study.jobs.filter(finished_at=None).exists()


@transaction.atomic
def change_rubric(
    *,
    study: Study,
    rubric: Rubric,
    changed_meaning: Collection[str] | None = None,
    based_on: int | None = None,
    shown: Shown | None = None,
    by: User | None,
) -> RubricChange:
    """Make this the study's rubric, and ask physicians and judges for what it adds. Doing it twice changes nothing.

    Where words have changed, `changed_meaning` must be given, if only to say that there is none. `based_on` is the
    version that was edited, so that a colleague's change in the meantime is not undone. With `shown`, it saves
    only that change, at no more than that cost.
    """
    require_role(study, by)
    lock_study(study)
    change = plan_change(study, rubric, changed_meaning or ())
    if change.changes_nothing:
        return change
    if based_on not in (None, change.differences.old.version):
        raise ConflictError("Someone changed the rubric after you began to edit it, so nothing was saved.")
    if change.to_decide and changed_meaning is None:
        raise MeaningError(f"Could the new words change an answer to any of {', '.join(change.to_decide)}?")
    if shown:
        shown.check_covers(change.shown)
    _require_tests_unaffected(study, change)
    add_version(study, change.rubric, change.sentences(), by)
    _forget_in_reopened(study, change)
    if change.cost.ends_focus:
        study.queue.filter(depth=Depth.FOCUSED).update(words=None)
    facts = {"changes": change.sentences(), "reviews_asked": change.cost.reviews, "judge_calls": change.cost.calls}
    audit.record("rubric.changed", f"version {change.rubric.version}", by=by, study=study, new=facts)
    if change.cost.calls or change.cost.verdicts_under_way:
        return replace(change, batch=ask_about_rubric(study=study, judges=judges_to_ask(study), by=by))
    return change


def _require_tests_unaffected(study: Study, change: RubricChange) -> None:
    """The readings of an acceptance test must all answer the questions as they were meant when it was locked."""
    protocol, old = protocol_for(study.protocol), change.differences.old
    before, after = ({each.key: each for each in under_rubric(protocol, it).outcomes} for it in (old, change.rubric))
    touched = {*change.changed_meaning, *change.differences.removed}
    for test in open_tests(study):
        for key in set(test.items.values_list("outcome", flat=True)):
            definition = before[key].definition
            read = OutcomeReader(old, definition).keys if definition else _always_read(protocol)
            if touched.intersection(read) or key not in after or _reading(after[key]) != _reading(before[key]):
                raise ConflictError(
                    f"Acceptance test {test.number} is undecided, and this would change what it counts, so nothing was "
                    "saved. Let it finish, or withdraw it."
                )


def _always_read(protocol: Protocol) -> list[str]:
    return [each.key for each in protocol.rubric.questions if not protocol.rubric.is_optional(each)]


def _reading(outcome: Outcome) -> object:
    return outcome.definition and outcome.definition.model_dump(exclude={"title"})


def _forget_in_reopened(study: Study, change: RubricChange) -> None:
    """What a reopened review can go back to must not bring an answer back under another meaning."""
    standing = {NOTE, *change.rubric.keys} - {*change.changed_meaning, *change.differences.added}
    reviews = Review.objects.filter(rater__study=study).exclude(last_submitted__isnull=True, draft__isnull=True)
    for review in reviews.select_for_update(no_key=True, of=["self"]).order_by("pk"):
        for name in ("last_submitted", "draft"):
            if rows := getattr(review, name):
                setattr(review, name, [row for row in rows if row[1] in standing])
        review.save(update_fields=["last_submitted", "draft"])
