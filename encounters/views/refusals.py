"""Explains a refused action beside the form that asked for it, for forms that post to an address of their own."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django import template
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.urls import resolve, reverse
from django.utils.html import format_html

from ..errors import ConflictError, InputError

View = Callable[..., HttpResponseBase]

register = template.Library()


@dataclass
class Refusal:
    action: str  # the address that the form posted to
    message: str
    typed: QueryDict
    shown: bool = False
    form_is_gone: bool = False  # as when someone else has done the thing meanwhile


def status_of(error: InputError) -> int:
    return 409 if isinstance(error, ConflictError) else 400


def refused_on(page: str, *names: str) -> Callable[[View], View]:
    """If this view's POST is refused, answer with the route `page`, given those of the view's arguments in `names`.

    The page shows the reason wherever its template has a `refusal` tag for this view's address.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def explained(request: HttpRequest, *args: Any, **arguments: Any) -> HttpResponseBase:
            try:
                return view(request, *args, **arguments)
            except InputError as error:
                if request.method != "POST" or getattr(request, "htmx", False):
                    raise
                address = reverse(page, kwargs={name: arguments[name] for name in names})
                return _page_with(Refusal(request.path, str(error), request.POST), request, address, status_of(error))

        return explained

    return decorate


def _page_with(refusal: Refusal, posted: HttpRequest, address: str, status: int) -> HttpResponseBase:
    request: Any = copy(posted)
    request.method = "GET"
    request.POST = QueryDict()
    request.path = address
    request.resolver_match = match = resolve(address)
    request.refusal = refusal
    response = match.func(request, **match.kwargs)
    if not refusal.shown:
        refusal.form_is_gone = True
        response = match.func(request, **match.kwargs)
    response.status_code = status
    return response


def typed_before_refusal(request: HttpRequest, action: str) -> dict[str, Any]:
    """What the form that posts to `action` held, if it has just been refused. Use it as the form's `initial`."""
    refusal = getattr(request, "refusal", None)
    return refusal.typed.dict() if refusal and refusal.action == action else {}


@register.simple_tag(takes_context=True, name="refusal")
def refusal_tag(context: template.Context, route: str = "", *arguments: Any) -> str:
    """Why a post to this route was refused, if it was. With no route, a refusal whose form the page no longer has."""
    refusal = getattr(context.get("request"), "refusal", None)
    if refusal is None:
        return ""
    belongs_here = refusal.action == reverse(route, args=arguments) if route else refusal.form_is_gone
    if not belongs_here:
        return ""
    refusal.shown = True
    notice = '<p id="refusal" class="notice error refusal" role="alert" tabindex="-1" data-error-summary>{}</p>'
    return format_html(notice, refusal.message)
