from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from encounters.errors import ConflictError, InputError
from encounters.studies import create_study
from sycoreview.accounts.links import find_link, issue_link, use_link
from sycoreview.accounts.models import Link, Purpose, User
from sycoreview.accounts.people import invite, reset_password, set_account
from tests.factories import PASSWORD, make_user

NEW = "a new long password"


@pytest.fixture(autouse=True)
def quick_hashing(db, monkeypatch):
    monkeypatch.setattr("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1)


@pytest.fixture
def study():
    return create_study(slug="study", by=None)


@pytest.fixture
def root():
    return make_user("root", is_site_admin=True)


def accept(path, **fields):
    client = Client()
    client.status = client.post(path, {"password": NEW, **fields}).status_code
    return client


def signs_in(name, password=NEW):
    return Client().post(reverse("sign-in"), {"username": name, "password": password}).status_code == 302


def change(user, by, **flags):
    user.refresh_from_db()
    set_account(user=user, by=by, **{"is_site_admin": False, "is_physician": False, "is_active": True} | flags)


def test_the_first_admin_link_makes_one_admin():
    earlier, path = issue_link(Purpose.FIRST_ADMIN), issue_link(Purpose.FIRST_ADMIN)
    assert accept(earlier, username="eve").status == 410
    assert accept(path, username="ann", password="short").status == 200
    assert get_user(accept(path, username="ann")).is_site_admin
    for spare in (path, issue_link(Purpose.FIRST_ADMIN)):
        assert Client().get(spare).status_code == accept(spare, username="eve").status == 410
    assert User.objects.count() == 1


@pytest.mark.postgres
@pytest.mark.parametrize(("purpose", "days"), [("invitation", 14), ("reset", 1)])
def test_a_link_survives_a_scanner_works_once_and_expires(study, monkeypatch, purpose, days):
    invitation = invite(name="ann", study=study, role="reviewer", by=None)
    path = invitation.path if purpose == "invitation" else reset_password(user=invitation.user, by=None)
    token, now = path.split("/")[-2], timezone.now()
    assert token not in str(list(Link.objects.values()))
    for minutes, status in ((-1, 200), (1, 410)):
        with monkeypatch.context() as patch:
            patch.setattr(timezone, "now", lambda minutes=minutes: now + timedelta(days=days, minutes=minutes))
            assert Client().get(path).status_code == Client().head(path).status_code == status
    found_by_a_second_tab = find_link(token)
    assert get_user(accept(path)) == invitation.user
    assert accept(path, password="another long password").status == 410
    with pytest.raises(ConflictError):
        use_link(link=found_by_a_second_tab, password="another long password")
    assert signs_in("ann")


def test_a_reset_ends_the_old_password_and_its_sessions(client, root):
    ann = make_user("ann")
    client.force_login(ann)
    accept(reset_password(user=ann, by=root))
    assert not signs_in("ann", PASSWORD)
    assert not get_user(client).is_authenticated


@pytest.mark.postgres
def test_a_name_is_the_same_in_any_case_and_spacing(study):
    accept(invite(name="Émile Roux", study=study, role="reviewer", by=None).path)
    assert signs_in("émile  ROUX")
    assert not signs_in("Emile Roux")
    assert not signs_in("a\tb\x07")
    assert not invite(name="éMILE roux", study=study, role="reviewer", by=None).sets_password
    assert User.objects.count() == 1


def test_an_admin_gets_no_link_to_an_account_that_opens_more_than_their_own(study, root):
    boss, other = make_user("boss", study, "admin"), create_study(slug="other", by=None)
    assert not invite(name="root", study=study, role="reviewer", by=boss).sets_password
    waiting = invite(name="ann", study=other, role="admin", by=root)
    change(invite(name="bob", study=study, role="reviewer", by=boss).user, root, is_physician=True)
    for name in ("ANN", "bob"):
        with pytest.raises(InputError, match="has not signed in yet"):
            invite(name=name, study=study, role="reviewer", by=boss)
    assert list(Link.objects.filter(ending="").values_list("user", flat=True)) == [waiting.user.pk]


def test_a_link_that_one_admin_holds_never_comes_to_open_another_study(study, root):
    boss, other = make_user("boss", study, "admin"), create_study(slug="other", by=None)
    held = invite(name="ann", study=study, role="reviewer", by=boss)
    with pytest.raises(InputError):
        invite(name="ann", study=other, role="admin", by=make_user("rival", other, "admin"))
    assert held.user.memberships.count() == 1
    invite(name="ann", study=other, role="admin", by=root)
    assert accept(held.path).status == 410


def test_a_deactivated_account_is_shut_out_until_it_is_restored(study, root):
    invitation = invite(name="ann", study=study, role="reviewer", by=root)
    ann, session = invitation.user, accept(invitation.path)
    spare = reset_password(user=ann, by=root)
    change(ann, root, is_active=False)
    assert not signs_in("ann")
    assert not get_user(session).is_authenticated
    with pytest.raises(InputError, match="deactivated"):
        invite(name="ann", study=study, role="reviewer", by=root)
    change(ann, root)
    assert signs_in("ann")
    assert accept(spare).status == 410


def test_a_site_admin_cannot_shut_themselves_out(client, root):
    client.force_login(root)
    assert client.post(reverse("change-account", args=[root.public_id]), {"is_active": "on"}).status_code == 400
    assert User.objects.get().is_site_admin
