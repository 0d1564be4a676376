"""Makes a restore's two changes, to the database and to the releases folder, into one.

The old releases are set aside before the commit, under the restore's id, and the commit records that id. Whoever finds
them there can therefore tell whether to discard them or put them back, however the restore ended.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from annotation.models import Release
from annotation.releases.freezing import problems_with
from encounters.models import AuditEvent

SCRATCH = ".restore-"
SET_ASIDE = "releases-before-restore-"
RESTORED = "backup.restored"


def restore_lock() -> FileLock:
    """Held for the whole of a restore. The system frees it when its process dies."""
    return FileLock(settings.HOME / ".lock-restore")


def id_of(scratch: Path) -> str:
    return scratch.name.removeprefix(SCRATCH)


def swap_in(releases: Path, restore_id: str) -> None:
    settings.RELEASES.mkdir(mode=0o700, exist_ok=True)
    releases.chmod(0o700)
    settings.RELEASES.rename(settings.HOME / f"{SET_ASIDE}{restore_id}")
    releases.rename(settings.RELEASES)


def settle_releases() -> None:
    """Call it with the restore's lock held. It can itself be interrupted, and run again."""
    for old in settings.HOME.glob(f"{SET_ASIDE}*"):
        if AuditEvent.objects.filter(action=RESTORED, new__id=old.name.removeprefix(SET_ASIDE)).exists():
            shutil.rmtree(old)
        else:
            _put_back(old)


def _put_back(old: Path) -> None:
    for release in Release.objects.select_related("study"):
        place = old / release.folder.relative_to(settings.RELEASES)
        if not place.exists() and not problems_with(release):  # a server that kept running has made it since
            place.parent.mkdir(exist_ok=True)
            release.folder.rename(place)
    with suppress(FileNotFoundError):
        shutil.rmtree(settings.RELEASES)
    old.rename(settings.RELEASES)


def tidy_after_killed_restore() -> None:
    """Every command does this as it starts."""
    with suppress(Timeout), restore_lock().acquire(blocking=False):
        settle_releases()
        for scratch in settings.HOME.glob(f"{SCRATCH}*"):
            if not (scratch / "replaced").exists():  # where the first version of sycoreview set the old releases aside
                shutil.rmtree(scratch, ignore_errors=True)
