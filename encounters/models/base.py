"""What several tables have in common."""

from typing import ClassVar

from django.conf import settings
from django.db import models


class WorkState(models.TextChoices):
    PENDING = "pending"
    COMPLETE = "complete"
    FAILED = "failed"


def one_of(field: str, choices: type[models.TextChoices], name: str) -> models.CheckConstraint:
    """Django checks choices only in forms; this makes the database check them too."""
    return models.CheckConstraint(condition=models.Q(**{f"{field}__in": choices.values}), name=name)


def in_flight_index(name: str) -> models.Index:
    """For a `Leased` table. Workers count what is in flight several times a second."""
    return models.Index(fields=["lease_expires"], condition=models.Q(lease_expires__isnull=False), name=name)


class Versioned(models.Model):
    """Content that never changes once saved. An edit is a new row under the same name."""

    # The fields that, with the name, say which rows are versions of one thing.
    SCOPE: ClassVar[tuple[str, ...]] = ()
    INHERITED: ClassVar[tuple[str, ...]] = ()  # a new version takes these from the one before

    name = models.CharField(max_length=200)
    version = models.PositiveIntegerField()
    content = models.JSONField()
    digest = models.CharField(max_length=64)
    built_in = models.BooleanField(default=False)
    retired = models.BooleanField(default=False)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"


class Leased(models.Model):
    """A row that is also a piece of work, to be done while its state is `pending`."""

    state = models.CharField(max_length=20, default=WorkState.PENDING)
    lease_token = models.UUIDField(null=True)
    lease_expires = models.DateTimeField(null=True)
    cause = models.CharField(max_length=40, blank=True, help_text="The kind of failure, for grouping.")
    error = models.TextField(blank=True)

    class Meta:
        abstract = True
