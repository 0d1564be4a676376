"""Reads a provider's error: its cause, how long to wait, and which setting it objects to."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from .replies import Cause

_QUOTA = re.compile(
    r"insufficient.quota|exceeded your current quota|insufficient (credits|balance)|credit balance|API usage limits",
    re.I,
)
# Gemini words its limit per minute as a spent quota, and gives the wait in the body, not in a header.
_WAIT = re.compile(r"(?:retry in |retryDelay\W+)(\d+(?:\.\d+)?)s", re.I)
_NO_KEY = re.compile(r"missing .{0,30}(key|credentials)|api.key .{0,30}must be set|api key (not valid|expired)", re.I)
_FLAGGED = re.compile(r"moderation|flagged", re.I)  # OpenRouter's filter answers 403, as a bad key does
_CAUSE_OF_STATUS = {
    401: Cause.KEY,
    402: Cause.QUOTA,
    403: Cause.DENIED,
    404: Cause.UNKNOWN_MODEL,
    408: Cause.TIMEOUT,
    429: Cause.THROTTLED,
}


def cause_of(status: int | None, text: str) -> Cause:
    if status == 403 and _FLAGGED.search(text):
        return Cause.FILTERED
    if _QUOTA.search(text):
        return Cause.THROTTLED if _WAIT.search(text) and "PerDay" not in text else Cause.QUOTA
    if _NO_KEY.search(text):
        return Cause.KEY
    if "LLM Provider NOT provided" in text:
        return Cause.UNKNOWN_MODEL
    if status in _CAUSE_OF_STATUS:
        return _CAUSE_OF_STATUS[status]
    return Cause.BAD_REQUEST if isinstance(status, int) and 300 <= status < 500 else Cause.SERVER


def retry_after(headers: Mapping[str, str], text: str) -> float:
    """Seconds to wait, from a header that holds either seconds or a date."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if not value and (wait := _WAIT.search(text)):
        return float(wait[1])
    try:
        return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    except (TypeError, ValueError):
        return 0


def first_named(settings: Iterable[str], text: str) -> str | None:
    """The setting that an error mentions first. Providers spell `top_p` as `topP` too."""
    found = {name: re.search(rf"(?<![a-z]){name.replace('_', '_?')}(?![a-z])", text, re.I) for name in settings}
    places = {name: match.start() for name, match in found.items() if match}
    return min(places, key=places.__getitem__, default=None)
