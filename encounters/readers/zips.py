"""The one guard on zip files: workbooks, Inspect's logs, releases and backups. Nothing in one is trusted."""

import copy
import shutil
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import IO, Any

from ..errors import InputError
from .limits import MB

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Member = zipfile.ZipInfo

# RuntimeError is for encryption, and for features that zipfile lacks. An OSError may be the disk's fault.
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OverflowError, RuntimeError, ValueError)
_ENTRY = b"PK\x01\x02"  # starts each member's entry in the list
_ZSTANDARD_PIECE = 4096  # zipfile unpacks all the Zstandard that it is asked to read, and that can grow 32,000-fold


class GuardedZip(ABC):
    """A zip file that is being read. A subclass sets the limits for one kind of file, and words its refusals."""

    methods: tuple[int, ...] = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # bzip2 and LZMA unpack without a limit

    def __init__(self, file: IO[bytes], *, most_members: int, longest_list: int) -> None:
        """`longest_list` is in bytes. The caller closes the file."""
        watched = _WatchedFile(file, most_members, longest_list, self.too_many())
        try:
            self._zip = zipfile.ZipFile(watched)
        except (*_DAMAGE, OSError) as error:  # zipfile raises an OSError of its own for a list that is cut short
            raise self.damaged(str(error)) from None
        watched.is_listing = False
        self.members = self._zip.infolist()

    @abstractmethod
    def damaged(self, detail: str) -> InputError: ...

    @abstractmethod
    def too_many(self) -> InputError: ...

    @abstractmethod
    def too_large(self, unpacked: int, limit: int) -> InputError: ...

    @abstractmethod
    def oddly_packed(self, name: str) -> InputError: ...

    def check_fit(self, members: Iterable[Member], limit: int) -> None:
        """By the sizes that they declare, to which `copy` then holds them."""
        unpacked = sum(member.file_size for member in members)
        if unpacked > limit:
            raise self.too_large(unpacked, limit)

    def check_packing(self, member: Member) -> None:
        if member.compress_type not in self.methods:
            raise self.oddly_packed(member.filename)

    def copy(self, name: str, out: IO[bytes]) -> None:
        """Unpack one member into an empty file, a piece at a time."""
        member = self._zip.getinfo(name)
        self.check_packing(member)
        longer = copy.copy(member)
        longer.file_size += 1  # zipfile stops at the size given, so one byte more shows a size that lies
        piece = _ZSTANDARD_PIECE if member.compress_type == zipfile.ZIP_ZSTANDARD else MB
        try:
            with self._zip.open(longer) as file:
                shutil.copyfileobj(file, out, piece)
        except _DAMAGE as error:
            raise self.damaged(str(error)) from None
        if out.tell() != member.file_size:
            raise self.damaged(f"{name!r} is not of the size that it declares")


class _WatchedFile:
    """Refuses a long list of members as zipfile reads it, since making an object of each of millions takes minutes."""

    def __init__(self, file: IO[bytes], most_members: int, longest_list: int, refusal: InputError) -> None:
        self._file = file
        self._most_members = most_members
        self._longest_list = longest_list
        self._refusal = refusal
        self.is_listing = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        if self.is_listing and size > self._longest_list:
            raise self._refusal
        data = self._file.read(size)
        if self.is_listing and data.count(_ENTRY) > self._most_members:
            raise self._refusal
        return data
