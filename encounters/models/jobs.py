"""Large writes, and how their rows stay out of sight until all are there. `encounters.jobs` carries them out."""

from contextvars import ContextVar
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.db import models
from django.db.models.sql import Query

M = TypeVar("M", bound=models.Model)


class JobKind(models.TextChoices):
    TRANSCRIPTS = "transcripts", "Importing transcripts"
    LABELS = "labels", "Importing labels"
    RELEASE = "release", "Importing a release"
    LAUNCH = "launch", "Adding a batch"
    SAMPLE = "sample", "Drawing a sample"
    DELETION = "deletion", "Deleting"


class Job(models.Model):
    """A write that takes many transactions. Once finished, it is the record of which rows came in together."""

    study = models.ForeignKey("Study", models.CASCADE, null=True, related_name="jobs")
    slug = models.CharField(max_length=60, help_text="The study's, which may not exist yet, or any more.")
    kind = models.CharField(max_length=20, choices=JobKind)
    whole_study = models.BooleanField(default=False, help_text="It makes or deletes the study itself.")
    library = models.JSONField(default=dict, help_text="By model, the keys of records that go with a deleted study.")
    abandoned = models.BooleanField(default=False, help_text="It failed or was killed, and is being cleared up.")
    unit = models.CharField(max_length=40, blank=True, help_text="What `done` and `total` count.")
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, help_text="While it is null, the job's rows are hidden.")

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(finished_at=None), name="unfinished_jobs")]

    @property
    def deletes_study(self) -> bool:
        return self.kind == JobKind.DELETION and self.whole_study

    @property
    def progress(self) -> str:
        """A sentence for a page or a terminal."""
        if not self.total:
            return f"{self.get_kind_display()}…"
        if self.done >= self.total and self.deletes_study:
            return "Erasing its text from the database…"
        return f"{self.get_kind_display()}: {self.done:,} of {self.total:,} {self.unit}."


job_in_hand: ContextVar[Job | None] = ContextVar("job_in_hand", default=None)


def id_of_job_in_hand() -> int | None:
    job = job_in_hand.get()
    return job.pk if job else None


class _NotHidden(models.Func):
    """Plain SQL, since it is part of nearly every query, and a subquery would double the time to build one."""

    output_field = models.BooleanField()
    template = (
        "(%(expressions)s IS NULL OR %(expressions)s NOT IN "
        "(SELECT %(key)s FROM encounters_job WHERE finished_at IS NULL AND id <> %(own)d AND %(which)s))"
    )


@lru_cache(maxsize=256)
def _visible(model: type[models.Model], field: str, key: str, own: Any, which: str) -> Query:
    """Kept, since a query is far quicker to copy than to build."""
    return models.QuerySet(model).filter(_NotHidden(field, key=key, own=own, which=which)).query


class VisibleRows(models.Manager[M]):
    """Leaves out the rows of unfinished jobs, but for those of the job that this thread is doing."""

    def get_queryset(self) -> models.QuerySet[M]:
        rows = super().get_queryset()
        rows.query = _visible(self.model, "job", "id", id_of_job_in_hand() or 0, "TRUE").clone()
        return rows


class VisibleStudies(models.Manager[M]):
    """Leaves out a study that is being made or deleted, or the rows that belong to one."""

    def get_queryset(self) -> models.QuerySet[M]:
        field = "pk" if self.model._meta.model_name == "study" else "study"
        which = "whole_study AND study_id IS NOT NULL"
        rows = super().get_queryset()
        rows.query = _visible(self.model, field, "study_id", id_of_job_in_hand() or 0, which).clone()
        return rows


class Staged(models.Model):
    """A row that a job may write. A filter that joins to such a table sees hidden rows too, so use a subquery."""

    job = models.ForeignKey(Job, models.CASCADE, null=True, default=id_of_job_in_hand, editable=False, related_name="+")

    objects: ClassVar[models.Manager[Self]] = VisibleRows()
    with_hidden: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
