"""Tells how far a long import, launch or deletion has got. A short one says nothing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .output import warn

EVERY_SECONDS = 3.0


@contextmanager
def telling_progress(at_first: str = "") -> Iterator[None]:
    """In whole lines, which read as well in a log as on a terminal."""
    from encounters.jobs.steps import stepped

    latest = at_first
    over = threading.Event()

    def note(job: Any, **signal: Any) -> None:
        nonlocal latest
        latest = "Clearing up after an unfinished job…" if job.abandoned else job.progress

    def tell() -> None:
        told = ""
        while not over.wait(EVERY_SECONDS):
            if latest != told:
                told = latest
                warn(told)

    teller = threading.Thread(target=tell, daemon=True)
    stepped.connect(note)
    teller.start()
    try:
        yield
    finally:
        stepped.disconnect(note)
        over.set()
        teller.join()
