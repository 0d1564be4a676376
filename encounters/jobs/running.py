"""Starts and finishes a job.

with running(slug, kind, by):
    add(rows)           # in steps, and hidden from every other thread and process
    with finishing():   # one short transaction, which shows them all
        ...             # whatever changes rows that were there before
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from django.db import DatabaseError, IntegrityError, InterfaceError
from django.utils import timezone

from ..errors import ConflictError, InputError
from ..models import Job, Study
from ..models.jobs import job_in_hand
from ..people import User
from .clearing import clear_unfinished, has_rows
from .steps import step
from .turns import is_taken, turn

_put_off: ContextVar[list[Callable[[], object]]] = ContextVar("put_off")


class BusyError(ConflictError):
    """Another job has the study's turn."""


@contextmanager
def running(slug: str, kind: str, by: User | None, *, wait: bool = True) -> Iterator[Job]:
    """Waits for any other job on the study. If the block does not get through `finishing`, nothing of it remains."""
    with turn(slug, wait=wait) as taken:
        if not taken:
            raise BusyError(f"Study “{slug}” is taking in a batch or an import. Try again when that is done.")
        clear_unfinished(slug)
        job = Job.objects.create(study=Study.objects.filter(slug=slug).first(), slug=slug, kind=kind, created_by=by)
        try:
            with _in_hand(job):
                yield job
        except Exception as error:
            with suppress(DatabaseError, InterfaceError, InputError):  # it is hidden, and a worker will clear it up
                clear_unfinished(slug)
            if isinstance(error, IntegrityError):
                raise ConflictError(
                    f"Study “{slug}” changed while this was being stored, so none of it was. Try again."
                ) from error
            raise
        clear_unfinished(slug)


@contextmanager
def running_on(study: Study, kind: str, by: User | None, *, wait: bool = True) -> Iterator[Job]:
    """For a study that must still be there once the turn has come."""
    with running(study.slug, kind, by, wait=wait) as job:
        if job.study_id != study.pk:
            raise ConflictError(f"Study “{study}” has been deleted.")
        yield job


@contextmanager
def as_job(study: Study, kind: str, by: User | None) -> Iterator[None]:
    """For an action that may be a job or a part of one. It leaves what cannot be hidden to `when_finishing`."""
    if job_in_hand.get():
        yield
        return
    with running_on(study, kind, by):
        yield
        with finishing():
            pass


@contextmanager
def _in_hand(job: Job) -> Iterator[None]:
    held = job_in_hand.set(job)
    put_off = _put_off.set([])
    try:
        yield
    finally:
        _put_off.reset(put_off)
        job_in_hand.reset(held)


def when_finishing(change: Callable[[], object]) -> None:
    """For a change that cannot be hidden. Outside a job it is made at once."""
    if job_in_hand.get():
        _put_off.get().append(change)
    else:
        change()


@contextmanager
def finishing() -> Iterator[None]:
    job = job_in_hand.get()
    assert job is not None
    with step():
        for change in _put_off.get():
            change()
        yield
        if has_rows(job):
            Job.objects.filter(pk=job.pk).update(finished_at=timezone.now())
        else:
            Job.objects.filter(pk=job.pk).delete()


def cover(study: Study) -> None:
    """Hide the whole study for as long as the job in hand, if there is one, is unfinished."""
    if job := job_in_hand.get():
        job.study = study
        job.whole_study = True
        job.save(update_fields=["study", "whole_study"])


def free_the_name(slug: str) -> None:
    """For a new study, whose name a hidden one may hold. Call this in the transaction that makes it."""
    others = Job.objects.filter(slug__iexact=slug, whole_study=True, finished_at=None)
    for job in others:
        if job.deletes_study:
            raise ConflictError(
                f"Study “{job.slug}” is still being deleted. Try again when that is done, or choose another name."
            )
        if is_taken(slug):
            raise ConflictError(f"An import is making the study “{job.slug}”. Try again when that is done.")
        aside = f"_unfinished-{job.pk}"  # no real study's name can start with an underscore
        Study.with_hidden.filter(pk=job.study_id or 0).update(slug=aside)
        others.filter(pk=job.pk).update(slug=aside)


def jobs_under_way() -> list[Job]:
    """Not those that were killed."""
    unfinished = Job.objects.filter(finished_at=None, abandoned=False).select_related("study").order_by("pk")
    return [job for job in unfinished if is_taken(job.slug)]
