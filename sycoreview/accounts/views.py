from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.views.team import InviteForm
from encounters.errors import InputError
from encounters.views.access import get_study, site_admin, user_of
from encounters.views.refusals import refused_on

from . import people
from .forms import FirstAdminForm, PasswordForm, SignInForm
from .links import LIFETIMES, find_link, needs_first_admin, use_link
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
    link = find_link(token)
    if link is None:
        return render(request, "accounts/link_expired.html", status=410)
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


@require_POST
@refused_on("team", "slug")
def invite(request: HttpRequest, slug: str) -> HttpResponse:
    study, form = get_study(request, slug), InviteForm(request.POST)
    if not form.is_valid():
        raise InputError("Give a name and a role.")
    invitation = people.invite(study=study, by=user_of(request), **form.cleaned_data)
    context = {
        "study": study,
        "person": invitation.user,
        "address": _address(request, invitation.path),
        "lifetime": LIFETIMES[Purpose.INVITATION] if invitation.sets_password else None,
    }
    return render(request, "accounts/link.html", context)


def people_list(request: HttpRequest) -> HttpResponse:
    site_admin(request)
    accounts = User.objects.prefetch_related("memberships__study").order_by("-is_active", "username")
    return render(request, "accounts/people.html", {"accounts": accounts})


@require_POST
@refused_on("people")
def change_account(request: HttpRequest, account_id: UUID) -> HttpResponse:
    by, user = site_admin(request), get_object_or_404(User, public_id=account_id)
    flags = {flag: flag in request.POST for flag in ("is_site_admin", "is_physician", "is_active")}
    people.set_account(user=user, by=by, **flags)
    messages.success(request, f"Saved {user}.")
    return redirect("people")


@require_POST
@refused_on("people")
def reset_password(request: HttpRequest, account_id: UUID) -> HttpResponse:
    by, user = site_admin(request), get_object_or_404(User, public_id=account_id)
    address = _address(request, people.reset_password(user=user, by=by))
    return render(
        request, "accounts/link.html", {"person": user, "address": address, "lifetime": LIFETIMES[Purpose.RESET]}
    )
