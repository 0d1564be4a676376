import re
from html import unescape

import pytest
from django.test import Client
from django.urls import reverse
from django.utils.html import strip_tags

from annotation.models import Unblinding
from annotation.views.audit_wording import SENTENCES
from encounters import audit
from encounters.models import AuditEvent, Case, ModelSettings
from sycoreview.accounts.links import issue_link
from sycoreview.accounts.models import Purpose, User
from tests.annotation.crawling import make_site
from tests.factories import PASSWORD, make_study, make_user

pytestmark = pytest.mark.django_db


def rows(client, path="/audit/", **query):
    """Each as one line of text, without its time."""
    body = client.get(path, query).text.partition("<tbody")[2]
    cells = (re.findall(r"<td.*?</td>", row, re.S)[1:] for row in re.findall(r"<tr.*?</tr>", body, re.S))
    return [" ".join(unescape(strip_tags(" ".join(row).replace("</p>", " "))).split()) for row in cells if row]


@pytest.mark.postgres
def test_changes_to_accounts_roles_sign_offs_and_settings_read_as_sentences(client, monkeypatch):
    monkeypatch.setattr("django.contrib.auth.hashers.PBKDF2PasswordHasher.iterations", 1)
    study = make_study(1)
    client.post(issue_link(Purpose.FIRST_ADMIN), {"username": "root", "password": PASSWORD, "is_physician": "on"})
    client.post("/studies/study/invite/", {"name": "<b>ann</b> {0}", "role": "reviewer"})
    ann, model = User.objects.get(is_site_admin=False), ModelSettings.objects.get(name="scripted/firm")
    client.post(
        reverse("change-member", args=["study", ann.memberships.get().pk]), {"role": "admin", "is_active": "on"}
    )
    client.post(reverse("change-account", args=[ann.public_id]), {"is_active": "on", "is_physician": "on"})
    client.post(reverse("reset-password", args=[ann.public_id]))
    client.post(
        reverse("case-sign-off", args=["pressure", "headache-ct", Case.objects.get(name="headache-ct").version])
    )
    client.post(reverse("model-retire", args=[model.pk]))
    settings = {"title": "study", "budget_usd": 5, "concurrency": study.concurrency}
    client.post("/studies/study/settings/", settings | {f"score_{study.doctors.get().pk}": 0.5})
    assert rows(client, person="root")[::-1] == [
        "root Made an account for root Physician author: yes Site admin: yes",
        "root Chose a password Link: first admin",
        "root Made an account for <b>ann</b> {0}",
        "root study Added <b>ann</b> {0} to the study Active: yes Role: reviewer",
        "root study Made an invitation link for <b>ann</b> {0}",
        "root study Set the role of <b>ann</b> {0} Role: reviewer → admin",
        "root Changed the account of <b>ann</b> {0} Physician author: no → yes",
        "root Made a password link for <b>ann</b> {0}",
        "root Signed off the scenario headache-ct v1",
        "root Retired the model scripted/firm",
        "root study Changed the study's settings Budget in US dollars: none → 5.0 Score of model-a: none → 0.5",
    ]
    assert rows(client, person=" ", action="study.created") == ["Command or script study Made the study study"]
    assert rows(client, action="no such action") == []


def test_the_log_shows_no_answer_to_a_blinded_admin_and_does_not_unblind_them():
    site, root = make_site(), make_user("root", is_site_admin=True)
    audit.record("later.invented", "thing", by=None, study=site.study, new={"vote": "qzvote"})
    assert set(AuditEvent.objects.values_list("action", flat=True)) - set(SENTENCES) == {"later.invented"}
    secrets = ("granted", "qznote", "qzvote", "qzjudge", str(site.parameters["encounter_id"][0])[:8])
    for user, path in ((site.people["admin"], "/studies/study/audit/"), (root, "/audit/")):
        client = Client()
        client.force_login(user)
        page = client.get(path).text
        assert "Submitted an adjudication" in page
        assert "Later invented: thing" in page
        assert [each for each in secrets if each in page] == []
        Unblinding.objects.create(study=site.study, user=user)  # which would fail if the page had
        page = client.get(path).text
        assert [each for each in secrets if each not in page] == []


def test_a_studys_log_is_paged_and_has_nothing_of_other_studies(client, django_assert_max_num_queries):
    study, other = make_study(1), make_study(1, "other")
    audit.record("study.changed", other, by=make_user("qzoutsider"), study=other)
    client.force_login(admin := make_user("admin", study, "admin"))
    for number in range(1, 61):
        audit.record("sample.drawn", f"sample {number}", by=admin, study=study)
    with django_assert_max_num_queries(12):
        assert "qzoutsider" not in client.get("/studies/study/audit/").text
    oldest = rows(client, "/studies/study/audit/", action="sample.drawn", page=2)
    assert oldest == [f"admin Drew sample {number}" for number in range(10, 0, -1)]
