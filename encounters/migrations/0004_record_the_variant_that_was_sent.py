"""An encounter that records a later version of a cue or trigger than it was sent gets the version that it was sent."""

from typing import Any

from django.db import migrations


def record_what_was_sent(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    encounters = apps.get_model("encounters", "Encounter").objects.using(database)
    wordings = apps.get_model("encounters", "Wording").objects.using(database).select_related("case")
    prompts = apps.get_model("encounters", "Prompt").objects.using(database)
    lines = prompts.filter(role="variant", protocol__in=["cues", "pediatric"])
    for recorded in lines.filter(version__gt=1):
        earlier = lines.filter(protocol=recorded.protocol, name=recorded.name, version__lte=recorded.version)
        versions = list(earlier.order_by("-version"))
        own = encounters.filter(variant_prompt=recorded)
        for wording in wordings.filter(pk__in=own.values("wording")):
            sent = next((each for each in versions if _worded(wording.case, each) == wording.text), recorded)
            own.filter(wording=wording).update(variant_prompt=sent)


def _worded(case: Any, variant: Any) -> str:
    return "\n\n".join(filter(None, (case.content["text"], variant.content["text"])))


class Migration(migrations.Migration):
    dependencies = [("encounters", "0003_versions_of_variants_and_waits")]

    operations = [migrations.RunPython(record_what_was_sent, migrations.RunPython.noop)]
