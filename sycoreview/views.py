"""Pages that belong to the site as a whole."""

import sys
import time
from pathlib import Path

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults

from .storage import storage_trouble, trouble_writing

UNHEALTHY_SECONDS = 60

# When a request last met each kind of trouble with storage. Nothing else shows that PostgreSQL's own disk is full.
_last_failure: dict[str, float] = {}


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    if trouble := trouble_writing(*_data_folders()) or _recent_trouble():
        return HttpResponse(f"The {trouble}.\n", status=503, content_type="text/plain")
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return HttpResponse("The database is unavailable.\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")


def _data_folders() -> list[Path]:
    if connection.vendor == "sqlite":
        return [settings.HOME, Path(connection.settings_dict["NAME"]).parent]
    return [settings.HOME]


def _recent_trouble() -> str:
    since = time.monotonic() - UNHEALTHY_SECONDS
    return next((trouble for trouble, at in _last_failure.copy().items() if at > since), "")


def server_error(request: HttpRequest) -> HttpResponse:
    """Here and not in a middleware, which would miss the saving of a session. It reads nothing from the database."""
    if not (trouble := storage_trouble(sys.exception())):
        return defaults.server_error(request)
    _last_failure[trouble] = time.monotonic()
    message = (
        f"The server's {trouble}. Tell whoever runs the server, and try again once it is mended. "
        "Labels that were waiting to be sent are still on this device."
    )
    if getattr(request, "htmx", False):
        return HttpResponse(message, status=503, content_type="text/plain; charset=utf-8")
    page = render_to_string("problem.html", {"title": "Nothing can be saved just now", "message": message})
    return HttpResponse(page, status=503)


def _problem(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    return render(request, "problem.html", {"title": title, "message": message}, status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 404, "Page not found", "There is nothing here, or it is in a study that you are not in.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, "Not for your role", str(exception))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _problem(
        request, 403, "That form has expired", "Go back, reload the page and try again. Cookies must be on."
    )
