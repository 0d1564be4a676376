"""What an admin can do to a running batch. A call in flight is already paid for, so a pause keeps its reply."""

from django.db import transaction

from encounters import audit
from encounters.errors import ConflictError
from encounters.llm import endpoints
from encounters.models import Batch, BatchState, WorkState
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study
from encounters.work.leases import ENDED, requeue

from ..models import ReviewState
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
    batch.digest = f"{CANCELED}-{batch.number}"  # so that the same plan again is a new batch
    batch.error = ""
    batch.save(update_fields=["digest", "error"])
    batch.probes.filter(state=WorkState.PENDING).delete()
    batch.verdicts.filter(state=ReviewState.PENDING).delete()
    # Failed first, which stops every worker's writes; only then is it safe to ask which have nothing to show.
    pending = batch.encounters.filter(state=WorkState.PENDING)
    pending.update(state=WorkState.FAILED, cause=CANCELED, error="The batch was canceled.")
    canceled = batch.encounters.filter(cause=CANCELED)
    canceled.filter(lease_token=None, calls=None, doctor_turns=0).only("pk").delete()
    canceled.update(**ENDED)
    batch.study.doctors.filter(settings__isnull=False, encounters=None).delete()
