"""Runs the site with waitress, and a worker in a child process."""

import contextlib
import errno
import gc
import os
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import DatabaseError, InterfaceError, close_old_connections
from django.urls import get_resolver

from encounters.errors import InputError

DEFAULT_PORT = 8000
RESTART_SECONDS = 3
THREADS = 24  # well above the requests that may wait for figures, so that a physician's save always finds one
FORGET_SECONDS = 3


class Server:
    def __init__(self, host: str, port: int) -> None:
        everywhere = host in ("0.0.0.0", "::")
        name = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
        if not settings.BASE_URL:
            settings.ALLOWED_HOSTS.append("*" if everywhere else name)
        proxy = {"trusted_proxy": settings.TRUSTED_PROXY, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
        try:
            self._waitress: Any = waitress.create_server(
                _returning_connections(get_wsgi_application()),
                host=host,
                port=port,
                threads=THREADS,
                ident="sycoreview",
                **(proxy if settings.TRUSTED_PROXY else {}),
            )
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                raise InputError(f"Port {port} is in use. Choose another with --port.") from None
            raise InputError(f"Cannot listen on {host}:{port}: {error}") from None
        port = getattr(self._waitress, "effective_port", port)
        self.url: str = settings.BASE_URL or f"http://{name}:{port}"
        (settings.HOME / "address").write_text(self.url)

    def run(self, *, open_at: str | None, worker: bool) -> None:
        if open_at:
            threading.Thread(target=webbrowser.open, args=(open_at,), daemon=True).start()
        with _child_worker() if worker else contextlib.nullcontext():
            # Start-up leaves many objects that never die, and each full collection would walk them mid-request.
            get_resolver().check()  # imports every view
            gc.freeze()
            # A thread gives up Python's lock at every query, and by default waits 5 ms to get it back from a busy one.
            # A label's save would wait that long, nine times over, for any page that is being rendered.
            sys.setswitchinterval(0.0005)
            threading.Thread(target=_keep_forgetting, daemon=True).start()
            self._waitress.run()


def _returning_connections(site: WSGIApplication) -> WSGIApplication:
    """Django hands a connection back when the response is closed, but waitress closes a file on another thread.

    Each download would keep one of PostgreSQL's few connections, until a save could get none.
    """

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            return site(environ, start_response)
        finally:
            close_old_connections()

    return application


def _keep_forgetting() -> None:
    """A command may delete a study whose text this process has cached."""
    from annotation.views.forgetting import forget_deleted_text

    while True:
        time.sleep(FORGET_SECONDS)
        with contextlib.suppress(DatabaseError, InterfaceError):
            forget_deleted_text()
        close_old_connections()


def base_url() -> str:
    """Where links should point: the configured address, or else the one last served."""
    last = settings.HOME / "address"
    return settings.BASE_URL or (last.read_text().strip() if last.exists() else f"http://127.0.0.1:{DEFAULT_PORT}")


@contextlib.contextmanager
def _child_worker() -> Iterator[None]:
    """The child keeps LiteLLM out of the web process. It stops when its standard input closes, however we end."""
    stopping = threading.Event()
    command = [sys.executable, "-P", "-m", "sycoreview", "worker", "--until-stdin-closes"]

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, env=os.environ | {"SYCOREVIEW_HOME": str(settings.HOME)}
        )

    child = start()

    def restart_if_it_dies() -> None:
        nonlocal child
        while child.wait() is not None and not stopping.wait(RESTART_SECONDS):
            child = start()

    threading.Thread(target=restart_if_it_dies, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        child.terminate()
        try:
            child.wait(10)
        except subprocess.TimeoutExpired:
            child.kill()
