"""How far a batch has got."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Min, Q, QuerySet, Sum, TextChoices

from encounters.models import Batch, BatchState, Study, WorkState

from ..models import Review, ReviewState


class Phase(TextChoices):
    """Where a batch stands. Code and templates test the value, and only people read the label."""

    CHECKING = "checking", "Checking the models"
    REFUSED = "refused", "Not started"
    RUNNING = "running", "Running"
    PAUSED = "paused", "Paused"
    OVER_BUDGET = "over_budget", "Paused at the budget"
    SUCCEEDED = "succeeded", "Finished"
    HAD_FAILURES = "had_failures", "Finished, with failures"
    CANCELED = "canceled", "Canceled"


_NOT_RUN: dict[str, Phase] = {
    BatchState.CHECKING: Phase.CHECKING,
    BatchState.REFUSED: Phase.REFUSED,
    BatchState.CANCELED: Phase.CANCELED,
}
_TONES = {
    Phase.CHECKING: "calm",
    Phase.REFUSED: "alert",
    Phase.RUNNING: "calm",
    Phase.PAUSED: "caution",
    Phase.OVER_BUDGET: "caution",
    Phase.SUCCEEDED: "success",
    Phase.HAD_FAILURES: "alert",
    Phase.CANCELED: "muted",
}


@dataclass(frozen=True)
class Tally:
    """One doctor's encounters or one judge's verdicts, or the sum of several."""

    name: str = ""
    done: int = 0
    unusable: int = 0
    failed: int = 0
    pending: int = 0

    @property
    def total(self) -> int:
        return self.done + self.unusable + self.failed + self.pending

    @property
    def ended(self) -> int:
        return self.total - self.pending


@dataclass(frozen=True)
class Failure:
    who: str
    count: int
    example: str


@dataclass(frozen=True)
class BatchProgress:
    batch: Batch
    doctors: list[Tally]
    judges: list[Tally]
    failures: list[Failure]  # grouped by model and cause
    truncated: int
    turns_done: int

    @property
    def encounters(self) -> Tally:
        return _sum(self.doctors)

    @property
    def verdicts(self) -> Tally:
        return _sum(self.judges)

    @property
    def ran(self) -> bool:
        """Its models passed their check, and it has not been canceled."""
        return self.batch.state not in _NOT_RUN

    @property
    def finished(self) -> bool:
        if self.ran:
            return not self.encounters.pending and not self.verdicts.pending
        return self.batch.state != BatchState.CHECKING

    @property
    def has_failures(self) -> bool:
        return bool(self.encounters.failed or self.verdicts.failed)

    @property
    def succeeded(self) -> bool:
        """Every encounter is complete and every judge has been heard, usable or not."""
        return self.ran and self.finished and not self.has_failures

    @property
    def phase(self) -> Phase:
        if not self.ran:
            return _NOT_RUN[self.batch.state]
        if self.finished:
            return Phase.SUCCEEDED if self.succeeded else Phase.HAD_FAILURES
        if self.batch.state == BatchState.PAUSED:
            return Phase.PAUSED
        return Phase.OVER_BUDGET if self.batch.study.over_budget else Phase.RUNNING

    @property
    def status(self) -> str:
        """The phase in words."""
        return self.phase.label

    @property
    def tone(self) -> str:
        return _TONES[self.phase]


@dataclass(frozen=True)
class Spend:
    calls: int
    unpriced: int  # calls that worked, but whose price is unknown
    usd: float

    @property
    def amount(self) -> str:
        if self.unpriced and not self.usd:
            return "price unknown"
        return f"${self.usd:,.2f}" if self.usd >= 0.01 or not self.usd else "under $0.01"

    def __str__(self) -> str:
        rest = f", plus {self.unpriced:,} at an unknown price" if self.unpriced and self.usd else ""
        return self.amount + rest


def spend_of(study: Study, **filters: object) -> Spend:
    totals = study.calls.filter(**filters).aggregate(
        calls=Count("pk"), unpriced=Count("pk", filter=Q(cost_usd=None) & ~Q(finish_reason="")), usd=Sum("cost_usd")
    )
    return Spend(totals["calls"], totals["unpriced"], totals["usd"] or 0)


def expected_verdicts(batch: Batch) -> QuerySet[Review]:
    """Nothing plays the encounters of another batch that has stopped, so waiting for theirs would never end."""
    stopped = batch.study.batches.filter(state__in=[BatchState.REFUSED, BatchState.PAUSED]).exclude(pk=batch.pk)
    return batch.verdicts.exclude(encounter__state=WorkState.FAILED).exclude(
        encounter__state=WorkState.PENDING, encounter__batch__in=stopped
    )


def batch_progress(batch: Batch) -> BatchProgress:
    # Encounters are read first, so that one which completes meanwhile cannot make the batch look finished.
    groups = ("state", "cause")
    played = list(batch.encounters.values_list("doctor__name", *groups).annotate(Count("pk"), Min("error")))
    heard = list(expected_verdicts(batch).values_list("rater__name", *groups).annotate(Count("pk"), Min("error")))
    totals = batch.encounters.aggregate(turns=Sum("doctor_turns"), truncated=Count("pk", filter=Q(truncated=True)))
    failures = [Failure(name, count, error) for name, _, cause, count, error in sorted(played + heard) if cause]
    return BatchProgress(batch, _tallies(played), _tallies(heard), failures, totals["truncated"], totals["turns"] or 0)


def _tallies(rows: Iterable[tuple[str, str, str, int, str]]) -> list[Tally]:
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for name, state, _, count, _ in rows:
        states[name][state] += count
    return [
        Tally(
            name,
            done=counts[WorkState.COMPLETE] + counts[ReviewState.SUBMITTED],
            unusable=counts[ReviewState.UNUSABLE],
            failed=counts[WorkState.FAILED],
            pending=counts[WorkState.PENDING],
        )
        for name, counts in sorted(states.items())
    ]


def _sum(tallies: list[Tally]) -> Tally:
    return Tally(
        "", *(sum(getattr(tally, part) for tally in tallies) for part in ("done", "unusable", "failed", "pending"))
    )
