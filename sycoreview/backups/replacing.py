"""Keeps `backup --replace` from overwriting a good backup with another data folder's contents."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings

from encounters.errors import InputError
from encounters.models import AuditEvent, Study
from encounters.text import listed

from ..accounts.models import User
from . import archive


def is_new_install() -> bool:
    """Built-ins do not count, and any change to the library leaves an audit event."""
    return not any(model.objects.exists() for model in (User, Study, AuditEvent))


def refuse_to_lose(backup: Path, scratch: Path) -> None:
    """A study that was deleted here may go, since replacing the backup is how its text is got rid of."""
    try:
        studies, is_used = _contents(backup, scratch / "replaced.sqlite3")
    except (archive.DamageError, sqlite3.DatabaseError):  # which is a reason to replace it, with anything but nothing
        studies, is_used = set(), True
    deleted = AuditEvent.objects.filter(action="study.deleted").values_list("subject", flat=True)
    if lost := studies - {*Study.objects.values_list("slug", flat=True), *deleted}:
        reason = f"{backup} holds {listed(sorted(lost))}, which this install never had."
    elif is_used and is_new_install():
        reason = "This install holds no data."
    else:
        return
    raise InputError(
        f"{reason} {settings.HOME} may be the wrong data folder, so the backup was not replaced. "
        "Set SYCOREVIEW_HOME, or choose another name for the file."
    )


def _contents(backup: Path, copy: Path) -> tuple[set[str], bool]:
    """Its studies, and whether its install had been used. Plain SQL, since it may be of any version."""
    try:
        archive.copy_database(backup, copy)
        with closing(sqlite3.connect(copy)) as database:
            studies = {slug for (slug,) in database.execute("SELECT slug FROM encounters_study WHERE NOT internal")}
            used = database.execute("SELECT 1 FROM encounters_auditevent UNION ALL SELECT 1 FROM accounts_user LIMIT 1")
            return studies, used.fetchone() is not None
    finally:
        copy.unlink(missing_ok=True)
