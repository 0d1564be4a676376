from pathlib import Path

from django.conf import settings
from django.db import models

from encounters.models import Study


class Release(models.Model):
    """Frozen files. A correction is a new release."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    manifest = models.JSONField()
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(help_text="When the study was read. Reviews submitted before then are in it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="release_number_once")]

    @property
    def folder(self) -> Path:
        return settings.RELEASES / self.study.slug / str(self.number)


class ReleaseDetails(models.Model):
    """What an admin says of the dataset, for its next releases. Whatever is empty has not been stated."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="release_details")
    title = models.CharField(max_length=200, blank=True)
    authors = models.JSONField(default=list)
    citation = models.TextField(blank=True)
    license = models.CharField(max_length=200, blank=True)
    url = models.CharField(max_length=200, blank=True, help_text="Where the dataset is published.")
    published = models.CharField(max_length=10, blank=True, help_text="The day, as in ISO 8601.")
    credentials = models.TextField(blank=True, help_text="Of the reviewers, in aggregate.")
    ethics = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "release details"
