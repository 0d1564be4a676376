"""One-time links. There is no default password and no mail server: a person is handed a link."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from encounters import audit
from encounters.errors import ConflictError
from encounters.models import Study

from .link_safety import outstanding_links, why_ended
from .models import Ending, Link, Purpose, User
from .throttling import unlock

LIFETIMES = {
    Purpose.FIRST_ADMIN: timedelta(days=1),
    Purpose.INVITATION: timedelta(days=14),
    Purpose.RESET: timedelta(days=1),
    Purpose.DEMO: timedelta(days=14),
}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def form_token(*parts: object) -> str:
    """The same token for the same filled-in form, so that sending the form again finds the link that it made."""
    return salted_hmac("link", repr(parts), algorithm="sha256").hexdigest()[:43]


def link_path(token: str) -> str:
    return reverse("welcome", args=[token])


def replaced_by(purpose: Purpose, user: User | None, study: Study | None = None) -> QuerySet[Link]:
    """The links that a new one would end: for an invitation those to the same study, and otherwise all."""
    earlier = outstanding_links().filter(user=user)
    if purpose == Purpose.INVITATION and study:
        return earlier.filter(study_slug=study.slug)
    return earlier


@transaction.atomic
def issue_link(
    purpose: Purpose, user: User | None = None, study: Study | None = None, made_by: User | None = None, token: str = ""
) -> str:
    """Make a link in place of the earlier ones, and return its path."""
    token = token or secrets.token_urlsafe(32)
    replaced_by(purpose, user, study).update(ending=Ending.REPLACED)
    Link.objects.create(
        digest=_digest(token),
        purpose=purpose,
        user=user,
        made_by=made_by,
        study_slug=study.slug if study else "",
        expires_at=timezone.now() + LIFETIMES[purpose],
    )
    return link_path(token)


def stored_link(token: str) -> Link | None:
    """The link with this token, whether or not it still works."""
    return Link.objects.filter(digest=_digest(token)).first()


def find_link(token: str) -> Link | None:
    """The link with this token, if it works."""
    link = stored_link(token)
    if link is None or why_ended(link):
        return None
    return link


def needs_first_admin() -> bool:
    return User.objects.needs_first_admin()


def use_link(*, link: Link, password: str, username: str = "", is_physician: bool = False) -> User:
    user = link.user or User(username=username, is_site_admin=True, is_physician=is_physician)
    user.set_password(password)  # slow by design, so not while SQLite is locked
    with transaction.atomic():
        _use_up(link)
        user.save(update_fields=["password"] if link.user else None)
        unlock(user.username)
        if link.user is None:
            audit.record("account.created", user, by=user, new={"is_site_admin": True, "is_physician": is_physician})
        audit.record("password.set", user, by=user, new=link.purpose)
    return user


def _use_up(link: Link) -> None:
    """The account's other links end too: one of them could otherwise change the password that was just chosen."""
    links = {each.pk: each for each in Link.objects.select_for_update().filter(user=link.user).order_by("pk")}
    ending = why_ended(links[link.pk]) if link.pk in links else Ending.EXPIRED
    if ending:
        raise ConflictError(f"This link no longer works. {ending.label}")
    Link.objects.filter(pk=link.pk).update(used_at=timezone.now())
    outstanding_links().filter(user=link.user).update(ending=Ending.PASSWORD_CHOSEN)
