"""Inviting people and changing their accounts."""

from dataclasses import dataclass

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import F
from django.urls import reverse

from annotation.reviewing.assignments import free_claims
from annotation.reviewing.team import set_member
from encounters import audit
from encounters.errors import ConflictError, InputError
from encounters.models import Role, Study
from encounters.permissions import includes, require_role, require_site_admin

from .link_safety import end_unsafe_links, may_hand_over
from .links import issue_link, replaced_by
from .models import Purpose, User
from .throttling import unlock


@dataclass(frozen=True)
class Invitation:
    user: User
    path: str
    sets_password: bool  # if not, the person has an account already, and the path is simply the study's
    is_new: bool = True  # whether this invitation made the account
    notices: tuple[str, ...] = ()  # what else the inviter must know, such as a link that has ended


class NameTakenError(ConflictError):
    """A new person was meant, and an account has that name."""

    def __init__(self, user: User) -> None:
        super().__init__(f"There is an account named “{user}” already.")
        self.user = user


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
def invite(
    *, name: str, study: Study, role: str, by: User | None, only_new: bool = False, token: str = ""
) -> Invitation:
    """Add the account with this name to a study, making it if need be. An invitation never lowers a role.

    With `only_new`, an account that exists raises NameTakenError instead, so that the caller can ask who is meant.
    """
    require_role(study, by)
    if role not in Role.values:
        raise InputError(f"Choose a role: {', '.join(Role.values)}.")
    user, is_new = _account_for(name, by)
    _require_active(user)
    if not user.has_usable_password() and not may_hand_over(user, by):
        # Nor may they be added without a link: whoever holds the earlier one would get into this study with it.
        raise InputError(
            f"Someone named “{user}” has been invited by another admin, and has not signed in yet. "
            "Wait until they have, ask a site admin to invite them, or use another name."
        )
    if only_new and not is_new:
        raise NameTakenError(user)
    given = role_after_invitation(user, study, role)
    notices = set_member(study=study, user=user, role=given, is_active=True, by=by)
    if given != role:
        notices.append(f"{user} stays an {given}. An invitation never lowers a role; the Team page does.")
    if user.has_usable_password():
        path = reverse("study-home", args=[study.slug])
        return Invitation(user, path, sets_password=False, is_new=False, notices=tuple(notices))
    if replaced_by(Purpose.INVITATION, user, study).exists():
        notices.append(f"The earlier link for {user} to this study no longer works. Send them this one.")
    audit.record("invitation.made", user, by=by, study=study)
    path = issue_link(Purpose.INVITATION, user, study, made_by=by, token=token)
    return Invitation(user, path, sets_password=True, is_new=is_new, notices=tuple(notices))


def _account_for(name: str, by: User | None) -> tuple[User, bool]:
    """The account with this name, and whether it had to be made."""
    if user := find_user(name):
        return user, False
    user, is_new = User.objects.get_or_create(username=clean_name(name), defaults={"password": make_password(None)})
    if is_new:
        audit.record("account.created", user, by=by)
    return user, is_new


def _require_active(user: User) -> None:
    if not user.is_active:
        raise InputError(f"The account “{user}” is deactivated. A site admin can restore it on the People page.")


def role_after_invitation(user: User, study: Study, role: str) -> str:
    """The higher of the role that is offered and the one that they hold. A deactivated member holds none."""
    member = user.memberships.filter(study=study, is_active=True).first()
    if member and includes(member.role, role):
        return member.role
    return role


def notices_of_reset(user: User) -> list[str]:
    """What to tell someone who makes a password link now."""
    if replaced_by(Purpose.RESET, user).exists():
        return [f"Earlier links for {user} no longer work. Send them this one."]
    return []


@transaction.atomic
def reset_password(*, user: User, by: User | None, token: str = "") -> str:
    """The path of a link that sets a new password. It replaces every earlier link for the account."""
    require_site_admin(by)
    _require_active(user)
    audit.record("password.link_made", user, by=by)
    unlock(user.username)
    return issue_link(Purpose.RESET, user, made_by=by, token=token)


@transaction.atomic
def set_account(*, user: User, is_site_admin: bool, is_physician: bool, is_active: bool, by: User) -> list[str]:
    """Change an account. Returns a sentence for each link that the change has ended."""
    require_site_admin(by)
    if user == by and not (is_site_admin and is_active):
        raise InputError("You cannot take away your own access. Ask another site admin.")
    account = User.objects.filter(pk=user.pk)
    new = {"is_site_admin": is_site_admin, "is_physician": is_physician, "is_active": is_active}
    old = dict(account.select_for_update(no_key=True).values(*new).get())
    if old != new:
        audit.record("account.changed", user, by=by, old=old, new=new)
    account.update(**new)
    if old["is_active"] and not is_active:
        account.update(times_deactivated=F("times_deactivated") + 1)
        for study in Study.objects.filter(raters__user=user).order_by("pk"):
            free_claims(study, user)
    return end_unsafe_links(user, by)
