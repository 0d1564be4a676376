"""The backup file: a zip of a manifest, a SQLite database and the stored releases.

Its last 64 bytes, the zip's comment, are the SHA-256 of all that comes before. Every later version must read format 1.
"""

import hashlib
import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from encounters.errors import InputError
from encounters.readers.zips import GuardedZip

FORMAT = 1
MANIFEST, DATABASE, RELEASES = "backup.json", "sycoreview.sqlite3", "releases"
_FIRST_NAME_AT, _SEAL_LENGTH = 30, 64
_LONGEST_MANIFEST = 10_000_000
_MOST_MEMBERS = 1_000_000  # more than the longest manifest can name
_LONGEST_LIST = 200_000_000
_RELEASE_FILE = re.compile(rf"{RELEASES}/[\w-]+/\d+/\w[\w.-]*", re.ASCII)


class Origin(BaseModel):
    """The part of a manifest that no format may change, so that any version can tell which one it needs."""

    format: int
    version: str = Field(pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})+[a-z0-9.+]*$")


class Manifest(Origin):
    created_at: AwareDatetime
    files: list[str]


class DamageError(InputError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"The backup cannot be restored: {problem}. Nothing was changed.")


class _BackupZip(GuardedZip):
    def __init__(self, file: BinaryIO, destination: Path) -> None:
        super().__init__(file, most_members=_MOST_MEMBERS, longest_list=_LONGEST_LIST)
        self.destination = destination

    def damaged(self, detail: str) -> InputError:
        return DamageError(f"its zip is malformed ({detail})")

    def too_many(self) -> InputError:
        return DamageError("it lists more files than any backup would")

    def too_large(self, unpacked: int, limit: int) -> InputError:
        return DamageError(f"it needs {unpacked / 1e6:,.0f} MB of free space in {self.destination.parent}")

    def oddly_packed(self, name: str) -> InputError:
        return DamageError(f"{name!r} is compressed in a way that no backup is")


def pack(folder: Path, target: Path, taken_at: datetime) -> None:
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    manifest = Manifest(format=FORMAT, version=version("sycoreview"), created_at=taken_at.astimezone(UTC), files=names)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        for name in names:
            archive.write(folder / name, name)
    seal(target)


def seal(path: Path) -> None:
    """The zip's own checksums leave out its names and directory."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"0" * _SEAL_LENGTH
    with path.open("r+b") as file:
        file.write(_digest_up_to_seal(file))


def unpack(path: Path, folder: Path) -> Manifest:
    """Check the whole file, and then fill the folder from it."""
    with _opened(path) as file:
        archive = _BackupZip(file, folder)
        manifest = _read_manifest(archive)
        _check_names([member.filename for member in archive.members], manifest)
        archive.check_fit(archive.members, shutil.disk_usage(folder).free)
        for name in manifest.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as out:
                archive.copy(name, out)
    (folder / RELEASES).mkdir(exist_ok=True)
    return manifest


def copy_database(path: Path, target: Path) -> None:
    with _opened(path) as file, target.open("wb") as out:
        archive = _BackupZip(file, target)
        if DATABASE not in [member.filename for member in archive.members]:
            raise DamageError(f"{DATABASE!r} is missing")
        archive.copy(DATABASE, out)


def looks_like_backup(path: Path) -> bool:
    """By the name of its first member, which a file that was cut short still has."""
    with path.open("rb") as file:
        return file.read(_FIRST_NAME_AT + len(MANIFEST))[_FIRST_NAME_AT:] == MANIFEST.encode()


def _digest_up_to_seal(file: BinaryIO) -> bytes:
    """Leaves the file at the start of the seal."""
    digest, left = hashlib.sha256(), file.seek(0, io.SEEK_END) - _SEAL_LENGTH
    file.seek(0)
    while left > 0 and (chunk := file.read(min(left, 1 << 20))):
        digest.update(chunk)
        left -= len(chunk)
    return digest.hexdigest().encode()


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """The file, if its seal holds."""
    try:
        if not looks_like_backup(path):
            raise InputError(f"{path} is not a sycoreview backup. Nothing was changed.")
        with path.open("rb") as file:
            if _digest_up_to_seal(file) != file.read():
                raise DamageError("it has been cut short or altered, since its checksum does not match")
            yield file
    except OSError as error:
        raise InputError(f"Cannot unpack {path}: {error.strerror or error}. Nothing was changed.") from None


def _read_manifest(archive: _BackupZip) -> Manifest:
    sizes = {member.filename: member.file_size for member in archive.members}
    if MANIFEST not in sizes or sizes[MANIFEST] > _LONGEST_MANIFEST:
        raise DamageError(f"its {MANIFEST} is malformed")
    content = io.BytesIO()
    archive.copy(MANIFEST, content)
    text = content.getvalue()
    try:
        origin, ours = Origin.model_validate_json(text), version("sycoreview")
        if origin.format > FORMAT or _numbers(origin.version) > _numbers(ours):
            raise DamageError(f"a newer sycoreview made it ({origin.version}; this is {ours}), so upgrade first")
        return Manifest.model_validate_json(text)
    except ValidationError:
        raise DamageError(f"its {MANIFEST} is malformed") from None


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _check_names(present: list[str], manifest: Manifest) -> None:
    if missing := {DATABASE, *manifest.files} - set(present):
        raise DamageError(f"{min(missing)!r} is missing")
    strays = [name for name in manifest.files if name != DATABASE and not _RELEASE_FILE.fullmatch(name)]
    if strays or sorted(present) != sorted({MANIFEST, *manifest.files}):
        raise DamageError("it holds a file that no backup would")
