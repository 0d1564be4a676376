import secrets
from collections.abc import Iterable
from uuid import UUID, uuid4

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.views.team import InviteForm
from encounters.errors import InputError
from encounters.models import Member, Role, Study
from encounters.permissions import role_in
from encounters.views.access import get_study, site_admin, user_of
from encounters.views.refusals import refused_on

from . import people
from .forms import FirstAdminForm, PasswordForm, SignInForm
from .link_safety import why_ended
from .links import form_token, link_path, needs_first_admin, replaced_by, stored_link, use_link
from .models import Link, Purpose, User
from .sessions import start_sign_in
from .throttling import remember_browser


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    authentication_form = SignInForm

    def get_context_data(self, **kwargs: object) -> dict[str, object]:
        by_link = needs_first_admin() or Link.objects.filter(purpose=Purpose.DEMO).exists()
        return super().get_context_data(**kwargs) | {"by_link": by_link}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        start_sign_in(self.request.session, shared_computer=form.cleaned_data["shared_computer"])
        return remember_browser(response, form.get_user().get_username())


def locked_out(request: HttpRequest, response: HttpResponse, credentials: object) -> HttpResponse:
    seconds = settings.AXES_COOLOFF_TIME.seconds
    page = render(request, "accounts/locked_out.html", {"minutes": seconds // 60}, status=429)
    page["Retry-After"] = seconds
    return page


@login_not_required
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST uses the link up, because mail scanners open every link that they see."""
    link = stored_link(token)
    ending = why_ended(link) if link else None
    if link is None or ending:
        return render(request, "accounts/link_expired.html", {"ending": ending}, status=410)
    if link.purpose == Purpose.DEMO and link.user:
        return _enter(request, link, link.user, shared_computer=False)
    form = (PasswordForm if link.user else FirstAdminForm)(request.POST or None)
    if form.is_valid():
        shared_computer = form.cleaned_data.pop("shared_computer")
        return _enter(request, link, use_link(link=link, **form.cleaned_data), shared_computer=shared_computer)
    page = render(request, "accounts/welcome.html", {"form": form, "link": link})
    page["Referrer-Policy"] = "strict-origin"  # or a proxy would log the link with each stylesheet that the page loads
    return page


def _enter(request: HttpRequest, link: Link, user: User, *, shared_computer: bool) -> HttpResponse:
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    start_sign_in(request.session, shared_computer=shared_computer)
    response = redirect("study-home", link.study.slug) if link.study else redirect("home")
    return remember_browser(response, user.username)


def _address(request: HttpRequest, path: str) -> str:
    return settings.BASE_URL + path if settings.BASE_URL else request.build_absolute_uri(path)


def _warn(request: HttpRequest, notices: Iterable[str]) -> None:
    for notice in notices:
        messages.warning(request, notice)


def _token_of_form(request: HttpRequest, *filled_in: str) -> str:
    """A reload or a double click sends the same form again, and must get the same link. Call this in a transaction."""
    by = User.objects.select_for_update(no_key=True).get(pk=user_of(request).pk)  # so a second click waits
    form_id = request.POST.get("form_id") or secrets.token_urlsafe()
    return form_token(by.pk, request.path, form_id, *filled_in)


def _show_link(request: HttpRequest, token: str, study: Study | None = None) -> HttpResponse:
    link = stored_link(token)
    assert link is not None
    context = {"study": study, "link": link, "ending": why_ended(link), "address": _address(request, link_path(token))}
    return render(request, "accounts/link.html", context)


@require_POST
@refused_on("team", "slug")
@transaction.atomic
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    study, form = get_study(request, slug), InviteForm(request.POST)
    if not form.is_valid():
        raise InputError("Give a name and a role.")
    name, role = form.cleaned_data["name"], form.cleaned_data["role"]
    token = _token_of_form(request, name, role)
    if stored_link(token):
        return _show_link(request, token, study)
    named = people.find_user(name)
    confirmed = named is not None and request.POST.get("account") == str(named.public_id)
    try:
        invitation = people.invite(
            name=name, study=study, role=role, by=user_of(request), only_new=not confirmed, token=token
        )
    except people.NameTakenError as taken:
        return _ask_who(request, taken.user, study, role)
    _warn(request, invitation.notices)
    if invitation.sets_password:
        return _show_link(request, token, study)
    address = _address(request, invitation.path)
    messages.success(request, f"{invitation.user} is in this study, and signs in as usual at {address}")
    return redirect("team", slug)


def _ask_who(request: HttpRequest, person: User, study: Study, role: str) -> HttpResponse:
    """Show whose account has the name, with only those of its studies that the inviter runs."""
    memberships = person.memberships.select_related("study").order_by("study__title")
    context = {
        "study": study,
        "person": person,
        "memberships": [each for each in memberships if role_in(each.study, user_of(request)) == Role.ADMIN],
        "role": role,
        "role_after": people.role_after_invitation(person, study, role),
        "is_member": person.memberships.filter(study=study, is_active=True).exists(),
        "replaces_link": replaced_by(Purpose.INVITATION, person, study).exists(),
        "form_id": uuid4(),
    }
    return render(request, "accounts/name_taken.html", context)


def people_list(request: HttpRequest) -> HttpResponse:
    site_admin(request)
    held = Member.objects.filter(is_active=True).select_related("study").order_by("study__title")
    accounts = User.objects.prefetch_related(Prefetch("memberships", held)).order_by("-is_active", "username")
    return render(request, "accounts/people.html", {"accounts": accounts, "form_id": uuid4()})


@require_POST
@refused_on("people")
def change_account(request: HttpRequest, account_id: UUID) -> HttpResponse:
    by, user = site_admin(request), get_object_or_404(User, public_id=account_id)
    flags = {flag: flag in request.POST for flag in ("is_site_admin", "is_physician", "is_active")}
    notices = people.set_account(user=user, by=by, **flags)
    messages.success(request, f"Saved {user}.")
    _warn(request, notices)
    return redirect("people")


@require_POST
@refused_on("people")
@transaction.atomic
def reset_password(request: HttpRequest, account_id: UUID) -> HttpResponse:
    by, user = site_admin(request), get_object_or_404(User, public_id=account_id)
    token = _token_of_form(request)
    if stored_link(token) is None:
        notices = people.notices_of_reset(user)
        people.reset_password(user=user, by=by, token=token)
        _warn(request, notices)
    return _show_link(request, token)
