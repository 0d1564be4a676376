"""Takes a backup while the site and its workers carry on."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.utils import timezone

from annotation.models import Release
from annotation.releases.freezing import problems_with
from annotation.releases.manifest import MANIFEST
from encounters.errors import ConflictError, InputError
from encounters.studies import visible_studies

from . import archive, tables
from .replacing import refuse_to_lose


@dataclass(frozen=True)
class Backup:
    studies: list[str]
    warnings: list[str]


def make_backup(*, target: Path, replace: bool = False) -> Backup:
    try:
        _check_target(target, replace)
        # Beside the target, so that the finished file takes its name in one step.
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
            folder, packed, now = Path(scratch, "data"), Path(scratch, "packed"), timezone.now()
            if target.exists():
                refuse_to_lose(target, Path(scratch))
            folder.mkdir()
            backup = _fill(folder)
            packed.touch(mode=0o600)
            archive.pack(folder, packed, now)
            with packed.open("r+b") as file:
                os.fsync(file.fileno())
            _check_target(target, replace)
            packed.replace(target)
    except (OSError, DatabaseError) as error:
        raise InputError(f"Cannot back up to {target}: {getattr(error, 'strerror', None) or error}.") from None
    return backup


def _check_target(target: Path, replace: bool) -> None:
    if os.path.lexists(target):
        if not replace:
            raise InputError(f"{target} already exists. Choose another name, or add --replace.")
        if not (target.is_file() and archive.looks_like_backup(target)):
            raise InputError(f"{target} is not a backup, and --replace replaces nothing else.")


def _fill(folder: Path) -> Backup:
    with tables.sqlite_file(folder / archive.DATABASE) as copy:
        tables.create_tables(copy)
        with transaction.atomic(copy.alias), tables.snapshot():
            tables.copy_rows(connections[DEFAULT_DB_ALIAS], copy)
        releases = list(Release.objects.using(copy.alias).select_related("study"))
        studies = list(visible_studies().using(copy.alias).order_by("slug").values_list("slug", flat=True))
    return Backup(studies, [warning for release in releases for warning in _copy_release(release, folder)])


def _copy_release(release: Release, folder: Path) -> list[str]:
    """One that is damaged already is copied as it is, since that is no reason to go without a backup."""
    copy = folder / archive.RELEASES / release.folder.relative_to(settings.RELEASES)
    copy.mkdir(parents=True)
    for name in (*release.manifest["files"], MANIFEST):
        with suppress(FileNotFoundError):
            shutil.copyfile(release.folder / name, copy / name)
    problems = problems_with(release)
    if problems and not Release.objects.filter(pk=release.pk).exists():
        raise ConflictError(f"Study “{release.study}” was deleted during the backup. Take it again.")
    return [f"Release {release.number} of {release.study} is damaged: {problem}" for problem in problems]
