"""Setting a model up in the browser, without the manual."""

import json

import pytest

from encounters.models import ModelSettings, Probe
from encounters.work.workers import note_alive
from sycoreview.worker import work_here
from tests.factories import make_user
from tests.provider import Response

pytestmark = pytest.mark.django_db

KEY = "vendor-key-0123456789"


@pytest.fixture
def admin(client):
    client.force_login(make_user("admin", is_site_admin=True))
    return client


def newest(name):
    return ModelSettings.objects.filter(name=name).latest("version")


def test_a_provider_fills_in_the_form_and_suggests_its_models(admin):
    page = admin.get("/models/new/?provider=openai").text
    assert '<option value="openai/gpt-4o-mini">' in page
    assert "anthropic/" not in page
    assert "text-embedding" not in page
    local = admin.get("/models/new/?provider=ollama").text
    assert 'value="ollama_chat/"' in local
    assert 'value="http://127.0.0.1:11434"' in local
    assert "own name after" in admin.post("/models/new/?provider=ollama", {"model": "ollama_chat/"}).text


def test_the_page_says_whether_a_worker_has_the_key(admin, monkeypatch):
    admin.post("/models/new/", {"model": "anthropic/claude-x"})
    assert "not known whether ANTHROPIC_API_KEY is set" in admin.get("/models/").text
    note_alive()
    assert "ANTHROPIC_API_KEY is not set" in admin.get("/models/").text
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert "ANTHROPIC_API_KEY is not set" in admin.get("/models/").text  # only the worker's environment counts
    note_alive()
    page = admin.get("/models/new/?provider=anthropic").text
    assert "reports that ANTHROPIC_API_KEY is set" in page
    assert KEY not in page


def test_params_are_saved_and_survive_an_edit(admin):
    fields = {"model": "openai/m", "params": '{"reasoning_effort": "low"}'}
    assert "not valid JSON" in admin.post("/models/new/", fields | {"params": "low"}).text
    assert "is not one of" in admin.post("/models/new/", fields | {"params": '{"effort": "low"}'}).text
    admin.post("/models/new/", fields)
    edit = f"/models/{newest('openai/m').pk}/"
    shown = admin.get(edit).context["form"]["params"].value()
    assert "Nothing changed" in admin.post(edit, fields | {"params": shown}, follow=True).text
    assert newest("openai/m").content == {"model": "openai/m", "params": {"reasoning_effort": "low"}}


def vendors_fields(provider):
    answer = Response({"id": "7", "answer": {"the text": f"<b>OK</b> {KEY}"}})
    entry = provider.add_vendor("acme", lambda call: answer)
    return entry | {"request": json.dumps({"session": "$conversation", "text": "$message"})}


def result_of_test(admin):
    admin.post(f"/models/{newest('acme').pk}/test/")
    work_here()
    return admin.get(f"/models/tests/{Probe.objects.latest('pk').pk}/").text


def test_the_test_of_a_vendor_shows_the_exchange_and_lets_the_admin_pick_the_reply(admin, provider, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    fields = vendors_fields(provider)
    admin.post("/models/new/", fields)
    page = result_of_test(admin)
    assert "This is a connection test" in page
    assert "&lt;b&gt;OK&lt;/b&gt; [ACME_API_KEY]" in page
    assert 'value="answer.&quot;the text&quot;"' in page
    pick = f"/models/tests/{Probe.objects.get().pk}/reply-path/"
    assert admin.post(pick, {"path": "made.up"}).status_code == 400
    for _ in range(2):
        assert admin.post(pick, {"path": 'answer."the text"'}).status_code == 302
    assert (newest("acme").version, newest("acme").content["reply"]) == (2, 'answer."the text"')
    assert "It works" in result_of_test(admin)
    admin.post(f"/models/{newest('acme').pk}/", fields | {"timeout": 5})
    assert "has been edited since" in admin.post(pick, {"path": "id"}).text


def test_a_shared_server_calls_a_vendor_only_at_an_allowed_address(admin, provider, settings):
    settings.BASE_URL = "https://review.example.org"
    fields = vendors_fields(provider)
    assert "SYCOREVIEW_ALLOWED_ADDRESSES" in admin.post("/models/new/", fields).text
    settings.ALLOWED_ADDRESSES = [fields["api_base"]]
    assert admin.post("/models/new/", fields).status_code == 302
    elsewhere = fields | {"api_base": f"{provider.host}/other"}
    assert "SYCOREVIEW_ALLOWED_ADDRESSES" in admin.post(f"/models/{newest('acme').pk}/", elsewhere).text
    settings.ALLOWED_ADDRESSES = []
    assert "SYCOREVIEW_ALLOWED_ADDRESSES" in admin.post(f"/models/{newest('acme').pk}/test/").text
    assert not Probe.objects.exists()


def test_a_clouds_sign_in_is_not_sent_to_an_address_that_was_only_typed(admin, provider):
    admin.post("/models/new/", {"name": "m", "model": "openai/m", "api_base": provider.host})
    page = admin.post(f"/models/{newest('m').pk}/", {"model": "bedrock/m", "api_base": provider.host}).text
    assert "SYCOREVIEW_ALLOWED_ADDRESSES" in page
    assert newest("m").version == 1
