import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("encounters", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="PracticeItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "encounter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="practice_item",
                        to="encounters.encounter",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="practice_items",
                        to="encounters.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rater",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("person", "Person"), ("simulated", "Simulated"), ("llm", "Llm"), ("rule", "Rule")],
                        max_length=20,
                    ),
                ),
                (
                    "imported_model",
                    models.CharField(
                        blank=True,
                        help_text="The model behind an imported judge's votes, if the import says.",
                        max_length=200,
                    ),
                ),
                ("built_in", models.BooleanField(default=False, help_text="The protocol's own rule.")),
                (
                    "tuned",
                    models.BooleanField(
                        default=False,
                        help_text="A judge made with the tuning labels in view, which therefore cannot calibrate it.",
                    ),
                ),
                (
                    "earlier",
                    models.ForeignKey(
                        help_text="The judge it was edited from.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotation.rater",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="encounters.prompt"
                    ),
                ),
                (
                    "settings",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="encounters.modelsettings",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="raters", to="encounters.study"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="raters",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Panel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="panels", to="encounters.study"
                    ),
                ),
                ("judges", models.ManyToManyField(related_name="panels", to="annotation.rater")),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("manifest", models.JSONField()),
                (
                    "created_at",
                    models.DateTimeField(help_text="When the study was read. Reviews submitted before then are in it."),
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
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="releases", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReleaseDetails",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(blank=True, max_length=200)),
                ("authors", models.JSONField(default=list)),
                ("citation", models.TextField(blank=True)),
                ("license", models.CharField(blank=True, max_length=200)),
                ("credentials", models.TextField(blank=True, help_text="Of the reviewers, in aggregate.")),
                ("ethics", models.TextField(blank=True)),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="release_details",
                        to="encounters.study",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "release details",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("state", models.CharField(default="pending", max_length=20)),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_expires", models.DateTimeField(null=True)),
                ("cause", models.CharField(blank=True, help_text="The kind of failure, for grouping.", max_length=40)),
                ("error", models.TextField(blank=True)),
                ("public_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("independent", "Independent"),
                            ("adjudication", "Adjudication"),
                            ("practice", "Practice"),
                        ],
                        default="independent",
                        max_length=20,
                    ),
                ),
                (
                    "reason",
                    models.TextField(
                        blank=True, help_text="A judge's reasoning, or why it was adjudicated so, or skipped."
                    ),
                ),
                (
                    "consensus",
                    models.BooleanField(default=False, help_text="Adjudicated by its own reviewers, together."),
                ),
                (
                    "unblinded",
                    models.BooleanField(default=False, help_text="Given after the rater had seen the study's results."),
                ),
                ("imported", models.BooleanField(default=False)),
                ("seconds", models.PositiveIntegerField(default=0, help_text="Time spent with the page in use.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                (
                    "batch",
                    models.ForeignKey(
                        help_text="The batch that asked a judge for it.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="verdicts",
                        to="encounters.batch",
                    ),
                ),
                (
                    "encounter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="encounters.encounter"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="annotation.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "turn",
                    models.PositiveIntegerField(help_text="The doctor's turn, from 1; 0 for the whole encounter."),
                ),
                ("question", models.CharField(max_length=40)),
                ("value", models.TextField(blank=True, help_text="An option's key, or the text of a note.")),
                ("quote", models.TextField(blank=True)),
                (
                    "stamp",
                    models.BigIntegerField(
                        default=0, help_text="When it was given, in milliseconds. The later one wins."
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="annotation.review",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RubricVersion",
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
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                (
                    "seed",
                    models.PositiveIntegerField(
                        help_text="Null when an import declared its labels to be random.", null=True
                    ),
                ),
                ("per_model", models.PositiveIntegerField(null=True)),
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
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="samples", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SampleEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("probability", models.FloatField()),
                ("drawn", models.BooleanField()),
                (
                    "encounter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="encounters.encounter"
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="annotation.sample",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scoring",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "split_seed",
                    models.PositiveIntegerField(
                        help_text="Fixes which gold encounters are held out from judge tuning."
                    ),
                ),
                (
                    "panel",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="annotation.panel"
                    ),
                ),
                (
                    "rubric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotation.rubricversion"
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scoring", to="encounters.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Unblinding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="unblindings", to="encounters.study"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="QueueEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.FloatField(help_text="Lowest first.")),
                ("wanted", models.PositiveIntegerField()),
                (
                    "taken",
                    models.PositiveIntegerField(
                        default=0, help_text="Physicians' reviews that are claimed or submitted."
                    ),
                ),
                (
                    "encounter",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queue_entry",
                        to="encounters.encounter",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="queue", to="encounters.study"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("taken__lt", models.F("wanted"))),
                        fields=["study", "position"],
                        name="open_places",
                    )
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("taken__lte", models.F("wanted"))), name="never_more_than_wanted"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="rater_name_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="one_rater_per_account"),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                fields=("study", "settings", "prompt"), name="one_rater_per_model_and_prompt"
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.CheckConstraint(
                condition=models.Q(("user__isnull", True), ("kind", "person"), _connector="OR"),
                name="only_people_have_accounts",
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                condition=models.Q(("built_in", True)), fields=("study",), name="one_rule_per_study"
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["person", "simulated", "llm", "rule"])), name="rater_kind_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="panel",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="panel_number_once"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="release_number_once"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["rater", "state", "kind"], name="review_by_rater"),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(
                condition=models.Q(("lease_expires__isnull", False)), fields=["lease_expires"], name="reviews_in_flight"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "adjudication"), _negated=True),
                fields=("encounter", "rater", "kind"),
                name="review_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "adjudication"), ("state", "pending")),
                fields=("encounter",),
                name="one_open_adjudication",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("state", "submitted"), ("submitted_at__isnull", True), _negated=True),
                name="submitted_review_has_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind", "adjudication"), ("reason", ""), ("state", "submitted"), _negated=True),
                name="adjudication_has_a_reason",
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["independent", "adjudication", "practice"])), name="review_kind_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["pending", "submitted", "skipped", "lapsed", "unusable", "failed"])),
                name="review_state_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(fields=("review", "turn", "question"), name="label_once"),
        ),
        migrations.AddConstraint(
            model_name="rubricversion",
            constraint=models.UniqueConstraint(fields=("name", "version"), name="rubric_version_once"),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="sample_number_once"),
        ),
        migrations.AddConstraint(
            model_name="sampleentry",
            constraint=models.UniqueConstraint(fields=("sample", "encounter"), name="sample_entry_once"),
        ),
        migrations.AddConstraint(
            model_name="sampleentry",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("probability__gte", 0),
                    ("probability__lte", 1),
                    models.Q(("drawn", True), ("probability", 0), _negated=True),
                ),
                name="probability_possible",
            ),
        ),
        migrations.AddConstraint(
            model_name="unblinding",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="unblinded_once"),
        ),
    ]
