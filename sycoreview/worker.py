"""Looks for due work, and hands it to threads or to Celery."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any

from django.db import DatabaseError, InterfaceError, close_old_connections, connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.batches.launch import start_checked_batches
from annotation.judging.panels import changes_under_way, seat_ready_panels
from annotation.judging.run import due_verdicts
from annotation.models import Rater
from annotation.reviewing.assignments import lapse_everywhere
from encounters.jobs.clearing import clear_abandoned
from encounters.jobs.steps import stepped
from encounters.llm.postponing import stopping
from encounters.models import Batch, BatchState, Job, Probe, Study
from encounters.models.statements import writing
from encounters.work import workers
from encounters.work.leases import Lease, claim, expiry, free, heartbeat, work_ended

from .scheduling import Lane, Load, claim_what_fits, current_load, lanes_of, probe_lanes, unfinished_batches

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.25
BUSY_SECONDS = 1  # work that ends wakes the dispatcher anyway
SETTLE_SECONDS = 0.01  # lets several finishes share one look at the database
GRACE_SECONDS = 5  # on stopping, for replies that are already paid for


@contextlib.contextmanager
def riding_out_outages() -> Iterator[None]:
    """For one round of a loop that must outlast a restart of the database."""
    try:
        yield
    except (DatabaseError, InterfaceError) as error:
        logger.warning("Cannot use the database just now: %s", error)
        connection.close()
        time.sleep(1)


class Dispatcher:
    """Runs work on threads. With `study`, it does that study's work alone, and other workers leave the study to it."""

    def __init__(self, study: Study | None = None) -> None:
        self.study = study
        self.trouble = ""
        self._next_beat = 0.0
        self._next_sign = 0.0
        self._threads = _Threads()
        self._clearing: threading.Thread | None = None

    def run(self, until: Callable[[], bool]) -> None:
        stepped.connect(self._show_life)
        try:
            while True:
                work_ended.clear()
                with riding_out_outages():
                    if until():
                        break
                    self.beat()
                    for task, lease in claim_what_fits(*self.look()):
                        self.start(task, lease)
                if work_ended.wait(BUSY_SECONDS if heartbeat.busy else IDLE_SECONDS):
                    time.sleep(SETTLE_SECONDS)
            if self.study:  # nobody has asked it to hurry, and the study's other batches may have replies on their way
                stopping.set()
                heartbeat.wait_until_idle()
        finally:
            stepped.disconnect(self._show_life)
            self._leave()

    def beat(self) -> None:
        if time.monotonic() < self._next_beat:
            return
        self._show_life()
        if not self.study:
            lapse_everywhere()
            self._clear_up()
        self._next_beat = self._next_sign

    def _show_life(self, **signal: Any) -> None:
        """Also between the steps of a large launch, which keeps this thread from its rounds."""
        if signal and time.monotonic() < self._next_sign:
            return
        if self.study:
            with writing():
                Study.objects.filter(pk=self.study.pk).update(reserved_until=expiry())
        else:
            workers.note_alive(self.trouble)
        self._next_sign = time.monotonic() + (1 if self.study else workers.BEAT_SECONDS)

    def _clear_up(self) -> None:
        """After jobs that were killed. That can take a minute, in which other work must go on."""
        is_clearing = self._clearing is not None and self._clearing.is_alive()
        if not is_clearing and Job.objects.filter(finished_at=None).exists():
            self._clearing = threading.Thread(target=_clear_abandoned_jobs, daemon=True)
            self._clearing.start()

    def look(self) -> tuple[list[Lane], Load]:
        lanes = [] if self.study else list(probe_lanes(Probe.objects.filter(batch=None), None))
        studies = list(self._studies_with_work())
        load = current_load() if lanes or studies else Load()
        for study in studies:
            if study.checking:
                start_checked_batches(study)
            if study.changing_panel:
                seat_ready_panels(study)
            if not study.over_budget and load["study", study.pk] < study.concurrency:
                lanes += lanes_of(study)
        return lanes, load

    def _studies_with_work(self) -> QuerySet[Any]:
        study = OuterRef("pk")
        studies = Study.objects.annotate(checking=Exists(Batch.objects.filter(study=study, state=BatchState.CHECKING)))
        studies = studies.annotate(changing_panel=Exists(changes_under_way().filter(batch__study=study)))
        if self.study:
            return studies.filter(pk=self.study.pk)
        verdicts = due_verdicts().filter(rater__study=study).exclude(rater__kind__in=Rater.PHYSICIAN_KINDS)
        return studies.filter(
            Q(reserved_until=None) | Q(reserved_until__lt=timezone.now()),
            Exists(unfinished_batches().filter(study=study)) | Exists(verdicts) | Q(changing_panel=True),
        )

    def start(self, task: Any, lease: Lease) -> None:
        self._threads.run(task, lease)

    def _leave(self) -> None:
        stopping.set()
        self._threads.close()
        with contextlib.suppress(KeyboardInterrupt):  # a second Ctrl-C does not wait
            heartbeat.wait_until_idle(GRACE_SECONDS)
        with contextlib.suppress(DatabaseError):  # the leases expire by themselves
            heartbeat.release_all()
            if self.study:
                Study.objects.filter(pk=self.study.pk).update(reserved_until=None)
            else:
                workers.note_gone()


def _clear_abandoned_jobs() -> None:
    with riding_out_outages():
        clear_abandoned()
    connection.close()


class _Threads:
    """Keeps its threads, and with them their SQLite connections. Unlike an executor's, they do not hold up an exit."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Any, Lease] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def run(self, task: Any, lease: Lease) -> None:
        self._queue.put((task, lease))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._queue.put(None)

    def _work(self) -> None:
        while job := self._queue.get():
            try:
                job[0].run(job[1].pk, str(job[1].token))
            finally:
                close_old_connections()
            self._idle.release()
        connection.close()
        self.close()  # passes the word to the next


def work_here() -> None:
    """Do all that is due on this thread. Scripted models never wait, so threads would only slow them down."""
    while lanes := [lane for lane in Dispatcher().look()[0] if lane.fits(Load())]:
        for lane in lanes:
            pks = lane.work.filter(free()).order_by("pk").values_list("pk", flat=True)[:50]
            for lease in claim(lane.work.model, list(pks)):
                lane.task.run(lease.pk, str(lease.token))
