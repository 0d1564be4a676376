"""What an admin can do to a running batch. A call in flight is already paid for, so a pause keeps its reply."""

from collections.abc import Sequence

from django.db import transaction

from encounters import audit
from encounters.errors import ConflictError
from encounters.jobs.clearing import discard
from encounters.llm import endpoints
from encounters.models import Batch, BatchState, Study, WorkState
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study
from encounters.work.leases import ENDED, requeue

from ..judging.panels import open_changes, withdraw_panel
from ..labels.setup import panel_judges
from ..models import JudgingKind, Rater, Review, ReviewState
from .delays import outlook_of
from .progress import batch_progress

CANCELED = "canceled"


def _move(batch: Batch, state: BatchState, event: str, *, allowed: tuple[str, ...], by: User | None) -> None:
    require_role(batch.study, by)
    lock_study(batch.study)
    batch.refresh_from_db()
    progress = batch_progress(batch)
    if batch.state not in allowed or (progress.ran and progress.finished):
        raise ConflictError(f"Batch {batch.number} cannot be {event} now. Its status is “{progress.status}”.")
    batch.state = state
    batch.save(update_fields=["state"])
    audit.record(f"batch.{event}", f"batch {batch.number}", by=by, study=batch.study)


@transaction.atomic
def pause_batch(*, batch: Batch, by: User | None) -> None:
    _move(batch, BatchState.PAUSED, "paused", allowed=(BatchState.STARTED,), by=by)


@transaction.atomic
def unpause_batch(*, batch: Batch, by: User | None) -> None:
    _move(batch, BatchState.STARTED, "resumed", allowed=(BatchState.PAUSED,), by=by)


@transaction.atomic
def requeue_failures(*, batch: Batch, by: User | None) -> None:
    """For a running batch. Its models are not checked again, since one that failed the check would stop them all."""
    _move(batch, BatchState.STARTED, "retried", allowed=(BatchState.STARTED,), by=by)
    requeue(batch.encounters.all())
    requeue(batch.verdicts.all())


def try_paused_models(*, batch: Batch, by: User | None) -> None:
    """Let one call through to each of the batch's models that is resting after an error."""
    require_role(batch.study, by)
    for endpoint in outlook_of(batch).paused:
        endpoints.try_now(endpoint)


@transaction.atomic
def cancel_batch(*, batch: Batch, by: User | None) -> None:
    """What is complete stays. What never began is removed, and what was cut short is failed, and so in no rate."""
    unfinished = (BatchState.CHECKING, BatchState.REFUSED, BatchState.STARTED, BatchState.PAUSED)
    _move(batch, BatchState.CANCELED, "canceled", allowed=unfinished, by=by)
    _hand_back_verdicts(batch)
    withdraw_panel(batch)
    batch.digest = f"{CANCELED}-{batch.number}"  # so that the same plan again is a new batch
    batch.error = ""
    batch.save(update_fields=["digest", "error"])
    batch.probes.filter(state=WorkState.PENDING).delete()
    discard(batch.study, batch.verdicts.filter(state=ReviewState.PENDING))
    # Failed first, which stops every worker's writes; only then is it safe to ask which have nothing to show.
    pending = batch.encounters.filter(state=WorkState.PENDING)
    pending.update(state=WorkState.FAILED, cause=CANCELED, error="The batch was canceled.")
    canceled = batch.encounters.filter(cause=CANCELED)
    unbegun = canceled.filter(lease_token=None, calls=None, doctor_turns=0)
    discard(batch.study, Review.objects.filter(encounter__in=unbegun), unbegun)
    canceled.update(**ENDED)
    _discard_idle_doctors(batch.study)


def _hand_back_verdicts(batch: Batch) -> None:
    """A change of panel takes over what its judges owe to other batches. Those who are on the panel still owe it."""
    study = batch.study
    if open_changes(study).filter(batch=batch).exists():
        owed = batch.verdicts.filter(state=ReviewState.PENDING, rater__in=panel_judges(study))
        for other in study.batches.exclude(state=BatchState.CANCELED):
            owed.filter(encounter__batch=other).update(batch=other)


def _discard_idle_doctors(study: Study) -> None:
    """So that their names are free. A batch that is starting may be about to give one of them encounters."""
    if not study.jobs.filter(finished_at=None, abandoned=False).exists():
        launched = study.doctors.exclude(settings=None)
        discard(study, launched.exclude(pk__in=study.encounters.values("doctor")))


def unfinished_judging(study: Study) -> list[Batch]:
    """The batches that have no doctors, and still have judges to call."""
    going = study.batches.filter(state__in=[BatchState.CHECKING, BatchState.STARTED, BatchState.PAUSED])
    return [batch for batch in going if not batch.plan.get("doctors") and not batch_progress(batch).finished]


def rival_panels(study: Study, judges: Sequence[Rater | None]) -> list[Batch]:
    """The batches that would go on paying for another panel, and for nothing else, if these judges were chosen."""
    trials = set(study.batches.filter(judging__kind=JudgingKind.TRIAL))
    others = (batch for batch in unfinished_judging(study) if batch not in trials)
    return [batch for batch in others if set(study.raters.filter(judgings__batch=batch)) != set(judges)]


def cancel_rival_panels(
    *, study: Study, judges: Sequence[Rater | None], sparing: Batch | None = None, by: User | None
) -> None:
    """For an action that chooses these judges, and has locked the study. None stands for one that is yet to be made."""
    require_role(study, by)
    for batch in rival_panels(study, judges):
        if batch != sparing:
            cancel_batch(batch=batch, by=by)
    for change in open_changes(study).select_related("batch"):  # a batch with doctors goes on, without its judges
        if change.batch != sparing and set(change.judges.all()) != set(judges):
            withdraw_panel(change.batch)
    # The first version of sycoreview queued verdicts outside any batch, and nothing else can stop them.
    others = study.raters.exclude(settings=None).exclude(pk__in=[judge.pk for judge in judges if judge])
    discard(study, Review.objects.filter(rater__in=others, state=ReviewState.PENDING, batch=None))
