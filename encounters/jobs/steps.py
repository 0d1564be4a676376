"""A job's short transactions. Outside a job the same functions simply write."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model
from django.dispatch import Signal

from ..errors import ConflictError
from ..models import Job, Study
from ..models.jobs import job_in_hand
from ..models.statements import batched, insert_values, prepared, writing

T = TypeVar("T")

STEP_ROWS = 1000
REST_SHARE = 0.5  # of the time for which a step held SQLite's lock

stepped = Signal()  # with `job`, after each of its transactions


@contextmanager
def step() -> Iterator[None]:
    """One transaction of the job in hand, which holds the study's lock and stores the job's progress."""
    job = job_in_hand.get()
    with writing():
        began = time.monotonic()
        if job:
            _check_in(job)
        yield
    if job:
        stepped.send(Job, job=job)
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            # Writers that wait only try now and then, and would never find the lock free between two steps.
            time.sleep((time.monotonic() - began) * REST_SHARE)


def _check_in(job: Job) -> None:
    Study.with_hidden.select_for_update(no_key=True).filter(pk=job.study_id or 0).values("pk").first()
    ours = Job.objects.filter(pk=job.pk, slug=job.slug, finished_at=None)
    if not ours.update(unit=job.unit, done=job.done, total=job.total):
        raise ConflictError("The data was replaced while this was being stored, so none of it was. Try again.")


def counting(unit: str, items: Collection[T]) -> Iterator[T]:
    """Yields the items, and makes the share that has been taken the job's progress."""
    return counting_up_to(unit, len(items), items)


def counting_up_to(unit: str, total: int, items: Iterable[T]) -> Iterator[T]:
    job = job_in_hand.get()
    for done, item in enumerate(items, 1):
        if job:
            job.unit = unit
            job.done = done
            job.total = total
        yield item


def add(rows: Iterable[Model]) -> None:
    """Store rows of one model. They do not learn their keys, which is quicker."""
    for part in batched(rows, STEP_ROWS):
        add_values(type(part[0]), *prepared(part))


def add_values(model: type[Model], columns: Sequence[str | None], values: Iterable[Sequence[Any]]) -> None:
    """The values go to the database as they are, so `job_id` must be among them."""
    for part in batched(values, STEP_ROWS):
        with step():
            insert_values(connection, model, columns, part)


def add_with_keys(rows: Iterable[Model]) -> None:
    """In smaller steps, since Django builds these statements while the lock is held."""
    for part in batched(rows, STEP_ROWS // 4):
        with step():
            type(part[0])._base_manager.bulk_create(part)
