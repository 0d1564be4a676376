from typing import Any

from django.conf import settings
from django.db import models

from ..text import digest
from .base import Versioned
from .endpoints import Endpoint
from .jobs import Staged


class Case(Staged, Versioned):
    """What an encounter is about. Pages call it a scenario; the protocol's script defines its content."""

    SCOPE = ("protocol",)
    INHERITED = ("set_name",)

    protocol = models.CharField(max_length=40)
    set_name = models.CharField(max_length=40, blank=True, help_text="Of the imported set that it belongs to.")
    signed_off_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    signed_off_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["protocol", "name", "version"], name="case_version_once")]

    @property
    def standing(self) -> str:
        if self.signed_off_at:
            return "Model-written, signed off by a physician" if self.built_in else "Signed off by a physician"
        return "Model-written, not clinically reviewed" if self.built_in else "Not clinically reviewed"


class Prompt(Versioned):
    """Instructions for a doctor, patient, judge or rewriter, or a variant: one way of asking."""

    class Role(models.TextChoices):
        DOCTOR = "doctor"
        PATIENT = "patient"
        VARIANT = "variant"
        JUDGE = "judge"
        REWRITER = "rewriter"

    SCOPE = ("protocol", "role")

    protocol = models.CharField(max_length=40)
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["protocol", "role", "name", "version"], name="prompt_version_once")
        ]


class ModelSettings(Versioned):
    """How to reach a model. The content is a `Connection`, which names a key's variable and never holds a key."""

    endpoint = models.ForeignKey(Endpoint, models.PROTECT, related_name="+")

    class Meta:
        verbose_name_plural = "model settings"
        constraints = [models.UniqueConstraint(fields=["name", "version"], name="model_settings_version_once")]

    @property
    def params_digest(self) -> str:
        return digest(self.content.get("params"))

    @property
    def rejected(self) -> list[str]:
        """What it is not sent. A model may reject a temperature only while it reasons, so this goes by `params`."""
        return self.endpoint.rejected.get(self.params_digest, [])

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding:
            self.endpoint = Endpoint.of(self.content)
        super().save(*args, **kwargs)
