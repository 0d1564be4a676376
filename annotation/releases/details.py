"""What an admin says of the dataset: what makes it citable, its license, its reviewers and its ethics."""

import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any
from urllib.parse import urlsplit

from django.db import transaction
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from encounters import audit
from encounters.errors import InputError, describe
from encounters.models import Study
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study

from ..models import ReleaseDetails

LONGEST_LINE, LONGEST_STATEMENT, MOST_AUTHORS = 200, 10_000, 200


def _text(text: str) -> str:
    text = "\n".join(text.splitlines())
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in text if each not in "\n\t"):
        raise ValueError("must not hold control characters")
    return text


def _line(text: str) -> str:
    return " ".join(_text(text).split())


def _address(text: str) -> str:
    parts = urlsplit(text)
    if text and (parts.scheme not in ("http", "https") or not parts.hostname or " " in text):
        raise ValueError("must be an address that starts with https:// or http://")
    return text


def _day(text: str) -> str:
    try:
        return text and date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("must be a date such as 2026-03-31") from None


Line = Annotated[str, Field(max_length=LONGEST_LINE), AfterValidator(_line)]
Statement = Annotated[str, Field(max_length=LONGEST_STATEMENT), AfterValidator(_text)]


class Details(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True, str_strip_whitespace=True)

    title: Line = ""
    authors: Annotated[list[Line], Field(max_length=MOST_AUTHORS), AfterValidator(lambda x: list(filter(None, x)))] = []
    citation: Statement = ""
    license: Line = ""
    url: Annotated[Line, AfterValidator(_address)] = ""
    published: Annotated[Line, AfterValidator(_day)] = ""
    credentials: Statement = ""
    ethics: Statement = ""


def details_of(study: Study, changes: Mapping[str, Any] | None = None) -> Details:
    """With `changes`, as they would be once those are saved."""
    stored = Details.model_validate(ReleaseDetails.objects.filter(study=study).first() or {})
    try:
        return Details.model_validate(stored.model_dump() | dict(changes or {}))
    except ValidationError as error:
        raise InputError(f"{describe(error)}.") from None


@transaction.atomic
def save_details(*, study: Study, changes: Mapping[str, Any], by: User | None) -> None:
    """Releases that are already frozen keep what they say."""
    require_role(study, by)
    lock_study(study)
    old, new = details_of(study).model_dump(), details_of(study, changes).model_dump()
    if new != old:
        ReleaseDetails.objects.update_or_create(study=study, defaults=new)
        audit.record("release.described", study, by=by, study=study, old=old, new=new)
