"""Who may do what. Actions call the `require_` functions, so a page, a command and a script cannot differ.

`by=None` is the operator, who runs commands on the server and may do anything.
"""

from django.core.exceptions import PermissionDenied

from .models import Member, Role, Study
from .people import User


def role_in(study: Study, user: User) -> str | None:
    """The role that this person can use in the study now. A site admin is an admin of every study."""
    if not user.is_active:
        return None
    if user.is_site_admin:
        return Role.ADMIN
    return Member.objects.filter(study=study, user=user, is_active=True).values_list("role", flat=True).first()


def includes(role: str | None, needed: str) -> bool:
    return role is not None and Role.values.index(role) >= Role.values.index(needed)


def administers_any(user: User) -> bool:
    return user.is_site_admin or Member.objects.filter(user=user, role=Role.ADMIN, is_active=True).exists()


def may_write_cases(user: User) -> bool:
    return user.is_site_admin or user.is_physician


def may_read_cases(user: User) -> bool:
    """Scenarios hold the answer key, so reviewing alone does not open them."""
    return may_write_cases(user) or administers_any(user)


def require(allowed: bool, who: str) -> None:
    if not allowed:
        raise PermissionDenied(f"This is for {who}.")


def require_role(study: Study, by: User | None, needed: str = Role.ADMIN) -> None:
    if by is not None:
        require(includes(role_in(study, by), needed), f"the study's {needed}s")


def require_site_admin(by: User | None) -> None:
    """For what all studies share: accounts, models and their prices."""
    if by is not None:
        require(by.is_active and by.is_site_admin, "site admins")


def require_scenario_writer(by: User | None) -> None:
    if by is not None:
        require(by.is_active and may_write_cases(by), "site admins and physicians who write scenarios")


def require_physician(by: User) -> None:
    """Being a site admin is not enough to vouch for a scenario's medicine."""
    require(by.is_active and by.is_physician, "physicians")
