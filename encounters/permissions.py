"""Who may do what."""

from django.core.exceptions import PermissionDenied

from .models import Member, Role, Study
from .people import User


def role_in(study: Study, user: User) -> str | None:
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
    """Cases hold the answer key, so reviewing alone does not open them."""
    return may_write_cases(user) or administers_any(user)


def require(allowed: bool, who: str) -> None:
    if not allowed:
        raise PermissionDenied(f"This page is for {who}.")
