"""How long a sign-in lasts, on one's own computer and on a shared one."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.urls import reverse
from django.utils import timezone

from sycoreview.accounts.links import issue_link
from sycoreview.accounts.models import Purpose
from tests.factories import PASSWORD, make_user

POLL = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def wait(db, monkeypatch):
    """Moves the clock on. It stands still otherwise."""
    monkeypatch.setattr("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1)
    moments = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: moments[-1])
    return lambda **time: moments.append(moments[-1] + timedelta(**time))


def sign_in(client, **fields):
    return client.post(reverse("sign-in"), {"username": "ann", "password": PASSWORD, **fields})


def time_left(response):
    expiry = response.wsgi_request.session.get_expiry_date()
    assert expiry == Session.objects.get().expire_date
    return expiry - timezone.now()


@pytest.mark.parametrize("way", ["password", Purpose.RESET, Purpose.FIRST_ADMIN])
def test_every_way_in_offers_a_sign_in_that_ends_with_the_browser(client, way):
    user = None if way == Purpose.FIRST_ADMIN else make_user("ann")
    address = reverse("sign-in") if way == "password" else issue_link(way, user)
    assert "This is a shared computer" in client.get(address).text
    response = client.post(address, {"username": "ann", "password": PASSWORD, "shared_computer": "on"})
    cookie = response.cookies[settings.SESSION_COOKIE_NAME]
    assert (cookie["max-age"], cookie["expires"]) == ("", "")
    assert time_left(response) == timedelta(minutes=15)


def test_use_keeps_a_shared_sign_in_alive_and_polling_does_not(client, wait):
    make_user("ann")
    sign_in(client, shared_computer="on")
    for _ in range(3):
        wait(minutes=14)
        response = client.get("/")
        assert time_left(response) == timedelta(minutes=15)
        assert response.cookies[settings.SESSION_COOKIE_NAME]["max-age"] == ""
    wait(minutes=10)
    assert time_left(client.post("/", headers=POLL)) == timedelta(minutes=15)
    wait(minutes=14)
    assert time_left(client.get("/", headers=POLL)) == timedelta(minutes=1)
    wait(minutes=1)
    assert client.get("/", headers=POLL).status_code == 401
    assert client.get("/").status_code == 302


def test_signing_in_again_on_ones_own_computer_lasts_two_weeks(client, wait):
    make_user("ann")
    sign_in(client, shared_computer="on")
    assert sign_in(client).cookies[settings.SESSION_COOKIE_NAME]["max-age"] == 14 * 24 * 3600
    wait(days=13)
    assert time_left(client.get("/")) == timedelta(days=1)


def test_a_session_that_stored_no_expiry_still_knows_when_it_ends(client, wait):
    client.force_login(make_user("ann"))
    wait(days=13)
    assert time_left(client.get("/")) == timedelta(days=1)
