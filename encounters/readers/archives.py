"""Zip files, which workbooks and Inspect's logs are. Nothing in one is trusted about its own size."""

import copy
import io
import shutil
import sys
import zlib

from ..errors import InputError
from . import limits
from .sources import Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, OverflowError, RuntimeError, ValueError)
_PIECE = 4096  # zipfile unpacks all the Zstandard that it is asked to read, and that can grow 32,000-fold


class Archive:
    def __init__(self, source: Source) -> None:
        self.name, self._packed = source.name, len(source.data)
        # Counted by their signature, because opening the archive would already make an object of each.
        limits.check(self.name, source.data.count(b"PK\x01\x02"), limits.MOST_MEMBERS, "files in one archive")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(source.data))
        except _DAMAGE:
            raise self._damaged() from None
        self.sizes = {member.filename: member.file_size for member in self._zip.infolist()}

    @property
    def is_workbook(self) -> bool:
        return any(name.startswith("xl/") for name in self.sizes)

    def check_size(self, ceiling: int) -> None:
        unpacked, limit = sum(self.sizes.values()), limits.allowance(self._packed, ceiling)
        if unpacked > limit:
            raise InputError(
                f"{self.name} would unpack to {unpacked / limits.MB:,.0f} MB. "
                f"The limit for a file of its size is {limit / limits.MB:,.0f} MB."
            )

    def read(self, name: str) -> bytes:
        member, data = copy.copy(self._zip.getinfo(name)), io.BytesIO()
        if member.compress_type not in _METHODS:
            raise InputError(f"{self.name} is packed in a way that neither spreadsheets nor Inspect use.")
        member.file_size += 1  # zipfile stops at the size given, so one byte more shows a size that lies
        try:
            with self._zip.open(member) as file:
                shutil.copyfileobj(file, data, _PIECE)
        except _DAMAGE:
            raise self._damaged() from None
        if data.tell() != self.sizes[name]:
            raise self._damaged()
        return data.getvalue()

    def _damaged(self) -> InputError:
        return InputError(f"{self.name} is a damaged workbook or archive. Save or copy it again.")
