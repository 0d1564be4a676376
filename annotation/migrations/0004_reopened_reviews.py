from typing import Any

from django.db import migrations, models


def recall_submitted_answers(apps: Any, schema_editor: Any) -> None:
    """A review that is reopened now has its submitted answers only in the audit log."""
    database = schema_editor.connection.alias
    reviews = apps.get_model("annotation", "Review").objects.using(database)
    events = apps.get_model("encounters", "AuditEvent").objects.using(database)
    reopened = reviews.filter(state="pending", submitted_at__isnull=False, rater__user__isnull=False)
    for pk, kind, encounter, user in reopened.values_list("pk", "kind", "encounter__public_id", "rater__user"):
        event = events.filter(action=f"{kind}.reopened", subject=str(encounter), actor=user).order_by("pk").last()
        if event:
            reviews.filter(pk=pk).update(last_submitted=event.old)


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0003_review_locked_at"),
    ]

    operations = [
        migrations.AddField(
            model_name="review",
            name="draft",
            field=models.JSONField(
                help_text="The answers of a reopening that was abandoned. They never count.", null=True
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="last_submitted",
            field=models.JSONField(help_text="While it is reopened, the answers to go back to.", null=True),
        ),
        migrations.RunPython(recall_submitted_answers, migrations.RunPython.noop),
    ]
