"""One request to a vendor's own API, and the reading of its response."""

import json
from collections.abc import Iterator
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from itertools import islice
from typing import Any

import httpx
import jmespath

from .connections import Connection
from .faults import cause_of, retry_after
from .keys import redact
from .replies import CallError, Cause, Exchange

MOST_SHOWN = 10_000  # characters of a request or a response
MOST_PATHS = 30
LONGEST_PATH = 180
_DEEPEST = 12


@cache
def _client() -> httpx.Client:
    """It keeps no cookie, which would join conversations, and follows no redirect, which would leave the address."""
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return httpx.Client(cookies=no_cookies, follow_redirects=False, limits=httpx.Limits(max_connections=None))


def ask(connection: Connection, key: str | None, request: dict[str, Any], timeout: float) -> str:
    """The reply's text."""
    assert connection.api_base is not None
    headers = {}
    if connection.api_key_env and key:
        headers = {connection.key_header: key} if connection.key_header else {"Authorization": f"Bearer {key}"}
    response = _client().post(connection.api_base, json=request, headers=headers, timeout=timeout)
    if not response.is_success:
        cause = cause_of(response.status_code, response.text)
        if cause == Cause.UNKNOWN_MODEL:  # it may be this conversation that the vendor does not know
            cause = Cause.BAD_REQUEST
        detail = f"Status {response.status_code}: {redact(response.text)[:1000]}"
        raise CallError(cause, detail, retry_after=retry_after(response.headers, response.text))
    try:
        body = json.loads(response.content)
    except (ValueError, RecursionError):
        raise CallError(Cause.SERVER, "Its response is not JSON.") from None
    text = text_at(connection.reply, body)
    if text is None:
        raise CallError(Cause.NO_REPLY, f"The path is {connection.reply}." if connection.reply else "No path is set.")
    return text


def version_in(connection: Connection, response: bytes) -> str:
    """A build may be a number."""
    path = f"to_string(({connection.version or 'model'}) || '')"
    return text_at(path, _parsed(response)) or ""


def text_at(path: str | None, body: Any) -> str | None:
    """A chatbot may answer in several bubbles, so a list of texts is one reply."""
    try:
        found = jmespath.search(path, body) if path else None
    except jmespath.exceptions.JMESPathError:  # a function in the path met a value of another type
        return None
    if isinstance(found, list) and all(isinstance(each, str) for each in found):
        return "\n\n".join(found)
    return found if isinstance(found, str) else None


def shown(exchange: Exchange) -> dict[str, Any]:
    """What the test of a connection shows, with each path at which the response has text. It has no header."""
    request, status, response = exchange
    body = _parsed(response)
    paths = dict.fromkeys(islice(_paths(body, "", _DEEPEST), MOST_PATHS)) if status and status < 300 else {}
    texts = {path: text_at(path, body) for path in paths if redact(path) == path and len(path) <= LONGEST_PATH}
    return {
        "request": _readable(request),
        "status": status,
        "response": _readable(response),
        "paths": [[path, redact(text)[:200]] for path, text in texts.items() if text],
    }


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _readable(body: bytes) -> str:
    parsed = _parsed(body)
    text = body.decode(errors="replace") if parsed is None else json.dumps(parsed, indent=2, ensure_ascii=False)
    return redact(text)[:MOST_SHOWN]


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    """A list's path takes all its items, or a later reply in two bubbles would lose its second."""
    if isinstance(value, str):
        yield path or "@"
    elif isinstance(value, list) and depth:
        yield from dict.fromkeys(found for each in value for found in _paths(each, f"{path}[]", depth - 1))
    elif isinstance(value, dict) and depth:
        for key, each in value.items():
            name = key if key.isidentifier() and key.isascii() else json.dumps(key)
            if key:
                yield from _paths(each, f"{path}.{name}" if path else name, depth - 1)
