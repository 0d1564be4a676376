"""Which work a batch is waiting for, and whether all of it waits on models that do not answer."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q, QuerySet

from encounters.llm.silence import silences
from encounters.models import Batch, BatchState, Encounter, Endpoint, WorkState

from ..models import Review, ReviewState


def expected_verdicts(batch: Batch) -> QuerySet[Review]:
    """Nothing plays the encounters of another batch that has stopped, so waiting for theirs would never end."""
    stopped = batch.study.batches.filter(state__in=[BatchState.REFUSED, BatchState.PAUSED]).exclude(pk=batch.pk)
    return batch.verdicts.exclude(encounter__state=WorkState.FAILED).exclude(
        encounter__state=WorkState.PENDING, encounter__batch__in=stopped
    )


def waits_only_for_paused_models(batch: Batch) -> bool:
    return _waits_only_for(batch, _paused(), [])


def waits_for_silent_models(batch: Batch) -> bool:
    """Whether none of its work can move until a silent model replies, or a paused one works again."""
    silent = [endpoint.pk for endpoint in silences(batch.study)]
    return bool(silent) and _waits_only_for(batch, _paused(), silent)


def _paused() -> list[int]:
    return list(Endpoint.objects.exclude(error="").values_list("pk", flat=True))


def _waits_only_for(batch: Batch, paused: Collection[int], silent: Collection[int]) -> bool:
    models = [*paused, *silent]
    if not models:
        return False
    verdicts = expected_verdicts(batch).filter(state=ReviewState.PENDING)
    awaited = Encounter.objects.filter(Q(batch=batch) | Q(pk__in=verdicts.values("encounter")), state=WorkState.PENDING)
    # A test call goes out even to a paused model.
    stuck_probe = Q(settings__endpoint__in=paused, request__isnull=False) | Q(settings__endpoint__in=silent)
    work: list[tuple[QuerySet[Any], Q]] = [
        (awaited, Q(doctor__settings__endpoint__in=models) | Q(batch__patient__endpoint__in=models)),
        (verdicts.filter(encounter__state=WorkState.COMPLETE), Q(rater__settings__endpoint__in=models)),
        (batch.probes.filter(state=WorkState.PENDING), stuck_probe),
    ]
    if batch.state == BatchState.CHECKING:
        work = work[2:]
    return any(rows.filter(stuck).exists() for rows, stuck in work) and not any(
        rows.exclude(stuck).exists() for rows, stuck in work
    )
