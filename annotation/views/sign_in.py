"""Ties a physician's page to the sign-in that it was opened under.

Hospital computers are shared, and a page outlives its sign-in. Whoever used it after that may not be its owner, so
what it sends is refused even once the owner has signed in again, until the owner has confirmed it.
"""

from functools import wraps
from typing import Any

from django import template
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_POST

from encounters.models import Role
from encounters.views.access import get_study, user_of

from .access import View

register = template.Library()


@register.filter
def sign_in_id(request: HttpRequest) -> str:
    """Names this sign-in without giving away its session key, which a script must never hold."""
    return salted_hmac("sign-in", request.session.session_key or "", algorithm="sha256").hexdigest()[:20]


@register.filter
def sign_in_seconds(request: HttpRequest) -> int:
    """How long this sign-in has left. A duration means the same on a computer whose clock is wrong."""
    return int((request.session.get_expiry_date() - timezone.now()).total_seconds())


def same_sign_in(view: View) -> View:
    """Answers 401 to a page that was opened under another sign-in, and tells any other when its sign-in ends."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.headers.get("X-User") not in (None, str(user_of(request).public_id)):
            return HttpResponse("Someone else is signed in.", "text/plain", status=401)
        current = sign_in_id(request)
        if request.headers.get("X-Sign-In") in (None, current):
            response = view(request, **arguments)
        else:
            response = HttpResponse("You have signed in again since then.", "text/plain", status=401)
        response["X-Sign-In"] = current
        response["X-Sign-In-Seconds"] = sign_in_seconds(request)
        return response

    return guarded


@require_POST
@same_sign_in
def still_signed_in(request: HttpRequest, slug: str) -> HttpResponse:
    """A page asks this while someone is using it, which also keeps a sign-in with an idle limit alive."""
    get_study(request, slug, Role.REVIEWER)
    return HttpResponse(status=204)
