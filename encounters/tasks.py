"""Celery's entry points. Embedded workers call the same functions on threads."""

from celery import shared_task

from .models import Encounter, Probe
from .work.engine import play
from .work.leases import work_on
from .work.probes import send_probe


@shared_task
def run_encounter(pk: int, token: str) -> None:
    work_on(Encounter, pk, token, play)


@shared_task
def run_probe(pk: int, token: str) -> None:
    work_on(Probe, pk, token, send_probe)
