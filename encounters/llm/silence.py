"""Tells the pages which models keep this process waiting. A call has no row until it ends, which may take minutes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from ..models import Endpoint, ModelCall, Study
from ..models.statements import writing

_waits: list[tuple[int, datetime]] = []  # for each call in progress, its endpoint and when it began
_lock = threading.Lock()


def _patience() -> timedelta:
    """A model is silent after as long as a worker would be taken for dead."""
    return timedelta(seconds=settings.LEASE_SECONDS)


@contextmanager
def waiting_for(endpoint_id: int) -> Iterator[None]:
    wait = (endpoint_id, timezone.now())
    with _lock:
        _waits.append(wait)
    try:
        yield
    finally:
        with _lock:
            _waits.remove(wait)


def note_waits() -> None:
    """The heartbeat calls this, so a call that is answered in good time costs no write."""
    now = timezone.now()
    with _lock:
        oldest = dict(sorted(_waits, reverse=True))
    for endpoint_id, since in oldest.items():
        if now - since > _patience() / 2:
            with writing():
                Endpoint.objects.filter(pk=endpoint_id).update(waiting_since=since, waiting_seen_at=now)


def silences(study: Study | None) -> dict[Endpoint, float]:
    """The models that are keeping a call waiting, and the seconds since each last answered one of this study's."""
    now = timezone.now()
    found = {}
    for endpoint in Endpoint.objects.filter(waiting_seen_at__gt=now - _patience(), error="").order_by("model"):
        assert endpoint.waiting_since is not None
        answers = ModelCall.objects.filter(study=study, settings__endpoint=endpoint, cause="").order_by("-pk")
        answered_at = answers.values_list("created_at", flat=True).first()
        silence = now - max(endpoint.waiting_since, answered_at or endpoint.waiting_since)
        if silence > _patience():
            found[endpoint] = silence.total_seconds()
    return found
