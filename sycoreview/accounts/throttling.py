"""What django-axes counts failed sign-ins against, beside the address."""

from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac

from .models import User

REMEMBERED_FOR = timedelta(days=365)


def _digest(name: str) -> str:
    """People type their password into the name field by mistake, so what was typed is never stored."""
    # Every spelling that opens one account must count as one, and in PostgreSQL a dotless i matches a dotted one.
    spelled = " ".join(User.normalize_username(name).split()).upper().casefold()
    return salted_hmac("sign-in", spelled, algorithm="sha256").hexdigest()[:32]


def _cookie(digest: str) -> str:
    return f"known-{digest[:12]}"


def attempt_key(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """A person's own browsers are counted apart, so a stranger at the same address cannot lock them out."""
    digest = _digest((credentials or request.POST).get("username") or "")
    known = request.get_signed_cookie(_cookie(digest), default=None, max_age=REMEMBERED_FOR) == digest
    return f"{digest} known" if known else digest


def remember_browser(response: HttpResponse, name: str) -> HttpResponse:
    digest = _digest(name)
    response.set_signed_cookie(
        _cookie(digest),
        digest,
        max_age=REMEMBERED_FOR,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def unlock(name: str) -> None:
    AccessAttempt.objects.filter(username__startswith=_digest(name)).delete()
