"""Links and sessions that the first release stored."""

import hashlib
from datetime import timedelta

import pytest
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.utils import timezone

from encounters import audit
from encounters.studies import create_study
from sycoreview.accounts.models import User
from tests.factories import make_user


def session_of(user):
    session = SessionStore()
    session["_auth_user_id"] = str(user.pk)
    session["_auth_user_backend"] = "django.contrib.auth.backends.ModelBackend"
    session["_auth_user_hash"] = AbstractBaseUser.get_session_auth_hash(user)
    session.create()
    return session.session_key


@pytest.mark.postgres
def test_they_keep_working_unless_their_account_or_maker_was_deactivated(transactional_db, settings):
    study = create_study(slug="study", by=None)
    boss, gone = make_user("boss", study, "admin"), make_user("gone", study, "admin", is_active=False)
    makers = {"ann": boss, "bob": gone, "cat": None}
    invited = {name: make_user(name, study) for name in makers}
    for name, maker in makers.items():
        audit.record("invitation.made", name, by=maker, study=study)
    sessions = [session_of(boss), session_of(gone)]
    call_command("migrate", "accounts", "0001", verbosity=0)
    try:
        links = MigrationLoader(connection).project_state(("accounts", "0001_initial")).apps.get_model("accounts.Link")
        for name, user in invited.items():
            links.objects.create(
                digest=hashlib.sha256(name.encode()).hexdigest(),
                purpose="invitation",
                user_id=user.pk,
                study_slug="study",
                expires_at=timezone.now() + timedelta(days=1),
            )
    finally:
        call_command("migrate", verbosity=0)
    assert [Client().get(f"/welcome/{name}/").status_code for name in makers] == [200, 410, 200]
    User.objects.update(is_active=True)
    cookies = [{"Cookie": f"{settings.SESSION_COOKIE_NAME}={key}"} for key in sessions]
    assert [Client().get("/models/", headers=cookie).status_code for cookie in cookies] == [200, 302]
