"""A release as one zip file: out of the browser, and back in."""

import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from encounters.errors import ConflictError, InputError
from encounters.people import User
from encounters.readers.limits import MB, allowance
from encounters.readers.zips import GuardedZip, Member

from ..labels.unblinding import require_unblinded_admin
from ..models import Release
from .freezing import problems_with
from .manifest import MANIFEST

LARGEST_UNPACKED = 2000 * MB
MOST_MEMBERS = 100
_LONGEST_LIST = MB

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


class _ReleaseZip(GuardedZip):
    def damaged(self, detail: str) -> InputError:
        return InputError("This is not a zip file, or it is damaged. Download it again.")

    def too_many(self) -> InputError:
        return InputError(f"The archive lists more than {MOST_MEMBERS} files, so it is not a release.")

    def too_large(self, unpacked: int, limit: int) -> InputError:
        return InputError(
            f"The archive would unpack to {unpacked / MB:,.0f} MB, and the limit for one of its size is "
            f"{limit / MB:,.0f} MB. If you trust it, unpack it and import the folder by command."
        )

    def oddly_packed(self, name: str) -> InputError:
        return InputError(f"{Path(name).name} is compressed in an unusual way. Use the zip file as it was downloaded.")


def unpack(path: Path, folder: Path) -> None:
    """To disk, since a release can outgrow memory."""
    try:
        with path.open("rb") as file:
            archive = _ReleaseZip(file, most_members=MOST_MEMBERS, longest_list=_LONGEST_LIST)
            members = _members(archive)
            archive.check_fit(members.values(), allowance(path.stat().st_size, LARGEST_UNPACKED))
            for name, member in members.items():
                with (folder / name).open("wb") as out:
                    archive.copy(member.filename, out)
    except OSError as error:
        raise InputError(f"Cannot unpack the archive: {error.strerror}.") from None


def _members(archive: _ReleaseZip) -> dict[str, Member]:
    members, folders = {}, set()
    for member in archive.members:
        if _LITTER.fullmatch(member.filename):
            continue
        found = _MEMBER.fullmatch(member.orig_filename)
        folders.add(found and found["folder"])
        if not found or len(folders) > 1 or found["name"] in members:
            raise InputError(
                f"The archive holds {member.orig_filename[:80]!a}. "
                "A release is one folder of files, each with a plain name of its own."
            )
        archive.check_packing(member)
        members[found["name"]] = member
    if MANIFEST not in members:
        raise InputError(f"The archive has no {MANIFEST}, so it is not a release.")
    return members
