"""What the Hugging Face Hub and Croissant ask of a release."""

import json
from datetime import UTC, datetime

import pytest

from annotation.releases.freezing import make_release
from annotation.releases.licenses import hub_license
from encounters.errors import InputError
from tests.factories import make_study


@pytest.mark.parametrize(
    ("stated", "listed"),
    [
        ("CC-BY-4.0", "cc-by-4.0"),
        ("CC BY-NC 4.0", "cc-by-nc-4.0"),
        ("https://creativecommons.org/licenses/by-sa/4.0/", "cc-by-sa-4.0"),
        ("Ask us", "other"),
    ],
)
def test_the_hub_gets_a_license_from_its_own_list(stated, listed):
    assert hub_license(stated) == {"license": listed}


def address_and_date(study, **changes):
    described = json.loads((make_release(study=study, changes=changes, by=None).folder / "croissant.json").read_text())
    return described["url"], described["datePublished"]


def test_croissant_has_an_address_and_a_date_whether_or_not_they_are_stated(db):
    study = make_study()
    study.encounters.update(created_at=datetime(2026, 2, 3, 23, tzinfo=UTC))
    url, day = address_and_date(study)
    assert (url[:11], day) == ("urn:sha256:", "2026-02-03")
    stated = ("https://example.org/gold", "2026-03-31")
    assert address_and_date(study, url=stated[0], published=stated[1]) == stated
    for changes in ({"url": "example.org"}, {"published": "March"}):
        with pytest.raises(InputError, match="must be"):
            address_and_date(study, **changes)
