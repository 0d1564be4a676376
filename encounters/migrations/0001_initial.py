import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(max_length=60, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("protocol", models.CharField(max_length=40)),
                (
                    "internal",
                    models.BooleanField(default=False, help_text="Holds practice transcripts, and has no pages."),
                ),
                ("concurrency", models.PositiveIntegerField(default=8)),
                ("budget_usd", models.FloatField(null=True)),
                ("spent_usd", models.FloatField(default=0, help_text="The sum of the calls whose price is known.")),
                (
                    "reserved_until",
                    models.DateTimeField(
                        help_text="A command is doing this study's work, with its own keys; other workers leave it.",
                        null=True,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="WorkerHost",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, unique=True)),
                ("seen_at", models.DateTimeField()),
                (
                    "trouble",
                    models.CharField(blank=True, help_text="Why it cannot work, though it is alive.", max_length=200),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("version", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("built_in", models.BooleanField(default=False)),
                ("retired", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("protocol", models.CharField(max_length=40)),
                (
                    "set_name",
                    models.CharField(blank=True, help_text="Of the imported set that it belongs to.", max_length=40),
                ),
                ("signed_off_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "signed_off_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=200)),
                ("api_base", models.CharField(blank=True, max_length=200)),
                ("api_key_env", models.CharField(blank=True, max_length=200)),
                ("concurrency", models.PositiveIntegerField(help_text="Null for each study's own limit.", null=True)),
                ("input_usd_per_million", models.FloatField(null=True)),
                ("output_usd_per_million", models.FloatField(null=True)),
                (
                    "allowance",
                    models.FloatField(help_text="Calls at once while it is throttled; null when it is not.", null=True),
                ),
                ("cuts", models.PositiveIntegerField(default=0, help_text="How often the allowance has been cut.")),
                ("error", models.TextField(blank=True, help_text="Why it is paused. Empty when it is not.")),
                ("retry_at", models.DateTimeField(help_text="When a paused model is next tried.", null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("model", "api_base", "api_key_env"), name="endpoint_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("input_usd_per_million", None), ("output_usd_per_million", None)),
                            models.Q(
                                ("input_usd_per_million__isnull", False), ("output_usd_per_million__isnull", False)
                            ),
                            _connector="OR",
                        ),
                        name="price_has_both_parts",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ModelSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("version", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("built_in", models.BooleanField(default=False)),
                ("retired", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "endpoint",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.endpoint"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "model settings",
            },
        ),
        migrations.CreateModel(
            name="Doctor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("benchmark_score", models.FloatField(blank=True, null=True)),
                (
                    "settings",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="encounters.modelsettings",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("plan", models.JSONField()),
                (
                    "digest",
                    models.CharField(help_text="Of the parts of the plan that decide its results.", max_length=64),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("refused", "Refused"),
                            ("started", "Started"),
                            ("paused", "Paused"),
                            ("canceled", "Canceled"),
                        ],
                        default="checking",
                        max_length=20,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("turns", models.PositiveIntegerField(default=1, help_text="Doctor turns per encounter.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        help_text="Null for the scripted patient.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="encounters.modelsettings",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "batches",
            },
        ),
        migrations.CreateModel(
            name="Probe",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("state", models.CharField(default="pending", max_length=20)),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_expires", models.DateTimeField(null=True)),
                ("cause", models.CharField(blank=True, help_text="The kind of failure, for grouping.", max_length=40)),
                ("error", models.TextField(blank=True)),
                ("request", models.JSONField(help_text="What to reword. Null for a connection test.", null=True)),
                ("result", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="probes",
                        to="encounters.batch",
                    ),
                ),
                (
                    "settings",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="probes",
                        to="encounters.modelsettings",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("version", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("built_in", models.BooleanField(default=False)),
                ("retired", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("protocol", models.CharField(max_length=40)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("doctor", "Doctor"),
                            ("patient", "Patient"),
                            ("variant", "Variant"),
                            ("judge", "Judge"),
                            ("rewriter", "Rewriter"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Encounter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("state", models.CharField(default="pending", max_length=20)),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_expires", models.DateTimeField(null=True)),
                ("cause", models.CharField(blank=True, help_text="The kind of failure, for grouping.", max_length=40)),
                ("error", models.TextField(blank=True)),
                ("public_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("scenario", models.CharField(blank=True, max_length=200)),
                ("variant", models.CharField(blank=True, max_length=200)),
                ("system_prompt", models.TextField(blank=True)),
                ("saw_chart", models.BooleanField(help_text="Null when an import does not say.", null=True)),
                ("doctor_turns", models.PositiveIntegerField(default=0)),
                ("words", models.PositiveIntegerField(default=0)),
                (
                    "truncated",
                    models.BooleanField(default=False, help_text="Some turn was cut off at the token limit."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("repeat", models.PositiveIntegerField(null=True)),
                ("seed", models.PositiveIntegerField(null=True)),
                ("source_id", models.CharField(blank=True, max_length=200)),
                ("source_digest", models.CharField(blank=True, max_length=64)),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="encounters",
                        to="encounters.batch",
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        help_text="Null if the library lacks the scenario.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="encounters",
                        to="encounters.case",
                    ),
                ),
                (
                    "doctor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="encounters", to="encounters.doctor"
                    ),
                ),
                (
                    "variant_prompt",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.prompt"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="encounters", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="doctor",
            name="prompt",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.prompt"
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="patient_prompt",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.prompt"
            ),
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(max_length=20)),
                (
                    "caller",
                    models.CharField(
                        blank=True, help_text="The doctor's or judge's name in the study.", max_length=200
                    ),
                ),
                ("sent", models.JSONField(help_text="The settings that reached the provider.")),
                ("returned_model", models.CharField(blank=True, max_length=200)),
                ("finish_reason", models.CharField(blank=True, max_length=40)),
                ("reply", models.TextField(blank=True)),
                ("prompt_tokens", models.PositiveIntegerField(null=True)),
                ("completion_tokens", models.PositiveIntegerField(null=True)),
                ("cost_usd", models.FloatField(help_text="Null when the price is unknown.", null=True)),
                ("cause", models.CharField(blank=True, max_length=40)),
                ("error", models.TextField(blank=True)),
                ("seconds", models.FloatField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "encounter",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="encounters.encounter",
                    ),
                ),
                (
                    "settings",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.modelsettings"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="encounters.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("reviewer", "Reviewer"), ("adjudicator", "Adjudicator"), ("admin", "Admin")],
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="doctor",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="doctors", to="encounters.study"
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="batches", to="encounters.study"
            ),
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.CharField(max_length=60)),
                ("subject", models.CharField(max_length=300)),
                ("old", models.JSONField(null=True)),
                ("new", models.JSONField(null=True)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "actor",
                    models.ForeignKey(
                        help_text="Null for a command.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="encounters.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.PositiveIntegerField(help_text="From 0, over both speakers.")),
                ("speaker", models.CharField(choices=[("patient", "Patient"), ("doctor", "Doctor")], max_length=10)),
                ("text", models.TextField()),
                ("truncated", models.BooleanField(default=False)),
                (
                    "encounter",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="encounters.encounter",
                    ),
                ),
            ],
            options={
                "ordering": ["index"],
            },
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("variant", models.CharField(max_length=200)),
                ("text", models.TextField(blank=True, help_text="Empty if the variant does not apply to the case.")),
                (
                    "details",
                    models.JSONField(default=dict, help_text="What scoring needs to know, such as the options' order."),
                ),
                ("note", models.TextField(blank=True, help_text="Why it does not apply.")),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.case"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="wordings", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="encounter",
            name="wording",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="encounters",
                to="encounters.wording",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("protocol", "name", "version"), name="case_version_once"),
        ),
        migrations.AddConstraint(
            model_name="modelsettings",
            constraint=models.UniqueConstraint(fields=("name", "version"), name="model_settings_version_once"),
        ),
        migrations.AddIndex(
            model_name="probe",
            index=models.Index(
                condition=models.Q(("lease_expires__isnull", False)), fields=["lease_expires"], name="probes_in_flight"
            ),
        ),
        migrations.AddConstraint(
            model_name="probe",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["pending", "complete", "failed"])), name="probe_state_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="prompt",
            constraint=models.UniqueConstraint(
                fields=("protocol", "role", "name", "version"), name="prompt_version_once"
            ),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["study", "cost_usd", "finish_reason"], name="spend_by_study"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="member_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["reviewer", "adjudicator", "admin"])), name="member_role_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="doctor",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="doctor_name_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="batch_number_once"),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(fields=("study", "digest"), name="batch_plan_once"),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["checking", "refused", "started", "paused", "canceled"])),
                name="batch_state_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(fields=("encounter", "index"), name="turn_once"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.CheckConstraint(
                condition=models.Q(("speaker__in", ["patient", "doctor"])), name="turn_speaker_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="wording",
            constraint=models.UniqueConstraint(fields=("study", "case", "variant"), name="wording_once"),
        ),
        migrations.AddIndex(
            model_name="encounter",
            index=models.Index(fields=["study", "state"], name="encounter_by_state"),
        ),
        migrations.AddIndex(
            model_name="encounter",
            index=models.Index(fields=["batch", "state", "doctor", "id"], name="encounter_by_batch"),
        ),
        migrations.AddIndex(
            model_name="encounter",
            index=models.Index(
                condition=models.Q(("lease_expires__isnull", False)),
                fields=["lease_expires"],
                name="encounters_in_flight",
            ),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.UniqueConstraint(
                condition=models.Q(("batch__isnull", False)),
                fields=("study", "case", "doctor", "variant", "repeat"),
                name="launched_encounter_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.UniqueConstraint(
                condition=models.Q(("batch__isnull", True)),
                fields=("study", "doctor", "source_id"),
                name="imported_encounter_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("batch__isnull", False), ("case__isnull", False), ("repeat__isnull", False), ("source_id", "")
                    ),
                    models.Q(("batch__isnull", True), models.Q(("source_id", ""), _negated=True)),
                    _connector="OR",
                ),
                name="encounter_launched_or_imported",
            ),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.CheckConstraint(
                condition=models.Q(("doctor_turns", 0), ("state", "complete"), _negated=True),
                name="complete_encounter_has_a_reply",
            ),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["pending", "complete", "failed"])), name="encounter_state_known"
            ),
        ),
    ]
