"""Each kind of zip file gets every protection of the one guard."""

import json
import struct
import zipfile

import pytest

from annotation.releases import archives as releases
from encounters.errors import InputError
from encounters.readers import limits
from encounters.readers.archives import Archive
from encounters.readers.sources import Source
from sycoreview.backups import archive as backups

CONTENT = b"content " * 100
BACKUP_MANIFEST = {"format": 1, "version": "0.1", "created_at": "2026-01-01T00:00:00Z", "files": [backups.DATABASE]}


@pytest.fixture(params=["log", "release", "backup"])
def unpack(request, tmp_path):
    """Zips the content as the second of two members, and gives it back as this kind of file is read."""
    path = tmp_path / "file.zip"
    first = "manifest.json" if request.param == "release" else backups.MANIFEST

    def unpack(method=zipfile.ZIP_DEFLATED, declared=None):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(first, json.dumps(BACKUP_MANIFEST))
            archive.writestr(backups.DATABASE, CONTENT, method)
        if declared is not None:
            data = bytearray(path.read_bytes())
            struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, declared)
            path.write_bytes(data)
        if request.param == "log":
            archive = Archive(Source("file.eval", path.read_bytes()))
            archive.check_size(limits.LARGEST_LOG)
            return archive.read(backups.DATABASE)
        if request.param == "release":
            releases.unpack(path, tmp_path)
        else:
            backups.seal(path)
            backups.unpack(path, tmp_path)
        return (tmp_path / backups.DATABASE).read_bytes()

    return unpack


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_sound_file_is_read(unpack, method):
    assert unpack(method) == CONTENT


@pytest.mark.parametrize("declared", [10, len(CONTENT) - 1, len(CONTENT) + 1])
def test_a_size_that_lies(unpack, declared):
    with pytest.raises(InputError, match=r"damaged|malformed"):
        unpack(declared=declared)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_packing_that_could_grow_without_a_limit(unpack, method):
    with pytest.raises(InputError, match=r"packed in a way|compressed in"):
        unpack(method)


def test_too_many_members(unpack, monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMBERS", 1)
    monkeypatch.setattr(releases, "MOST_MEMBERS", 1)
    monkeypatch.setattr(backups, "_MOST_MEMBERS", 1)
    with pytest.raises(InputError, match=r"files in one archive|lists more"):
        unpack()


def test_more_than_there_is_room_for(unpack, monkeypatch, tmp_path):
    nearly_full = backups.shutil.disk_usage(tmp_path)._replace(free=10**9)
    monkeypatch.setattr(backups.shutil, "disk_usage", lambda folder: nearly_full)
    with pytest.raises(InputError, match=r"would unpack to 1,907 MB|needs 2,000 MB of free space"):
        unpack(declared=2 * 10**9)
