"""A release as one zip file: out of the browser, and back in."""

import io
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from encounters.errors import ConflictError, InputError
from encounters.people import User
from encounters.readers.limits import MB, allowance

from ..labels.unblinding import require_unblinded_admin
from ..models import Release
from .freezing import problems_with
from .manifest import MANIFEST

LARGEST_UNPACKED = 2000 * MB
MOST_MEMBERS = 100
_LARGEST_READ = MB

_MEMBER = re.compile(r"(?P<folder>\w[\w .()-]{0,99}/)?(?P<name>[A-Za-z0-9][A-Za-z0-9_.-]{0,99})")
_LITTER = re.compile(r"__MACOSX/.*|(.*/)?\.DS_Store|[^/]+/")  # from zipping a folder again by hand


def zip_release(release: Release, *, by: User | None = None) -> IO[bytes]:
    require_unblinded_admin(release.study, by)
    if problems := problems_with(release):
        raise ConflictError(f"Release {release.number} is damaged on the server. {' '.join(problems)}")
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name in sorted([*release.manifest["files"], MANIFEST]):
            path, member = release.folder / name, f"{release.study.slug}-{release.number}/{name}"
            # Opened by name, a member has a fixed date.
            with path.open("rb") as source, archive.open(member, "w", force_zip64=path.stat().st_size > 2**30) as out:
                shutil.copyfileobj(source, out)
            entry = archive.getinfo(member)
            entry.create_system, entry.external_attr = 3, 0o644 << 16  # as on Unix, whatever the server runs
    file.seek(0)
    return file


class _InSmallReads(io.BufferedReader):
    """`zipfile` reads the list of members in one piece, and a list of millions would take it minutes."""

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > _LARGEST_READ:
            raise _too_many()
        return super().read(size)


def _too_many() -> InputError:
    return InputError(f"The archive lists more than {MOST_MEMBERS} files, so it is not a release.")


def unpack(path: Path, folder: Path) -> None:
    """To disk, since a release can outgrow memory. `zipfile` reads no more of a member than the size it declares."""
    try:
        with _InSmallReads(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
            members = _members(archive)
            _check_size(sum(each.file_size for each in members.values()), path.stat().st_size)
            for name, member in members.items():
                with archive.open(member) as source, (folder / name).open("wb") as out:
                    shutil.copyfileobj(source, out)
    # RuntimeError is for encryption, and for features that zipfile lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise InputError("This is not a zip file, or it is damaged. Download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot unpack the archive: {error.strerror}.") from None


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    if len(archive.infolist()) > MOST_MEMBERS:
        raise _too_many()
    members, folders = {}, set()
    for member in archive.infolist():
        if _LITTER.fullmatch(member.filename):
            continue
        found = _MEMBER.fullmatch(member.orig_filename)
        folders.add(found and found["folder"])
        if not found or len(folders) > 1 or found["name"] in members:
            raise InputError(
                f"The archive holds {member.orig_filename[:80]!a}. "
                "A release is one folder of files, each with a plain name of its own."
            )
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the rest unpack without a limit
            raise InputError(f"{found['name']} is compressed in an unusual way. Use the zip file as it was downloaded.")
        members[found["name"]] = member
    if MANIFEST not in members:
        raise InputError(f"The archive has no {MANIFEST}, so it is not a release.")
    return members


def _check_size(unpacked: int, packed: int) -> None:
    if unpacked > (limit := allowance(packed, LARGEST_UNPACKED)):
        raise InputError(
            f"The archive would unpack to {unpacked / MB:,.0f} MB, and the limit for one of its size is "
            f"{limit / MB:,.0f} MB. If you trust it, unpack it and import the folder by command."
        )
