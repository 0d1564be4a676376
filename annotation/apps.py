from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_save


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        # Studies are made in `encounters`, which knows nothing of labels.
        post_save.connect(_start_scoring, sender="encounters.Study")


def _start_scoring(instance: Any, created: bool, **signal: Any) -> None:
    from .labels.setup import start_scoring

    if created:
        start_scoring(instance)
