"""How far a batch has got."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, Min, Q, Sum, TextChoices

from encounters.models import Batch, BatchState, Study, WorkState
from encounters.text import counted
from encounters.work.workers import worker_trouble

from ..models import ReviewState
from .waiting import expected_verdicts, waits_for_silent_models, waits_only_for_paused_models


class Phase(TextChoices):
    """Where a batch stands. Code and templates test the value, and only people read the label."""

    CHECKING = "checking", "Checking the models"
    REFUSED = "refused", "Not started"
    HALTED = "halted", "Stopped by a failed check"
    RUNNING = "running", "Running"
    SILENT = "silent", "Waiting for a reply"
    NO_WORKER = "no_worker", "Waiting for a worker"
    MODEL_PAUSED = "model_paused", "Waiting for a paused model"
    PAUSED = "paused", "Paused"
    OVER_BUDGET = "over_budget", "Paused at the budget"
    SUCCEEDED = "succeeded", "Finished"
    HAD_FAILURES = "had_failures", "Finished, with failures"
    CANCELED = "canceled", "Canceled"


_NOT_RUN = (BatchState.CHECKING, BatchState.REFUSED, BatchState.CANCELED)
_TONES = {
    Phase.CHECKING: "calm",
    Phase.REFUSED: "alert",
    Phase.HALTED: "alert",
    Phase.RUNNING: "calm",
    Phase.SILENT: "caution",
    Phase.NO_WORKER: "caution",
    Phase.MODEL_PAUSED: "alert",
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
    def has_work(self) -> bool:
        """Done or not. A batch has none until its first check has passed."""
        return bool(self.encounters.total or self.verdicts.total)

    @property
    def is_under_way(self) -> bool:
        """Its work goes out as fast as its models take it."""
        return self.ran and self.phase in (Phase.RUNNING, Phase.SILENT, Phase.NO_WORKER, Phase.MODEL_PAUSED)

    @cached_property
    def phase(self) -> Phase:
        if self.batch.state == BatchState.CANCELED:
            return Phase.CANCELED
        if self.batch.state == BatchState.REFUSED:
            return Phase.HALTED if self.has_work else Phase.REFUSED
        if self.finished:
            return Phase.SUCCEEDED if self.succeeded else Phase.HAD_FAILURES
        if self.batch.state == BatchState.PAUSED:
            return Phase.PAUSED
        if self.batch.study.over_budget:
            return Phase.OVER_BUDGET
        if waits_only_for_paused_models(self.batch):
            return Phase.MODEL_PAUSED
        if waits_for_silent_models(self.batch):
            return Phase.SILENT
        if not self.ran:
            return Phase.CHECKING
        return Phase.NO_WORKER if worker_trouble(self.batch.study) else Phase.RUNNING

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
    estimated: int = 0  # calls whose cost comes from the length of their text

    def cautions(self, budget_usd: float | None) -> list[str]:
        """Where the sum, and so the budget, may be wrong."""
        cautions = []
        if self.estimated:
            cautions.append(
                f"The provider reported no token counts for {counted(self.estimated, 'call')}. The cost is estimated "
                "from the length of the text, which leaves out any hidden reasoning."
            )
        if self.unpriced and budget_usd is not None:
            cautions.append(f"The budget cannot count {counted(self.unpriced, 'call')} whose price is unknown.")
        return cautions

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
    estimated = study.calls.filter(estimated=True, cost_usd__gt=0, **filters).count()
    return Spend(totals["calls"], totals["unpriced"], totals["usd"] or 0, estimated)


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
