from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate, post_save, pre_migrate


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        # Studies are made in `encounters`, which knows nothing of labels.
        post_save.connect(_start_scoring, sender="encounters.Study")
        pre_migrate.connect(_before_migrating, sender=self)
        post_migrate.connect(_after_migrating, sender=self)


def _start_scoring(instance: Any, created: bool, **signal: Any) -> None:
    from .labels.setup import start_scoring

    if created:
        start_scoring(instance)


def _before_migrating(plan: list[Any], **signal: Any) -> None:
    from .reports.revisions import remove_triggers

    if plan:
        remove_triggers()


def _after_migrating(**signal: Any) -> None:
    from .reports.revisions import install_triggers

    if "plan" not in signal:  # a flush, which leaves them in place
        return
    executor = MigrationExecutor(connection)
    # The triggers are made from the models, which a database that is behind does not match.
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        install_triggers()
