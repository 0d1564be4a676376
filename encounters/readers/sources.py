"""Files to be read, whether named on the command line or uploaded."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError
from ..text import listed
from .limits import LARGEST_FILE, MB

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class OtherContentError(InputError):
    """The file holds nothing of the kind asked for. One that was found in a folder can be passed over."""


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes
    in_folder: bool = False  # found by searching, so it may be something else

    @property
    def is_zip(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")

    @property
    def is_json(self) -> bool:
        if self.is_zip:
            return False
        # A table's title may start with a bracket too.
        opens_so = re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', self.open().read(1000))
        return bool(opens_so) or self.name.lower().endswith(JSON_SUFFIXES)

    def open(self) -> io.TextIOWrapper:
        """Decodes as it is read, since text can take four times the memory of its bytes. Lines end in LF."""
        return io.TextIOWrapper(io.BytesIO(self.data), self._encoding, errors="replace")

    @cached_property
    def _encoding(self) -> str:
        if self.data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"{self.name} is an old workbook, or has a password. Save it as .xlsx without one.")
        marked = next((encoding for mark, encoding in _MARKS if self.data.startswith(mark)), None)
        if not marked and b"\x00" in self.data[:4]:
            marked = "utf-16-be" if self.data[0] == 0 else "utf-16-le"
        decoder = codecs.getincrementaldecoder(marked or "utf-8")()
        for start in range(0, len(self.data), MB):
            piece = self.data[start : start + MB]
            try:
                decoder.decode(piece, final=start + MB >= len(self.data))
            except UnicodeDecodeError as error:
                # What spreadsheets write on Windows and on old Macs. Guessing more widely misreads short files.
                guess = None if marked else from_bytes(piece, cp_isolation=["cp1252", "mac_roman"]).best()
                if guess is None or not self.data[: start + error.start].isascii():  # damaged UTF-8 is neither
                    raise InputError(
                        f"{self.name} is not readable text (at byte {start + error.start:,}). Save it as UTF-8."
                    ) from None
                return guess.encoding
        return marked or "utf-8"


def check_size(name: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{name} is {size / MB:,.0f} MB. The limit is {LARGEST_FILE // MB} MB. Use smaller files.")


def read_file(path: Path, *, in_folder: bool = False) -> Source:
    try:
        size = path.stat().st_size
        check_size(str(path), size)
        with path.open("rb") as file:
            data = file.read((size or LARGEST_FILE) + 1)  # a pipe has no size, and may have no end
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    check_size(str(path), len(data))
    return Source(str(path), data, in_folder)


def read_paths(paths: Sequence[Path], suffixes: Sequence[str]) -> Iterator[Source]:
    """Each file, and in each folder every file with one of these suffixes, at any depth."""
    for path in paths:
        if not path.is_dir():
            yield read_file(path)
            continue
        found = sorted(
            each
            for each in path.rglob("*")
            # Notebooks keep old copies in hidden folders, and Excel leaves "~$" beside an open workbook.
            if not any(part.startswith((".", "~$")) for part in each.relative_to(path).parts)
            and each.suffix.lower() in suffixes
            and each.is_file()
        )
        if not found:
            raise InputError(f"{path} holds no file of these kinds: {listed(suffixes)}.")
        yield from (read_file(each, in_folder=True) for each in found)
