from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.contrib.auth.hashers import make_password
from django.db.models import F
from django.test import Client
from django.urls import reverse

from sycoreview.accounts.models import User
from sycoreview.accounts.people import reset_password
from tests.factories import PASSWORD

SIGNED_IN, REFUSED, LOCKED = 302, 200, 429


@pytest.fixture(autouse=True)
def team(db, monkeypatch):
    monkeypatch.setattr("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1)
    for name in ("Iris Roux", "bob"):
        User.objects.create(username=name, password=make_password(PASSWORD))


def attempt(name="Iris Roux", password=PASSWORD, client=None, **request):
    return (client or Client()).post(reverse("sign-in"), {"username": name, "password": password}, **request)


def status(*arguments, **options):
    return attempt(*arguments, **options).status_code


def lock(name="Iris Roux", **options):
    assert [status(name, "wrong", **options) for _ in range(5)] == [REFUSED] * 4 + [LOCKED]


def age(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_five_failures_pause_one_name_at_one_address_for_fifteen_minutes():
    lock()
    client = Client()
    page = attempt(client=client)
    assert (page.status_code, page["Retry-After"], page["Cache-Control"]) == (LOCKED, "900", "no-store")
    assert "up to 15 minutes" in page.text
    assert not get_user(client).is_authenticated
    assert status("bob") == status(REMOTE_ADDR="127.0.0.2") == SIGNED_IN
    age(14)
    assert status() == LOCKED  # and this try does not start the wait again
    age(1)
    assert status() == SIGNED_IN


@pytest.mark.postgres
def test_another_spelling_or_browser_name_earns_no_more_tries():
    for name in ("iris roux", "IRIS  ROUX", "ırıs Roux", "Ｉris Roux", " Iris Roux "):
        attempt(name, "wrong", headers={"User-Agent": ascii(name)})
    assert status() == LOCKED


def test_a_name_without_an_account_is_treated_alike():
    lock("nobody")


def test_signing_in_forgets_earlier_failures():
    assert [status(password=each) for each in [*["wrong"] * 4, PASSWORD] * 2] == [*[REFUSED] * 4, SIGNED_IN] * 2


def test_a_stranger_at_the_same_address_cannot_lock_out_anyones_own_browser():
    hers, his = Client(), Client()
    attempt(client=hers)
    his.post(reset_password(user=User.objects.get(username="bob"), by=None), {"password": PASSWORD})
    for client, name in ((hers, "Iris Roux"), (his, "bob")):
        client.post(reverse("sign-out"))
        lock(name)
    assert status("Iris Roux", client=his) == LOCKED
    assert status(client=hers) == status("bob", client=his) == SIGNED_IN
    assert status() == LOCKED  # her signing in gave the stranger no more tries
    lock(client=hers)


def test_reset_password_unlocks_at_every_address():
    lock(), lock(REMOTE_ADDR="127.0.0.2"), lock("bob")
    link = reset_password(user=User.objects.get(username="Iris Roux"), by=None)
    assert status() == status(REMOTE_ADDR="127.0.0.2") == SIGNED_IN
    assert status("bob") == LOCKED
    lock()
    assert Client().post(link, {"password": "a new long password"}).status_code == SIGNED_IN
    assert status(password="a new long password") == SIGNED_IN


def test_nothing_that_was_typed_is_stored_or_logged(caplog):
    attempt("qzsecret", "qzother")
    kept = str(list(AccessAttempt.objects.values())) + caplog.text
    assert "127.0.0.1" in kept
    assert "qz" not in kept
    age(15)
    attempt()
    assert not AccessAttempt.objects.exists()
