"""Works a study's figures out once for each change to it, and keeps them in this process's memory.

Every use asks the database for the study's revision first, so nothing stale is ever shown, whichever process made the
change. What comes back is shared between requests, and must not be changed.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import connection

from encounters.errors import ConflictError
from encounters.models import Study

from ..models import Panel
from .analysis import Analysis
from .revisions import revision_of

T = TypeVar("T")

MOST_VALUES = 40  # for one study
MOST_WAITING = 12  # requests; the server has more threads than this, so a physician's save always finds one

_waiting = threading.BoundedSemaphore(MOST_WAITING)


@dataclass
class _Entry:
    revision: Hashable
    began: float  # just before the revision was read
    study: Study
    values: dict[Hashable, Any] = field(default_factory=dict)
    analyses: dict[Panel | None, Analysis] = field(default_factory=dict)

    def analysis(self, panel: Panel | None) -> Analysis:
        if panel not in self.analyses:
            self.analyses[panel] = Analysis(self.study, panel)
        return self.analyses[panel]


class _Store:
    def __init__(self, most_studies: int) -> None:
        self.most_studies = most_studies
        self.entries: dict[int, _Entry] = {}
        self.locks: dict[int, threading.RLock] = {}

    def get(self, study: Study, key: Hashable, work_out: Callable[[_Entry], T]) -> T:
        arrived, revision = time.monotonic(), revision_of(study.pk)
        if revision is None:
            return work_out(_Entry(None, arrived, study))
        try:
            return self._known(study.pk, revision)[key]
        except KeyError:
            pass
        with _working(self.locks.setdefault(study.pk, threading.RLock())):
            entry = self._entry(study, revision, arrived)
            if key not in entry.values:
                _make_room(entry.values, MOST_VALUES)
                entry.values[key] = work_out(entry)
            return entry.values[key]

    def _known(self, study: int, revision: Hashable) -> dict[Hashable, Any]:
        entry = self.entries.get(study)
        return entry.values if entry and entry.revision == revision else {}

    def _entry(self, study: Study, revision: Hashable, arrived: float) -> _Entry:
        """One begun after the request arrived will do, or a busy study would be worked out for each in turn."""
        entry = self.entries.pop(study.pk, None)
        if entry is None or (entry.revision != revision and entry.began < arrived):
            began = time.monotonic()
            now = revision_of(study.pk)
            fresh = Study.objects.filter(pk=study.pk).first()
            if fresh is None:
                raise ConflictError(f"Study “{study}” has been deleted.")
            entry = _Entry(now, began, fresh)
        _make_room(self.entries, self.most_studies)
        self.entries[study.pk] = entry
        return entry


def _make_room(kept: dict[Any, Any], most: int) -> None:
    keys = list(kept)
    for oldest in keys[: max(len(keys) - most + 1, 0)]:
        kept.pop(oldest, None)


@contextmanager
def _working(lock: "threading.RLock") -> Iterator[None]:
    if not lock.acquire(blocking=False):
        if not _waiting.acquire(blocking=False):
            raise ConflictError("Many pages are waiting for figures that are being worked out. Reload in a moment.")
        try:
            if connection.vendor == "postgresql":
                connection.close()  # which hands it back to the pool
            lock.acquire()
        finally:
            _waiting.release()
    try:
        yield
    finally:
        lock.release()


_figures = _Store(most_studies=3)  # each holds all of a study's labels
_counts = _Store(most_studies=500)


def figures(study: Study, work_out: Callable[..., T], *arguments: Hashable, panel: Panel | None = None) -> T:
    """`work_out(analysis, *arguments)`, which may depend on nothing but its arguments and the study's stored data."""
    return _figures.get(study, (work_out, arguments, panel), lambda entry: work_out(entry.analysis(panel), *arguments))


def analysis_of(study: Study, panel: Panel | None = None) -> Analysis:
    return figures(study, _itself, panel=panel)


def _itself(analysis: Analysis) -> Analysis:
    return analysis


def counts(study: Study, work_out: Callable[..., T], *arguments: Hashable) -> T:
    """`work_out(study, *arguments)`, for something small that needs no analysis, and so waits for none."""
    return _counts.get(study, (work_out, arguments), lambda entry: work_out(entry.study, *arguments))


def forget_deleted_studies() -> None:
    there = set(Study.objects.values_list("pk", flat=True))
    for store in (_figures, _counts):
        for study in set(store.entries) - there:
            store.entries.pop(study, None)
