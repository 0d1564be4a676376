"""Whether anyone is there to do the work."""

import socket
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from ..llm.keys import set_key_variables
from ..models import Study, WorkerHost
from ..models.statements import writing

BEAT_SECONDS = 4
SILENCE = timedelta(seconds=20)
NOBODY = "No worker is running. Start one with the command “sycoreview worker”."


def note_alive(trouble: str = "") -> None:
    host = WorkerHost(name=socket.gethostname(), seen_at=timezone.now(), trouble=trouble)
    host.key_variables = set_key_variables()
    with writing():
        WorkerHost.objects.bulk_create(
            [host], update_conflicts=True, unique_fields=["name"], update_fields=["seen_at", "trouble", "key_variables"]
        )


def note_gone() -> None:
    """Another worker on this host says again, within a beat, that it is alive."""
    with writing():
        WorkerHost.objects.filter(name=socket.gethostname()).delete()
        WorkerHost.objects.filter(seen_at__lt=timezone.now() - SILENCE).delete()


def _alive() -> QuerySet[WorkerHost]:
    return WorkerHost.objects.filter(seen_at__gt=timezone.now() - SILENCE)


def key_variables_by_worker() -> dict[str, list[str]]:
    """As each running worker has reported them. The web process may have no key at all."""
    return dict(_alive().order_by("name").values_list("name", "key_variables"))


def worker_trouble(study: Study | None = None, *, on_this_host: bool = False) -> str:
    """Why work would not be done now, or nothing if it would."""
    if study and study.reserved_until and study.reserved_until > timezone.now():
        return ""
    hosts = _alive().filter(name=socket.gethostname()) if on_this_host else _alive()
    return min(hosts.values_list("trouble", flat=True), default=NOBODY)
