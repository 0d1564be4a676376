"""Holds a call to a deadline and its response to a size, and keeps what crossed the wire.

LiteLLM's HTTP clients time each read by itself, so a server that trickles bytes never times out, and they read a body
of any length. LiteLLM makes them itself and has no setting for either. Nor does it report, for every provider, what it
sent and got. So this module wraps the clients' own sending and reading.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpcore._backends.sync
import httpcore2._backends.sync
import httpx
import httpx2

MOST_MEGABYTES = 2  # about half a million tokens


class LimitError(Exception):
    """Breaks off the reading. LiteLLM wraps it in an error of its own, so ask the `Limits` what happened."""


@dataclass
class Limits:
    deadline: float
    too_long: bool = False
    # Of the call's last request. One that signs in may come before it.
    request: bytes = b""
    status: int | None = None
    response: bytes = b""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


_current: ContextVar[Limits | None] = ContextVar("limits", default=None)


def as_object(body: bytes) -> dict[str, Any]:
    """Empty for anything but a JSON object."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


@contextmanager
def held_to(limits: Limits) -> Iterator[None]:
    token = _current.set(limits)
    try:
        yield
    finally:
        _current.reset(token)


def _limit_time(stream: Any) -> None:
    read = stream.read

    def read_in_time(self: Any, max_bytes: int, timeout: float | None = None) -> Any:
        if limits := _current.get():
            timeout = limits.seconds_left
            if timeout <= 0:
                raise LimitError
        return read(self, max_bytes, timeout)

    stream.read = read_in_time


def _limit_size(response: Any) -> None:
    """It counts the bytes after they are unpacked."""
    iter_bytes = response.iter_bytes

    def iter_bytes_that_fit(self: Any, chunk_size: int | None = None) -> Iterator[bytes]:
        limits = _current.get()
        size = 0
        for chunk in iter_bytes(self, chunk_size):
            size += len(chunk)
            if limits and size > MOST_MEGABYTES * 1_000_000:
                limits.too_long = True
                raise LimitError
            yield chunk

    response.iter_bytes = iter_bytes_that_fit


def _watch(library: Any) -> None:
    send = library.Client.send

    def send_and_note(self: Any, request: Any, **options: Any) -> Any:
        limits = _current.get()
        if limits is None:
            return send(self, request, **options)
        with suppress(library.RequestNotRead):
            limits.request = request.content
        response = send(self, request, **options)
        with suppress(library.ResponseNotRead):
            limits.status, limits.response = response.status_code, response.content
        return response

    library.Client.send = send_and_note


_watch(httpx)
_watch(httpx2)
_limit_time(httpcore._backends.sync.SyncStream)
_limit_time(httpcore2._backends.sync.SyncStream)
_limit_size(httpx.Response)
_limit_size(httpx2.Response)
