from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def find_link_makers(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """An account had one unused link at most, so the latest event that made one names its maker."""
    events = apps.get_model("encounters", "AuditEvent").objects.using(schema_editor.connection.alias)
    links = apps.get_model("accounts", "Link").objects.using(schema_editor.connection.alias)
    for purpose, action in (("invitation", "invitation.made"), ("reset", "password.link_made")):
        for link in links.filter(purpose=purpose, used_at=None).exclude(user=None):
            event = events.filter(action=action, subject=link.user.username).order_by("pk").last()
            if event:
                links.filter(pk=link.pk).update(made_by=event.actor_id)


def end_sessions_of_deactivated_accounts(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    users = apps.get_model("accounts", "User").objects.using(schema_editor.connection.alias)
    users.filter(is_active=False).update(times_deactivated=1)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_link_makers_and_endings"), ("encounters", "0001_initial")]

    operations = [
        migrations.RunPython(find_link_makers, migrations.RunPython.noop),
        migrations.RunPython(end_sessions_of_deactivated_accounts, migrations.RunPython.noop),
    ]
