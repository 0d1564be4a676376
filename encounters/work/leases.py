"""The database is the queue: work is claimed by conditional update, and every write checks the claim."""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from ..llm.keys import redact
from ..llm.postponing import PostponedError
from ..llm.replies import CallError
from ..llm.silence import note_waits
from ..llm.storing import insist
from ..models import Leased, WorkState, statements
from ..models.statements import writing

logger = logging.getLogger(__name__)


ENDED = {"lease_token": None, "lease_expires": None}

work_ended = threading.Event()  # wakes this process's dispatcher


class LeaseLostError(Exception):
    """The work now belongs to someone else, so what this worker has in hand must be dropped."""


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


@dataclass(frozen=True)
class Lease:
    model: type[Leased]
    pk: int
    token: uuid.UUID

    def _change(self, **changes: Any) -> bool:
        ours = {"id": self.pk, "lease_token": self.token, "state": WorkState.PENDING}
        return bool(statements.update(self.model, ours, changes))

    @contextmanager
    def write(self, **changes: Any) -> Iterator[None]:
        """A transaction that goes ahead only while the lease is still ours."""
        with writing():
            if not self._change(**{"lease_expires": expiry(), **changes}):
                raise LeaseLostError
            yield

    def store(self, write_rows: Callable[[], object], **changes: Any) -> None:
        """Like `write`, for what a paid call gave. It waits out an outage, and raises CallError if it fails."""

        def write() -> None:
            with self.write(**changes):
                write_rows()

        insist(write, self._renew)

    def _renew(self) -> None:
        with self.write():
            pass

    def finish(self, state: str, **changes: Any) -> None:
        with self.write(state=state, **ENDED, **changes):
            pass

    def release(self) -> None:
        with writing():
            self._change(**ENDED)

    def take_over(self) -> "Lease | None":
        """Swap the token. Of two deliveries of one task, only the first can."""
        successor = replace(self, token=uuid.uuid4())
        with writing():
            return successor if self._change(lease_token=successor.token, lease_expires=expiry()) else None


def free() -> Q:
    return Q(state=WorkState.PENDING) & (Q(lease_expires__isnull=True) | Q(lease_expires__lt=timezone.now()))


def held() -> Q:
    return Q(state=WorkState.PENDING, lease_expires__gte=timezone.now())


def requeue(work: QuerySet[Any]) -> None:
    """Make those of these encounters or verdicts that failed pending again."""
    work.filter(state=WorkState.FAILED).update(state=WorkState.PENDING, cause="", error="")


def claim(model: type[Leased], pks: list[int]) -> list[Lease]:
    """Those of these rows that are still free."""
    rows, token = model._default_manager.filter(pk__in=pks), uuid.uuid4()
    with writing():
        if rows.filter(free()).update(lease_token=token, lease_expires=expiry()) < len(pks):
            pks = list(rows.filter(lease_token=token).values_list("pk", flat=True))
    return [Lease(model, pk, token) for pk in pks]


class Heartbeat:
    """One thread renews all the leases that this process holds."""

    def __init__(self) -> None:
        self._held: set[Lease] = set()
        self._lock = threading.Condition()
        self._thread: threading.Thread | None = None

    @contextmanager
    def keeping(self, lease: Lease) -> Iterator[None]:
        with self._lock:
            self._held.add(lease)
            if self._thread is None:
                self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._lock:
                self._held.discard(lease)
                self._lock.notify_all()

    @property
    def busy(self) -> bool:
        return bool(self._held)

    def wait_until_idle(self, seconds: float | None = None) -> None:
        with self._lock:
            self._lock.wait_for(lambda: not self._held, seconds)

    def release_all(self) -> None:
        """On the way out, hand the work back so that the next worker need not wait for it to expire."""
        self._update(**ENDED)

    def _beat(self) -> None:
        while True:
            time.sleep(settings.LEASE_SECONDS / 3)
            try:
                self._update(lease_expires=expiry())
                note_waits()
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Could not renew leases: %s", error)
            finally:
                connection.close()

    def _update(self, **changes: Any) -> None:
        by_model = defaultdict(list)
        with self._lock:
            for lease in self._held:
                by_model[lease.model].append(lease)
        for model, leases in by_model.items():
            rows = model._default_manager.filter(
                pk__in=[lease.pk for lease in leases], lease_token__in=[lease.token for lease in leases]
            )
            with writing():
                # Waiting for one row would let the others expire, or deadlock with a cancel that wants them all.
                unlocked = rows.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True)
                rows.filter(pk__in=list(unlocked)).update(**changes)


heartbeat = Heartbeat()


def work_on(model: type[Leased], pk: int, token: str, work: Callable[[Lease], None]) -> None:
    """Do a claimed piece of work. Threads and Celery tasks both come through here."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        # Waiting for the disk on every turn is most of a worker's time. This can lose only the last few turns, only in
        # a power cut, and they are then played again. Pages, which save labels, keep the stricter default.
        connection.cursor().execute("PRAGMA synchronous=NORMAL")
    try:
        if lease := Lease(model, pk, uuid.UUID(token)).take_over():
            # A claim inside a transaction is seen by nobody, the heartbeat's connection included.
            with nullcontext() if connection.in_atomic_block else heartbeat.keeping(lease):
                _see_through(lease, work)
    except LeaseLostError:
        pass
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database is unavailable; the work resumes when its lease expires: %s", error)
    finally:
        work_ended.set()


def _see_through(lease: Lease, work: Callable[[Lease], None]) -> None:
    try:
        work(lease)
    except PostponedError:
        lease.release()
    except CallError as error:
        lease.finish(WorkState.FAILED, cause=error.cause, error=str(error))
    except (LeaseLostError, OperationalError, InterfaceError):
        raise
    except Exception as error:
        # Left pending, a bug would be met again after every expiry, and paid for each time. If the row has been
        # deleted under the worker, that is the whole cause, and finishing says that the lease is lost.
        lease.finish(WorkState.FAILED, cause="internal", error=redact(f"{type(error).__name__}: {error}"))
        logger.exception("Unexpected error in %s %s", lease.model.__name__, lease.pk)
