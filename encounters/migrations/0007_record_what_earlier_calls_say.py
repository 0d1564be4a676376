"""Every call has always recorded its settings and the version that answered. This sums them up for reports."""

from collections import defaultdict
from typing import Any

from django.db import migrations

from encounters.llm.sent import describe_sent
from encounters.text import digest


def _answered(apps: Any, editor: Any) -> Any:
    calls = apps.get_model("encounters", "ModelCall")._base_manager.using(editor.connection.alias)
    return calls.filter(cause="", study__isnull=False).exclude(role="probe")


def record_versions(apps: Any, editor: Any) -> None:
    calls = _answered(apps, editor).filter(role="doctor", encounter__isnull=False).exclude(returned_model="")
    versions = defaultdict(set)
    for encounter, version in calls.values_list("encounter", "returned_model").distinct():
        versions[encounter].add(version)
    by_served = defaultdict(list)
    for encounter, names in versions.items():
        by_served[" + ".join(sorted(names))[:200]].append(encounter)
    encounters = apps.get_model("encounters", "Encounter")._base_manager.using(editor.connection.alias)
    for served, keys in by_served.items():
        for start in range(0, len(keys), 500):
            encounters.filter(pk__in=keys[start : start + 500]).update(served=served)


def record_settings(apps: Any, editor: Any) -> None:
    calls = _answered(apps, editor).exclude(settings__endpoint__model="scripted")
    rows = calls.values_list("study", "role", "caller", "settings__endpoint__model", "sent").iterator()
    found = {(*who, describe_sent(sent)) for *who, sent in rows if sent}
    table = apps.get_model("encounters", "SentSettings")
    table._base_manager.using(editor.connection.alias).bulk_create(
        table(study_id=study, role=role, name=name, model=model, text=text, digest=digest([role, name, model, text]))
        for study, role, name, model, text in sorted(found)
    )


class Migration(migrations.Migration):
    dependencies = [("encounters", "0006_versions_caches_and_vendors")]

    operations = [
        migrations.RunPython(record_versions, migrations.RunPython.noop),
        migrations.RunPython(record_settings, migrations.RunPython.noop),
    ]
