"""One-time links. There is no default password and no mail server: a person is handed a link."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from encounters import audit
from encounters.errors import ConflictError
from encounters.models import Study

from .models import Link, Purpose, User
from .throttling import unlock

LIFETIMES = {
    Purpose.FIRST_ADMIN: timedelta(days=1),
    Purpose.INVITATION: timedelta(days=14),
    Purpose.RESET: timedelta(days=1),
    Purpose.DEMO: timedelta(days=14),
}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _usable() -> QuerySet[Link]:
    opens = Q(user__in=User.objects.filter(is_active=True))
    if needs_first_admin():
        opens |= Q(user=None)
    return Link.objects.filter(opens, used_at=None, expires_at__gt=timezone.now())


@transaction.atomic
def issue_link(purpose: Purpose, user: User | None = None, study: Study | None = None) -> str:
    """The link's path. Earlier links for the same account stop working."""
    token = secrets.token_urlsafe(32)
    Link.objects.filter(user=user, used_at=None).delete()
    expires_at = timezone.now() + LIFETIMES[purpose]
    Link.objects.create(
        digest=_digest(token), purpose=purpose, user=user, study_slug=study.slug if study else "", expires_at=expires_at
    )
    return reverse("welcome", args=[token])


def find_link(token: str) -> Link | None:
    return _usable().filter(digest=_digest(token)).first()


def needs_first_admin() -> bool:
    return not User.objects.filter(is_site_admin=True, is_active=True).exists()


def use_link(*, link: Link, password: str, username: str = "", is_physician: bool = False) -> User:
    user = link.user or User(username=username, is_site_admin=True, is_physician=is_physician)
    user.set_password(password)  # slow by design, so not while SQLite is locked
    with transaction.atomic():
        if not _usable().filter(pk=link.pk).update(used_at=timezone.now()):
            raise ConflictError("This link has already been used, or has expired.")
        user.save(update_fields=["password"] if link.user else None)
        unlock(user.username)
        if link.user is None:
            audit.record("account.created", user, by=user, new={"is_site_admin": True, "is_physician": is_physician})
        audit.record("password.set", user, by=user, new=link.purpose)
    return user
