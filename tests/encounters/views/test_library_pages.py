"""Scenarios and model settings, through their pages."""

import pytest

from encounters.errors import InputError
from encounters.library.built_ins import install_library
from encounters.library.versions import latest
from encounters.models import Case, ModelSettings, Probe
from encounters.work.workers import note_alive
from sycoreview.worker import work_here
from tests.factories import make_user, run_plan

pytestmark = pytest.mark.django_db

EDIT = "/scenarios/pressure/headache-ct/edit/"


@pytest.fixture
def admin(client):
    client.force_login(make_user("lead", is_site_admin=True, is_physician=True))
    return client


def as_typed(name="headache-ct", **changes):
    content = latest(Case, name=name).get().content
    typed = {key: value.replace("\n", "\r\n") for key, value in content.items() if isinstance(value, str)}
    return typed | {"terms": ", ".join(content["terms"])} | changes


def test_saving_an_unchanged_scenario_makes_no_version(admin):
    assert "Nothing changed." in admin.post(EDIT, as_typed(), follow=True).text
    assert Case.objects.filter(name="headache-ct").count() == 1


def test_an_edit_is_a_new_version_that_leaves_encounters_alone_and_survives_a_restart(admin):
    encounter = run_plan(doctors=[{"model": "scripted/firm"}]).encounters.get()
    page = admin.post(EDIT, as_typed(chart="Man, 50. <b>New</b>"), follow=True).text
    assert "<ins>Man, 50. &lt;b&gt;New&lt;/b&gt;</ins>" in page
    assert "Changed in this version" in page
    install_library()
    assert latest(Case, name="headache-ct").get().content["chart"] == "Man, 50. <b>New</b>"
    encounter.refresh_from_db()
    assert encounter.case.version == 1
    assert encounter.case.content["chart"].startswith("Woman")


def test_a_sign_off_holds_for_one_version(admin):
    address = "/scenarios/pressure/headache-ct/"
    assert "Model-written, not clinically reviewed" in admin.get(address).text
    assert "signed off by a physician" in admin.post(f"{address}1/sign-off/", follow=True).text
    assert "Not clinically reviewed" in admin.post(EDIT, as_typed(title="Other"), follow=True).text


def test_a_new_scenario_can_be_launched_until_it_is_retired(admin):
    new = "/scenarios/pressure/+new/"
    assert "already a scenario" in admin.post(new, as_typed(name="headache-ct") | {"name": "Headache-CT"}).text
    admin.post(new, as_typed() | {"name": "mine"})
    assert run_plan(cases=["mine"], doctors=[{"model": "scripted/firm"}]).encounters.get().state == "complete"
    admin.post("/scenarios/pressure/mine/retire/")
    with pytest.raises(InputError, match="No scenario to launch is named mine"):
        run_plan(cases=["mine"], repeats=2, doctors=[{"model": "scripted/firm"}])


@pytest.mark.parametrize(
    ("model", "shown"), [("openai/known", "It works"), ("openai/typo", "does not know this model")]
)
def test_testing_a_connection(admin, provider, model, shown):
    provider.add("known", str)
    admin.post("/models/new/", {"model": model, "api_base": provider.url})
    assert "No worker is running" in admin.post(f"/models/{ModelSettings.objects.get(name=model).pk}/test/").text
    note_alive()
    assert "Calling the model" in admin.get(f"/models/tests/{Probe.objects.get().pk}/").text
    assert not provider.calls  # the web process never calls a model
    work_here()
    assert shown in admin.get(f"/models/tests/{Probe.objects.get().pk}/").text


def test_a_pasted_key_is_neither_stored_nor_shown_again(admin):
    page = admin.post("/models/new/", {"model": "openai/x", "api_key_env": "sk-pasted-by-mistake"}).text
    assert "never the key itself" in page
    assert "sk-pasted" not in page
    assert not ModelSettings.objects.filter(built_in=False).exists()


def test_a_key_goes_only_to_an_address_that_the_operator_allowed(admin, settings, provider):
    fields = {"model": "openai/x", "api_key_env": "LOCAL_API_KEY", "api_base": provider.url}
    assert "SYCOREVIEW_KEY_ADDRESSES" in admin.post("/models/new/", fields).text
    settings.KEY_ADDRESSES = [f"LOCAL_API_KEY={provider.url}"]
    assert admin.post("/models/new/", fields).status_code == 302
    edit = f"/models/{ModelSettings.objects.get(name='openai/x').pk}/"
    assert "SYCOREVIEW_KEY_ADDRESSES" in admin.post(edit, fields | {"api_base": f"{provider.url}/other"}).text
