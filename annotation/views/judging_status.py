"""What the Judges pages say of batches, and what a batch's page says of its judges."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Max, Q

from encounters.models import Batch, BatchState, Study
from encounters.work.workers import worker_trouble

from ..batches.delays import Outlook, outlook_of
from ..batches.progress import BatchProgress, batch_progress
from ..judging.panels import open_changes, shortfalls
from ..judging.run import due_verdicts
from ..models import Judging, JudgingKind, Rater, Review, ReviewState, Seating


@dataclass(frozen=True)
class Purpose:
    judging: Judging
    names: list[str]
    shortfalls: list[str]

    @property
    def is_from_judges_page(self) -> bool:
        return self.judging.kind != JudgingKind.PLAN

    @property
    def is_deciding(self) -> bool:
        """A worker seats a panel a moment after its last verdict, so a page must go on looking."""
        return self.judging.seating == Seating.WAITING and self.judging.batch.state == BatchState.STARTED


def purpose_of(batch: Batch) -> Purpose | None:
    judging = Judging.objects.filter(batch=batch).select_related("batch").first()
    if judging is None:
        return None
    reasons = list(shortfalls(judging)) if judging.seating == Seating.HELD else []
    return Purpose(judging, [judge.name for judge in judging.judges.all()], reasons)


@dataclass(frozen=True)
class ShownBatch:
    progress: BatchProgress
    purpose: Purpose | None
    outlook: Outlook | None


@dataclass(frozen=True)
class JudgingStatus:
    batches: list[ShownBatch]  # the newest first
    unbatched: int  # verdicts that the first version of sycoreview queued
    worker_trouble: str

    @property
    def is_live(self) -> bool:
        going = (not each.progress.finished or (each.purpose and each.purpose.is_deciding) for each in self.batches)
        return bool(self.unbatched) or any(going)


def judging_status(study: Study, judges: Sequence[Rater]) -> JudgingStatus:
    """Ask before reading the figures, or a page could stop polling with the last verdict missing from them."""
    called = [judge for judge in judges if judge.settings_id]
    awaited = Review.objects.filter(rater__in=called, state=ReviewState.PENDING).values("batch")
    latest = Judging.objects.filter(judges__in=called).values("judges").annotate(last=Max("batch")).values("last")
    changing = set(open_changes(study).filter(judges__in=judges).values_list("batch", flat=True))
    shown = []
    for batch in study.batches.filter(Q(pk__in=awaited) | Q(pk__in=latest) | Q(pk__in=changing)).order_by("-number"):
        progress = batch_progress(batch)
        if not progress.finished:
            shown.append(ShownBatch(progress, purpose_of(batch), outlook_of(batch)))
        elif batch.state == BatchState.REFUSED or batch.pk in changing:
            shown.append(ShownBatch(progress, purpose_of(batch), None))
    unbatched = due_verdicts().filter(rater__in=called, batch=None).count()
    is_running = any(not each.progress.finished for each in shown)
    return JudgingStatus(shown, unbatched, worker_trouble(study) if is_running else "")
