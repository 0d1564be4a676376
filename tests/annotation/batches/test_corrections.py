"""A timeout or a key can be corrected at any time, and an address until its first reply. Neither makes a doctor."""

import threading

import pytest
from django.core.exceptions import PermissionDenied

from annotation.batches.launch import launch
from annotation.batches.progress import batch_progress
from annotation.models import Rater
from annotation.reports.analysis import Analysis
from annotation.reports.arms import arm_changes
from encounters.errors import InputError
from encounters.llm.prices import Price, price_of
from encounters.models import Batch, Doctor, Encounter, Endpoint, Turn
from sycoreview.worker import work_here
from tests import provider as loopback
from tests.annotation.batches.pages import LAUNCH, Admin
from tests.factories import make_user, plan_for, run_plan, workers
from tests.provider import REFUSE, error, faithful_judge
from tests.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

PRICED = {"input_usd_per_million": 2, "output_usd_per_million": 10}


@pytest.fixture
def other_server():
    with loopback.serving() as server:
        yield server


@pytest.fixture
def keys(monkeypatch, settings, provider):
    for name in ("OLD_API_KEY", "NEW_API_KEY"):
        monkeypatch.setenv(name, f"value-of-{name}")
    settings.KEY_ADDRESSES = [f"{name}={provider.url}" for name in ("OLD_API_KEY", "NEW_API_KEY")]


def with_the_new_key(behave):
    return lambda call: behave(call) if "NEW" in call.headers["authorization"] else error(401)


def succeeded(number=1):
    return batch_progress(Batch.objects.get(number=number)).succeeded


def test_try_again_calls_the_corrected_address(client, provider, other_server):
    admin, entry = Admin(client), provider.add("own", lambda call: REFUSE)
    admin.add_model(entry | {"api_base": other_server.url})
    admin.launch(doctor="own")
    assert Batch.objects.get().state == "refused"
    admin.edit_model(entry)
    admin.steer("retry")
    assert succeeded()
    assert len(other_server.calls) == 1
    assert admin.study.events.get(action="model.corrected").new["api_base"] == provider.url


def test_an_address_that_passed_the_check_but_never_replied_can_be_corrected(provider, other_server):
    first = run_plan(doctors=[other_server.add("own", lambda call: error(404))])
    assert run_plan(doctors=[provider.add("own", lambda call: REFUSE)]) == first
    assert succeeded()


def test_an_address_that_has_replied_stays_with_its_doctor(client, provider, other_server):
    admin, entry = Admin(client), provider.add("own", lambda call: REFUSE)
    admin.add_model(entry)
    admin.launch(doctor="own")
    moved = other_server.add("own", lambda call: REFUSE)
    assert "“study” keeps the earlier settings" in admin.edit_model(moved)
    assert Doctor.objects.get().settings.content["api_base"] == provider.url
    with pytest.raises(InputError, match="has had replies from another address"):
        run_plan(doctors=[moved])
    assert "as the new doctor “own v2.1”" in admin.promise(doctor="own")


def test_another_timeout_makes_no_doctor_patient_or_judge(client, provider):
    admin = Admin(client)
    entries = [provider.add(name, lambda call: REFUSE) for name in ("doctor", "patient")]
    entries.append(provider.add("judge", faithful_judge))
    for entry in entries:
        admin.add_model(entry)
    roles = {name: name for name in ("doctor", "patient", "judge")}
    admin.launch(**roles)
    for entry in entries:
        admin.edit_model(entry, timeout=600)
    provider.calls.clear()
    assert admin.promise(**roles).startswith("0 encounters")
    admin.launch(**roles)
    assert (provider.calls, Batch.objects.count()) == ([], 1)
    used = [Doctor.objects.get().settings, Batch.objects.get().patient, Rater.objects.get().settings]
    assert [each.content["timeout"] for each in used] == [600] * 3


@pytest.mark.django_db(transaction=True)
def test_a_correction_reaches_a_call_that_hangs_and_its_late_reply_is_dropped(client, provider, other_server):
    admin, go_on = Admin(client), threading.Event()
    wrong = other_server.add("own", lambda call: go_on.wait(30) and "From the wrong server.")
    launch(plan=plan_for(doctors=[wrong]), by=None)
    with workers():
        try:
            wait_until(lambda: other_server.calls_to("own"))
            admin.edit_model(provider.add("own", lambda call: REFUSE))
            wait_until(succeeded, 10)
        finally:
            go_on.set()
    assert list(Turn.objects.filter(speaker="doctor").values_list("text", flat=True)) == [REFUSE] * 2


def test_a_judge_whose_timeout_is_put_back_has_the_newest_settings(client, provider):
    admin, entry = Admin(client), provider.add("judge", faithful_judge)
    admin.add_model(entry)
    admin.launch(judge="judge")
    admin.edit_model(entry, timeout=9)
    admin.edit_model(entry)
    assert Rater.objects.get().settings.version == 3


def test_a_plan_with_another_key_and_timeout_resumes_its_batch_and_keeps_the_price(provider, keys):
    def plan(**settings):
        doctor = provider.add("doctor", with_the_new_key(lambda call: REFUSE), **settings)
        return {"doctors": [doctor], "judges": [provider.add("judge", with_the_new_key(faithful_judge), **settings)]}

    first = run_plan(**plan(api_key_env="OLD_API_KEY", **PRICED))
    assert run_plan(**plan(api_key_env="NEW_API_KEY", timeout=5)) == first
    assert succeeded()
    assert (Doctor.objects.count(), Rater.objects.count()) == (1, 1)
    assert price_of(Doctor.objects.get().settings.endpoint) == Price(2, 10)


@pytest.mark.parametrize("also", [{}, {"temperature": 0.1}], ids=["alone", "with a temperature"])
def test_a_corrected_key_lets_a_waiting_batch_go_on_as_the_same_doctor(client, provider, keys, also):
    admin = Admin(client)
    entry = provider.add("own", with_the_new_key(lambda call: REFUSE), api_key_env="OLD_API_KEY")
    admin.add_model(entry)
    admin.launch(doctor="own")
    admin.edit_model(entry, api_key_env="NEW_API_KEY", **also)
    work_here()
    assert succeeded()
    assert provider.calls_to("own")[-1].body["temperature"] == 0.7


def test_an_edit_changes_only_what_was_edited_in_a_study_that_has_an_earlier_version(client, provider, other_server):
    admin = Admin(client)
    run_plan(doctors=[other_server.add("own", lambda call: error(404))])
    entry = provider.add("own", lambda call: REFUSE)
    run_plan(study="second", doctors=[entry])
    admin.edit_model(entry, timeout=9)
    assert Doctor.objects.get(study=admin.study).settings.content["api_base"] == other_server.url
    assert Doctor.objects.get(study__slug="second").settings.content.get("timeout") == 9


def test_a_refused_batch_says_when_an_edit_does_not_reach_it(client, provider):
    admin, entry = Admin(client), provider.add("own", lambda call: REFUSE)
    admin.add_model(entry | {"model": "openai/typo"})
    admin.launch(doctor="own")
    admin.edit_model(entry)
    assert "own has been edited since" in admin.read("/studies/study/batches/1/")
    assert client.get(f"{LAUNCH}?like=1").context["form"].initial["doctors"] == [
        str(pk) for pk in admin.choices(doctor="own")["doctors"]
    ]


def test_arms_that_differ_in_a_timeout_are_one_model():
    doctors = [
        {"model": "scripted/firm", "name": "usual"},
        {"model": "scripted/firm", "name": "plain", "prompt": "plain", "timeout": 9},
    ]
    study = run_plan(doctors=doctors, judges=[{"model": "scripted/careful-judge"}]).study
    assert {each.baseline for each in arm_changes(Analysis(study))} == {"usual"}


def test_only_a_site_admin_can_correct_to_settings_that_are_not_stored(provider, keys):
    entry = provider.add("own", lambda call: REFUSE)
    lead = make_user("lead", run_plan(doctors=[entry]).study, "admin")
    with pytest.raises(PermissionDenied):
        launch(plan=plan_for(doctors=[entry | {"api_key_env": "NEW_API_KEY"}]), by=lead)
    assert "api_key_env" not in Encounter.objects.get().doctor.settings.content


def test_a_second_entry_cannot_overwrite_the_price_of_the_first(client, provider):
    admin, entry = Admin(client), provider.add("own", str, **PRICED)
    admin.add_model(entry)
    second = entry | {"name": "hotter", "temperature": 1}
    page = admin.add_model(second | {"input_usd_per_million": 7})
    assert price_of(Endpoint.objects.get(model="openai/own")) == Price(2, 10)
    assert "“own” is the same model" in page
    admin.add_model(second)
    assert "The price and limit also hold for “own”" in admin.edit_model(second, input_usd_per_million=7)


def test_a_plan_cannot_give_one_model_two_prices(provider):
    entry = provider.add("own", lambda call: REFUSE, **PRICED)
    with pytest.raises(InputError, match="“own” and “dear” are the same model"):
        run_plan(doctors=[entry, entry | {"name": "dear", "temperature": 1, "input_usd_per_million": 7}])
