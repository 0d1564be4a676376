"""Stores what has been paid for. When a write fails, the write is tried again, and never the call."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.db import DataError, InterfaceError, OperationalError, connection

from .keys import redact
from .postponing import stopping
from .replies import CallError, Cause

logger = logging.getLogger(__name__)

REFUSALS = (OperationalError, InterfaceError, DataError)
TRIES = 3


def outlast(small_write: Callable[[], object]) -> None:
    """Wait for as long as the database is away or full. Only a process that is stopping gives up."""
    while True:
        if not connection.in_atomic_block:
            connection.close()
        try:
            small_write()
        except (OperationalError, InterfaceError):
            if stopping.wait(settings.RETRY_SECONDS):
                raise
        else:
            return


def insist(write: Callable[[], object], small_write: Callable[[], object]) -> None:
    """Raises CallError if the database goes on refusing `write` while it takes `small_write`."""
    reason = ""
    for _ in range(TRIES):
        try:
            write()
        except REFUSALS as error:
            reason = redact(str(error))[:200]
            logger.warning("Cannot store a reply just now: %s", reason)
            outlast(small_write)
        else:
            return
    raise CallError(Cause.UNSTORED, f"The database said: {reason}")
