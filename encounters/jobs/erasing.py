"""The parts of a deletion that go beyond the study's own rows: its releases, the library and the database's file."""

import shutil
import time
from collections.abc import Collection, Mapping
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import ManyToOneRel, Model, QuerySet

from ..errors import OptionError
from ..models import AuditEvent

PATIENCE_SECONDS = 30.0  # for a backup to finish reading
_RETRY_SECONDS = 0.5


class UnfinishedDeletionError(OptionError):
    """The study is hidden for good, but some of it is still stored."""

    def __init__(self, slug: str, why: str) -> None:
        cause = f"Study “{slug}” is off the site, but {why}."
        advice = f"Once that is over, a worker or `sycoreview delete {slug}` will finish the deletion."
        super().__init__(f"{cause} {advice}", cause=cause, option="study")


def references_to(model: type[Model]) -> list[ManyToOneRel]:
    return [each for each in model._meta.get_fields(include_hidden=True) if isinstance(each, ManyToOneRel)]


def unused_rows(
    model: type[Model], keys: Collection[int], gone: Mapping[type[Model], set[int]]
) -> tuple[QuerySet[Any], QuerySet[Any]]:
    """Those of these library records that no other study has come to use, and the events of their saving."""
    used: set[int] = set()
    for each in references_to(model):
        user = each.field.model
        rows = user._base_manager.filter(**{f"{each.field.name}__in": keys}).order_by()
        used.update(key for pk, key in rows.values_list("pk", each.field.name) if pk not in gone.get(user, ()))
    unused = model._base_manager.filter(pk__in=set(keys) - used)
    saved = AuditEvent.objects.filter(action=f"{model._meta.model_name}.saved")
    return unused, saved.filter(subject__in=[str(each) for each in unused])


def remove_releases(slug: str) -> None:
    folder = settings.RELEASES / slug
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise UnfinishedDeletionError(slug, f"{folder} cannot be removed: {error.strerror or error}") from None


def scrub_database(slug: str, patience: float | None) -> None:
    """Rewrite SQLite's file. `secure_delete` would not wipe the copies that earlier edits left."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    deadline = time.monotonic() + (PATIENCE_SECONDS if patience is None else patience)
    _empty_log(slug, deadline)  # first too, or each attempt during a backup would rewrite the file in vain
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    _empty_log(slug, deadline + _RETRY_SECONDS * 10)


def _empty_log(slug: str, deadline: float) -> None:
    """The old pages stay in the file for as long as anyone who began earlier is still reading."""
    while not _checkpoint():
        if time.monotonic() >= deadline:
            why = "its text is still in the database's file, which a backup or another program is reading"
            raise UnfinishedDeletionError(slug, why)
        time.sleep(_RETRY_SECONDS)


def _checkpoint() -> bool:
    """It keeps all writers out while it waits for readers, so it gets little time to."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")  # most of the copying, which needs no lock
        cursor.execute("PRAGMA busy_timeout=100")
        try:
            blocked, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual}")
    return not blocked
