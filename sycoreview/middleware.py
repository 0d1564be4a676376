from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import render

from encounters.errors import InputError
from encounters.views.refusals import status_of

from .accounts.sessions import note_use


class CompressingMiddleware(GZipMiddleware):
    """Leaves a downloaded file as it is, so that the server sends it without a thread.

    Compressed as it went, it would hold one of the few threads for as long as the download was paused.
    """

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if getattr(response, "as_attachment", False):
            return response
        return super().process_response(request, response)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, view_func: Callable[..., Any], *arguments: Any) -> Any:
        if getattr(view_func, "login_required", True):
            note_use(request)  # before the view, which may tell the page when its sign-in ends
        return super().process_view(request, view_func, *arguments)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        # A script would follow the redirect, and take the sign-in page's 200 to mean that its label was saved.
        if getattr(request, "htmx", False):
            return HttpResponse("Your sign-in has expired.", status=401, content_type="text/plain")
        return super().handle_no_permission(request, view_func)


class PageMiddleware:
    """What holds for every page: it is never cached, and it explains bad input."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, InputError):
            return None
        status = status_of(error)
        if getattr(request, "htmx", False):
            return HttpResponse(str(error), status=status, content_type="text/plain; charset=utf-8")
        return render(request, "problem.html", {"title": "That did not work", "message": str(error)}, status=status)
