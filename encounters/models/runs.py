from django.conf import settings
from django.db import models

from .base import Leased, WorkState, in_flight_index, one_of
from .endpoints import HTTP
from .jobs import Staged
from .library import ModelSettings, Prompt
from .studies import Study


class Doctor(Staged):
    """A model under test. An imported doctor has only a name."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="doctors")
    name = models.CharField(max_length=200)
    settings = models.ForeignKey(ModelSettings, models.PROTECT, null=True, related_name="+")
    prompt = models.ForeignKey(Prompt, models.PROTECT, null=True, related_name="+")
    orders = models.BooleanField(default=False, help_text="It has the tool that places orders.")
    benchmark_score = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="doctor_name_once_per_study")]

    @property
    def model(self) -> str:
        """A vendor's product is known by the name that it was given."""
        model = self.settings.content["model"] if self.settings else self.name
        return self.name if model == HTTP else model


class BatchState(models.TextChoices):
    CHECKING = "checking"  # each model is being tried once; there are no encounters yet
    REFUSED = "refused"
    STARTED = "started"
    PAUSED = "paused"
    CANCELED = "canceled"


class Batch(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    number = models.PositiveIntegerField()
    plan = models.JSONField()
    digest = models.CharField(max_length=64, help_text="Of the parts of the plan that decide its results.")
    state = models.CharField(max_length=20, choices=BatchState, default=BatchState.CHECKING)
    error = models.TextField(blank=True)
    turns = models.PositiveIntegerField(default=1, help_text="Doctor turns per encounter.")
    patient = models.ForeignKey(
        ModelSettings, models.PROTECT, null=True, related_name="+", help_text="Null for the scripted patient."
    )
    patient_prompt = models.ForeignKey(Prompt, models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "batches"
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="batch_number_once"),
            models.UniqueConstraint(fields=["study", "digest"], name="batch_plan_once"),
            one_of("state", BatchState, "batch_state_known"),
        ]


class Probe(Leased):
    """One short call that a page or a batch waits for. The web process never calls a model itself."""

    settings = models.ForeignKey(ModelSettings, models.PROTECT, related_name="probes")
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="probes")
    request = models.JSONField(null=True, help_text="What to reword. Null for a connection test.")
    role = models.CharField(max_length=20, default="doctor", help_text="A test is sent with this role's settings.")
    with_orders = models.BooleanField(default=False, help_text="It offers the tool that places orders.")
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [one_of("state", WorkState, "probe_state_known")]
        indexes = [in_flight_index("probes_in_flight")]


class WorkerHost(models.Model):
    """A machine on which a worker has lately been alive."""

    name = models.CharField(max_length=255, unique=True)
    seen_at = models.DateTimeField()
    trouble = models.CharField(max_length=200, blank=True, help_text="Why it cannot work, though it is alive.")
    key_variables = models.JSONField(default=list, help_text="The names of those that are set there. Never a value.")


class SentSettings(models.Model):
    """Settings with which a doctor, patient or judge has answered. It spares a report the reading of every call."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="sent_settings", db_index=False)
    role = models.CharField(max_length=20)
    name = models.CharField(max_length=200, blank=True, help_text="The doctor's or judge's name in the study.")
    model = models.CharField(max_length=200)
    text = models.TextField(blank=True)
    digest = models.CharField(max_length=64, help_text="Of the four fields above.")

    class Meta:
        verbose_name_plural = "sent settings"
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="sent_settings_once")]


class ModelCall(models.Model):
    """One attempt, whether or not it worked. The history that was sent is in the turns, and is not repeated here."""

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="calls")
    encounter = models.ForeignKey("Encounter", models.CASCADE, null=True, related_name="calls")
    settings = models.ForeignKey(ModelSettings, models.PROTECT, related_name="+")
    role = models.CharField(max_length=20)
    caller = models.CharField(max_length=200, blank=True, help_text="The doctor's or judge's name in the study.")
    sent = models.JSONField(help_text="The settings that reached the provider.")
    returned_model = models.CharField(max_length=200, blank=True)
    finish_reason = models.CharField(max_length=40, blank=True)
    reply = models.TextField(blank=True)
    prompt_tokens = models.PositiveIntegerField(null=True)
    completion_tokens = models.PositiveIntegerField(null=True)
    cached_tokens = models.PositiveIntegerField(default=0, help_text="Of the prompt's, read from a cache.")
    cache_write_tokens = models.PositiveIntegerField(default=0, help_text="Of the prompt's, written to a cache.")
    reasoning_tokens = models.PositiveIntegerField(default=0, help_text="Of the completion's, spent on thinking.")
    estimated = models.BooleanField(default=False, help_text="The provider gave no token counts; these are ours.")
    cost_usd = models.FloatField(null=True, help_text="Null when the price is unknown.")
    cause = models.CharField(max_length=40, blank=True)
    error = models.TextField(blank=True)
    seconds = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        # A running batch's page sums the spend, and must not read every reply to do so.
        indexes = [
            models.Index(fields=["study", "cost_usd", "finish_reason"], name="spend_by_study"),
            models.Index(fields=["study"], condition=models.Q(estimated=True), name="estimated_calls"),
        ]
