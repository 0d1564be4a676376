from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import models

from .base import one_of
from .jobs import VisibleStudies


class Study(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    title = models.CharField(max_length=200)
    protocol = models.CharField(max_length=40)
    internal = models.BooleanField(default=False, help_text="Holds practice transcripts, and has no pages.")
    concurrency = models.PositiveIntegerField(default=8)
    budget_usd = models.FloatField(null=True)
    spent_usd = models.FloatField(default=0, help_text="The sum of the calls whose price is known.")
    reserved_until = models.DateTimeField(
        null=True, help_text="A command is doing this study's work, with its own keys; other workers leave it."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager[Self]] = VisibleStudies()
    with_hidden: ClassVar[models.Manager[Self]] = models.Manager()

    def __str__(self) -> str:
        return self.slug

    @property
    def over_budget(self) -> bool:
        return self.budget_usd is not None and self.spent_usd >= self.budget_usd


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    REVIEWER = "reviewer"
    ADJUDICATOR = "adjudicator"
    ADMIN = "admin"


class Member(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager[Self]] = VisibleStudies()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "user"], name="member_once_per_study"),
            one_of("role", Role, "member_role_known"),
        ]


class AuditEvent(models.Model):
    """Who changed what. Events go only when their study is deleted, since they may quote it."""

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="events")
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", help_text="Null for a command."
    )
    action = models.CharField(max_length=60)
    subject = models.CharField(max_length=300)
    old = models.JSONField(null=True)
    new = models.JSONField(null=True)
    at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[models.Manager[Self]] = VisibleStudies()

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("An audit event cannot be changed.")
        super().save(*args, **kwargs)
