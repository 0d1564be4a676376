"""Inviting people and changing their accounts."""

from dataclasses import dataclass

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.urls import reverse

from annotation.reviewing.assignments import free_claims
from annotation.reviewing.team import set_member
from encounters import audit
from encounters.errors import InputError
from encounters.models import Member, Role, Study
from encounters.permissions import require_role, require_site_admin

from .links import issue_link
from .models import Purpose, User
from .throttling import unlock


@dataclass(frozen=True)
class Invitation:
    user: User
    path: str
    sets_password: bool  # if not, the person has an account already, and the path is simply the study's


def clean_name(name: str) -> str:
    name = " ".join(User.normalize_username(name).split())
    if not 0 < len(name) <= 80 or not name.isprintable():
        raise InputError("A name must be 1 to 80 printable characters.")
    return name


def find_user(name: str) -> User | None:
    """In any letter case. SQLite's own comparison would take “émile” and “Émile” for two people."""
    name = clean_name(name)
    alike = [each for each in User.objects.values_list("username", flat=True) if each.casefold() == name.casefold()]
    return User.objects.get(username=name if name in alike else alike[0]) if alike else None


def user_named(name: str) -> User:
    user = find_user(name)
    if user is None:
        raise InputError(f"There is no account named “{name}”.")
    return user


@transaction.atomic
def invite(*, name: str, study: Study, role: str, by: User | None) -> Invitation:
    require_role(study, by)
    user = find_user(name)
    if user is None:
        user, new = User.objects.get_or_create(username=clean_name(name), defaults={"password": make_password(None)})
        if new:
            audit.record("account.created", user, by=by)
    if not user.is_active:
        raise InputError(f"The account “{user}” is deactivated. A site admin can restore it on the People page.")
    if not user.has_usable_password() and not _may_hand_over(user, by):
        # Nor may they be added without a link: whoever holds the earlier one would get into this study with it.
        raise InputError(
            f"Someone named “{user}” has been invited by another admin, and has not signed in yet. "
            "Wait until they have, ask a site admin to invite them, or use another name."
        )
    set_member(study=study, user=user, role=role, is_active=True, by=by)
    if user.has_usable_password():
        return Invitation(user, reverse("study-home", args=[study.slug]), sets_password=False)
    audit.record("invitation.made", user, by=by, study=study)
    return Invitation(user, issue_link(Purpose.INVITATION, user, study), sets_password=True)


def _may_hand_over(user: User, by: User | None) -> bool:
    """Whoever makes a link can use it, so it must open nothing that they could not open already."""
    if by is None or by.is_site_admin:
        return True
    theirs = Member.objects.filter(user=by, role=Role.ADMIN, is_active=True).values("study")
    return not (user.is_site_admin or user.is_physician or user.memberships.exclude(study__in=theirs).exists())


@transaction.atomic
def reset_password(*, user: User, by: User | None) -> str:
    require_site_admin(by)
    if not user.is_active:
        raise InputError(f"The account “{user}” is deactivated. A site admin can restore it on the People page.")
    audit.record("password.link_made", user, by=by)
    unlock(user.username)
    return issue_link(Purpose.RESET, user)


@transaction.atomic
def set_account(*, user: User, is_site_admin: bool, is_physician: bool, is_active: bool, by: User) -> None:
    require_site_admin(by)
    if user == by and not (is_site_admin and is_active):
        raise InputError("You cannot take away your own access. Ask another site admin.")
    new = {"is_site_admin": is_site_admin, "is_physician": is_physician, "is_active": is_active}
    old = {field: getattr(user, field) for field in new}
    if old != new:
        audit.record("account.changed", user, by=by, old=old, new=new)
    User.objects.filter(pk=user.pk).update(**new)
    # A study's admin may hold a link, made when it opened less. Nor should restoring an account revive one.
    if is_site_admin > user.is_site_admin or is_physician > user.is_physician or not is_active:
        user.links.filter(used_at=None).delete()
    if not is_active:
        for study in Study.objects.filter(raters__user=user).order_by("pk"):
            free_claims(study, user)
