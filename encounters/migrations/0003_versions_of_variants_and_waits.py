from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("encounters", "0002_jobs"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="encounter",
            name="launched_encounter_once",
        ),
        migrations.RemoveConstraint(
            model_name="wording",
            name="wording_once",
        ),
        migrations.AddField(
            model_name="endpoint",
            name="waiting_seen_at",
            field=models.DateTimeField(help_text="When a worker last saw that call still waiting.", null=True),
        ),
        migrations.AddField(
            model_name="endpoint",
            name="waiting_since",
            field=models.DateTimeField(help_text="When the oldest call that is slow to end began.", null=True),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="estimated",
            field=models.BooleanField(default=False, help_text="The provider gave no token counts; these are ours."),
        ),
        migrations.AddField(
            model_name="wording",
            name="variant_digest",
            field=models.CharField(
                blank=True,
                help_text="Of the variant's version. Empty if it cannot be edited, or is not known.",
                max_length=64,
            ),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(condition=models.Q(("estimated", True)), fields=["study"], name="estimated_calls"),
        ),
        migrations.AddConstraint(
            model_name="encounter",
            constraint=models.UniqueConstraint(
                condition=models.Q(("batch__isnull", False)),
                fields=("study", "case", "doctor", "variant_prompt", "repeat"),
                name="launched_encounter_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="wording",
            constraint=models.UniqueConstraint(
                fields=("study", "case", "variant", "variant_digest"), name="wording_once"
            ),
        ),
    ]
