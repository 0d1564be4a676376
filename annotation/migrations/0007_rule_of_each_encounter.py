from typing import Any

from django.db import migrations, models


def mark_first_readings(apps: Any, schema_editor: Any) -> None:
    """Gives each drawn encounter the rule of its study's newest sample, unless an earlier draw read it for gold."""
    database = schema_editor.connection.alias
    samples = apps.get_model("annotation", "Sample").objects.using(database)
    drawn = apps.get_model("annotation", "SampleEntry").objects.using(database).filter(drawn=True)
    for sample in samples.filter(rule="first_reading"):
        if samples.filter(study=sample.study_id, number__gt=sample.number).exists():
            continue
        twice = drawn.filter(sample__study=sample.study_id, encounter__queue_entry__wanted__gt=1)
        for_gold = twice.filter(sample__rule="gold_or_first").values("encounter")
        drawn.filter(sample=sample).exclude(encounter__in=for_gold).update(by_first_reading=True)
        twice.filter(sample=sample, by_first_reading=True).update(in_second_share=True)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0006_judging_batches"),
    ]

    operations = [
        migrations.AddField(
            model_name="sampleentry",
            name="by_first_reading",
            field=models.BooleanField(default=False, help_text="Its label is its first reading, and never gold."),
        ),
        migrations.AddField(
            model_name="sampleentry",
            name="in_second_share",
            field=models.BooleanField(default=False, help_text="It was drawn at random for a second reading."),
        ),
        migrations.RunPython(mark_first_readings, migrations.RunPython.noop),
    ]
