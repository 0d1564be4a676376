"""Finds text whatever its capitals, in any alphabet, on SQLite and on PostgreSQL alike."""

import re
import unicodedata

from django.db.models import Q

LONGEST_SEARCH = 500


def containing(field: str, text: str) -> Q:
    """Databases fold the capitals of ASCII alone, unless set up otherwise, so other text is spelled out both ways."""
    if text.isascii():
        return Q(**{f"{field}__icontains": text})
    return Q(**{f"{field}__regex": "".join(map(_any_spelling, unicodedata.normalize("NFC", text)))})


def _any_spelling(letter: str) -> str:
    """An accent may be part of its letter, or follow it."""
    cases = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    if letter in "σΣ":
        cases.add("ς")  # at the end of a word
    spellings = {unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
