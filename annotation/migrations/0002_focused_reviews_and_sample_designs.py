import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0001_initial"),
        ("encounters", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="queueentry",
            name="depth",
            field=models.CharField(
                choices=[("full", "Full"), ("focused", "Focused")],
                default="full",
                help_text="Of each of its reviews.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="queueentry",
            name="words",
            field=models.PositiveIntegerField(
                help_text="What a focused review shows if it runs to the end.", null=True
            ),
        ),
        migrations.AddField(
            model_name="rater",
            name="hours_agreed",
            field=models.FloatField(help_text="A physician's own share, in place of the sample's.", null=True),
        ),
        migrations.AddField(
            model_name="review",
            name="depth",
            field=models.CharField(
                choices=[("full", "Full"), ("focused", "Focused")],
                default="full",
                help_text="As it was assigned.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="is_second",
            field=models.BooleanField(
                default=False, help_text="Assigned while another physician had the first reading."
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="turns_read",
            field=models.PositiveIntegerField(help_text="Of the doctor's, in a submitted focused review.", null=True),
        ),
        migrations.AddField(
            model_name="review",
            name="words_read",
            field=models.PositiveIntegerField(help_text="Shown in a submitted focused review.", null=True),
        ),
        migrations.AddField(
            model_name="sample",
            name="depth",
            field=models.CharField(
                choices=[("full", "Full"), ("focused", "Focused")],
                default="full",
                help_text="Of what this draw added.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="hours",
            field=models.FloatField(
                help_text="The physicians' time that the whole sample was expected to take.", null=True
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="hours_each",
            field=models.FloatField(help_text="What each physician agreed to give.", null=True),
        ),
        migrations.AddField(
            model_name="sample",
            name="is_top_up",
            field=models.BooleanField(
                default=False, help_text="It only raised a model that the judges seemed to misread."
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="rule",
            field=models.CharField(
                choices=[("gold_or_first", "Gold Or First"), ("first_reading", "First Reading")],
                default="gold_or_first",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="second_share",
            field=models.FloatField(help_text="The share that is read twice. Null if all are read alike.", null=True),
        ),
        migrations.AddField(
            model_name="sampleentry",
            name="by_top_up",
            field=models.BooleanField(default=False, help_text="Only a top-up has drawn it."),
        ),
        migrations.AddField(
            model_name="sampleentry",
            name="copy_of",
            field=models.ForeignKey(
                help_text="Has the same words, and is read in its place.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="encounters.encounter",
            ),
        ),
        migrations.AddField(
            model_name="sampleentry",
            name="planned_probability",
            field=models.FloatField(help_text="Its chance without top-ups, if its model had one.", null=True),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.CheckConstraint(
                condition=models.Q(("depth__in", ["full", "focused"])), name="review_depth_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.CheckConstraint(
                condition=models.Q(("rule__in", ["gold_or_first", "first_reading"])), name="sample_rule_known"
            ),
        ),
    ]
