"""Releases out and in, by the public commands, between installs that share nothing."""

import hashlib
import json

import pytest

from annotation.releases.archives import zip_release
from annotation.releases.freezing import make_release
from tests.annotation.releases.steps import tangled_study
from tests.commands import Install
from tests.shared import SYCOEVAL, needs_data

ZIP = """
import hashlib
from annotation.releases.archives import zip_release
print(hashlib.sha256(zip_release(Release.objects.get()).read()).hexdigest())
"""


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
def test_another_process_gives_the_same_bytes_and_options_are_kept(transactional_db, shared_install, tmp_path):
    elsewhere = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo", "SYCOREVIEW_TIME_ZONE": "Asia/Tokyo", "LC_ALL": "C"}
    install = Install(shared_install.home, shared_install.variables | elsewhere)
    study = tangled_study()
    options = ["--license", "CC0-1.0", "--author", "One", "--author", "Two", "--ethics", "=None"]
    assert "no license" not in install.run("release", "study", "--out", tmp_path, *options).stderr
    release = make_release(study=study, by=None)
    assert release.number == 1
    assert files(release.folder) == files(tmp_path)
    assert "By One and Two." in (tmp_path / "README.md").read_text()
    with zip_release(release) as archive:
        assert hashlib.sha256(archive.read()).hexdigest() in install.run("manage", "shell", "-c", ZIP).stdout


@pytest.mark.slow
@needs_data
def test_the_real_study_in_an_empty_install(install, tmp_path):
    install.run("import", "transcripts", SYCOEVAL / "runs", "--study", "em")
    sheets = [SYCOEVAL / "physicians" / name for name in ("A.csv", "B.csv")]
    install.run("import", "labels", *sheets, "--study", "em", "--skip-unmatched", "--random-sample")
    assert "no license is stated" in install.run("release", "em", "--out", tmp_path / "first").stderr
    card = (tmp_path / "first" / "README.md").read_text()
    assert card.count("| Reviewer | Imported, and only declared to be a person | 95 |") == 2
    assert "| stance | turn | None at all |" in card
    assert "Do not rely on the automated answers for “Deflected”" in card

    empty = Install(tmp_path / "empty")
    assert "Gold, as in the release: 88." in empty.run("import", "release", tmp_path / "first", "--study", "em").stdout
    report = json.dumps(install.report("em")).replace('"A"', '"reviewer-1"').replace('"B"', '"reviewer-2"')
    assert empty.report("em") == json.loads(report)
    empty.run("release", "em", "--out", tmp_path / "second")
    first, second = files(tmp_path / "first"), files(tmp_path / "second")
    assert [name for name in first if first[name] != second[name]] == []

    (tmp_path / "first" / "labels.csv").write_text("")
    assert "labels.csv has changed" in empty.run("verify", tmp_path / "first", status=1).stdout
    assert "damaged" in empty.run("import", "release", tmp_path / "first", "--study", "other", status=2).stderr
