"""Fetches a page's study and checks the visitor's role together. An outsider gets 404."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest

from ..models import Role, Study
from ..people import User
from ..permissions import includes, require, require_site_admin, role_in
from ..studies import visible_studies


def user_of(request: HttpRequest) -> User:
    """Middleware has already turned strangers away."""
    if not request.user.is_authenticated:
        raise PermissionDenied
    return request.user


def authorize(request: HttpRequest, study: Study, needed: str) -> str:
    role = role_in(study, user_of(request))
    if role is None:
        raise Http404
    require(includes(role, needed), f"the study's {needed}s")
    return role


def get_study(request: HttpRequest, slug: str, needed: str = Role.ADMIN) -> Study:
    study = visible_studies().filter(slug=slug).first()
    if study is None:
        raise Http404
    authorize(request, study, needed)
    return study


def site_admin(request: HttpRequest) -> User:
    user = user_of(request)
    require_site_admin(user)
    return user
