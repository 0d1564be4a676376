"""Only the right people get in, and the pages say truly who can."""

import re
from html import unescape

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse
from django.utils.html import strip_tags

from annotation.upkeep.deleting import delete_study
from encounters.studies import create_study
from sycoreview.accounts.models import User
from sycoreview.accounts.people import invite, reset_password
from tests.factories import PASSWORD, make_user


@pytest.fixture
def study(db, monkeypatch):
    monkeypatch.setattr("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1)
    return create_study(slug="study", by=None)


@pytest.fixture
def other(study):
    return create_study(slug="qz-other", by=None)


@pytest.fixture
def root(study):
    return make_user("root", is_site_admin=True)


@pytest.fixture
def boss(study):
    return make_user("boss", study, "admin")


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def words(html):
    return " ".join(unescape(strip_tags(html)).split())


def row_of(name, page):
    return next(row for row in map(words, re.findall("<tr>.*?</tr>", page.text, re.S)) if row.startswith(name))


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))


def link_on(page):
    return re.search(r"/welcome/[\w-]+/", page.text)[0]


def works(path):
    return Client().get(path).status_code == 200


def refusal_of(path):
    response = Client().post(path, {"password": PASSWORD})
    assert response.status_code == 410
    return words(response.text)


def invitation(name, study, by):
    return invite(name=name, study=study, role="reviewer", by=by)


def save_account(by, user, *flags):
    address = reverse("change-account", args=[user.public_id])
    return words(browser_of(by).post(address, dict.fromkeys(flags, "on"), follow=True).text)


def save_member(by, user, role, action=""):
    address = reverse("change-member", args=["study", user.memberships.get(study__slug="study").pk])
    return words(browser_of(by).post(address, {"role": role, "action": action}, follow=True).text)


def test_a_name_in_use_is_asked_about_without_naming_another_admins_study(study, other, boss, root):
    ann, client = make_user("Ann Lee", other), browser_of(boss)
    asked = client.post("/studies/study/invite/", {"name": "ann LEE", "role": "adjudicator"})
    assert not study.members.filter(user=ann).exists()
    assert "Name Ann Lee Account made" in words(asked.text)
    assert "qz-other" not in asked.text
    assert "qz-other" in browser_of(root).post("/studies/study/invite/", {"name": "ann lee", "role": "admin"}).text
    client.post("/studies/study/invite/", hidden_fields(asked) | {"account": boss.public_id})
    assert not study.members.filter(user=ann).exists()
    client.post("/studies/study/invite/", hidden_fields(asked))
    assert study.members.get(user=ann).role == "adjudicator"


@pytest.mark.parametrize(
    ("held", "active", "offered", "after"),
    [
        ("admin", True, "reviewer", "admin"),
        ("adjudicator", True, "reviewer", "adjudicator"),
        ("reviewer", True, "admin", "admin"),
        ("admin", False, "reviewer", "reviewer"),
    ],
)
def test_an_invitation_lowers_no_role_and_gives_none_back(study, held, active, offered, after):
    make_user("ann", study, held).memberships.update(is_active=active)
    invite(name="ann", study=study, role=offered, by=None)
    assert study.members.values_list("role", "is_active").get() == (after, True)


@pytest.mark.postgres
@pytest.mark.parametrize("how", ["account", "membership", "role"])
def test_an_admins_invitations_end_for_good_with_their_access(study, boss, root, how):
    path, unrelated = invitation("ann", study, boss).path, invitation("bob", study, root).path
    if how == "account":
        told = save_account(root, boss)
    elif how == "membership":
        told = save_member(root, boss, "admin", "deactivate")
    else:
        told = save_member(root, boss, "reviewer")
    assert not works(path)
    assert "The unused link for ann no longer works" in told
    save_account(root, boss, "is_active")
    save_member(root, boss, "admin", "restore")
    assert "has since lost that access. Ask an admin for a new link" in refusal_of(path)
    assert works(unrelated)


def test_a_former_site_admins_password_links_end(root):
    former = make_user("former", is_site_admin=True)
    path = reset_password(user=root, by=former)
    save_account(root, former, "is_active")
    assert not works(path)


def test_a_restored_account_must_sign_in_again(root):
    ann = make_user("ann")
    for _ in range(2):
        left_open = browser_of(User.objects.get(pk=ann.pk))
        save_account(root, ann, "is_active", "is_physician")
        assert get_user(left_open) == ann
        save_account(root, ann)
        save_account(root, ann, "is_active")
        assert not get_user(left_open).is_authenticated


def test_marking_an_author_ends_only_a_link_whose_maker_would_gain_by_it(study, boss, root):
    safe, unsafe = invitation("ann", study, root), invitation("bob", study, boss)
    assert "no longer works" not in save_account(root, safe.user, "is_active", "is_physician")
    assert works(safe.path)
    assert "link for bob no longer works" in save_account(root, unsafe.user, "is_active", "is_physician")
    assert "more access than the admin who made the link" in refusal_of(unsafe.path)


@pytest.mark.postgres
def test_a_second_study_leaves_the_first_link_working_until_either_is_used(study, other, root):
    first, second = invitation("ann", study, root).path, invitation("ann", other, root).path
    assert works(first)
    assert Client().post(first, {"password": PASSWORD}).url == "/studies/study/"
    assert "Sign in with the password that you chose" in refusal_of(second)


def test_whoever_makes_a_link_unsafe_by_a_second_study_is_told(study, other, boss, root):
    first, client = invitation("ann", study, boss).path, browser_of(root)
    asked = client.post("/studies/qz-other/invite/", {"name": "ann", "role": "reviewer"})
    assert works(first)
    shown = client.post("/studies/qz-other/invite/", hidden_fields(asked))
    assert "The unused link for ann no longer works" in shown.text
    assert (works(first), works(link_on(shown))) == (False, True)


@pytest.mark.postgres
@pytest.mark.parametrize("kind", ["invitation", "password"])
def test_reloading_shows_the_same_link_and_a_new_one_says_what_it_replaces(root, kind):
    client = browser_of(root)
    if kind == "invitation":
        page, action = reverse("team", args=["study"]), reverse("invite", args=["study"])
    else:
        page, action = reverse("people"), reverse("reset-password", args=[make_user("ann").public_id])
    form = hidden_fields(client.get(page)) | {"name": "ann", "role": "reviewer"}
    path = link_on(client.post(action, form))
    assert link_on(client.post(action, form)) == path
    assert works(path)
    again = form | hidden_fields(client.get(page)) | {"account": User.objects.get(username="ann").public_id}
    newer = client.post(action, again)
    assert "Send them this one" in newer.text
    assert "A newer link has replaced it" in refusal_of(path)
    assert "A newer link has replaced it" in client.post(action, form).text
    assert works(link_on(newer))


def test_an_invitation_ends_with_its_study_even_if_the_name_is_used_again(study):
    path = invitation("ann", study, None).path
    delete_study(study=study, by=None)
    assert "Its study has been deleted" in refusal_of(path)
    create_study(slug="study", by=None)
    assert not works(path)
    assert not User.objects.get().has_usable_password()


def test_an_invitation_ends_when_the_person_is_taken_off_the_team(study, boss):
    invited = invitation("ann", study, boss)
    save_member(boss, invited.user, "reviewer", "deactivate")
    assert "taken off the study's team" in refusal_of(invited.path)


def test_team_does_not_call_a_site_admin_deactivated(study, boss):
    chief = make_user("chief", study, is_site_admin=True)
    assert "chief is a site admin, and keeps full access" in save_member(boss, chief, "reviewer", "deactivate")
    row = row_of("chief", browser_of(boss).get(reverse("team", args=["study"])))
    assert ("Site admin" in row, "Deactivate" in row) == (True, False)


def test_team_does_not_call_a_deactivated_account_active(study, boss):
    gone = make_user("gone", study, is_active=False)
    assert "gone is an active" not in save_member(boss, gone, "adjudicator")
    assert "Account deactivated" in row_of("gone", browser_of(boss).get(reverse("team", args=["study"])))


def test_people_lists_only_roles_that_can_be_used(study, other, root):
    make_user("ann", other, "adjudicator").memberships.update(is_active=False)
    make_user("bob", other, is_active=False)
    make_user("cat", other)
    page = browser_of(root).get(reverse("people"))
    assert ["qz-other" in row_of(name, page) for name in ("ann", "bob", "cat")] == [False, False, True]


def test_the_audit_log_calls_a_deactivation_by_its_name(boss, root):
    save_member(root, boss, "admin", "deactivate")
    save_member(root, boss, "admin", "restore")
    save_account(root, boss)
    save_account(root, boss, "is_active")
    log = words(browser_of(root).get(reverse("audit")).text)
    assert "Set the role of" not in log
    for verb, place in (("Deactivated", "in"), ("Restored", "to")):
        assert f"{verb} boss {place} the study" in log
        assert f"{verb} the account of boss" in log
