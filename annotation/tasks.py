"""Celery's entry point. Embedded workers call the same function on threads."""

from celery import shared_task

from encounters.work.leases import work_on

from .judging.run import hear
from .models import Review


@shared_task
def run_judge(pk: int, token: str) -> None:
    work_on(Review, pk, token, hear)
