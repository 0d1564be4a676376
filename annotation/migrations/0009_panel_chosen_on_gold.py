from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0008_where_and_when_published"),
    ]

    operations = [
        migrations.AddField(
            model_name="panel",
            name="chosen_on_gold",
            field=models.BooleanField(
                default=False, help_text="It passed over a judge that was scored on gold, and so counts as tuned."
            ),
        ),
    ]
