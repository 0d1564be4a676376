"""What the pages say of a batch that is held up, and of its budget."""

import threading

import pytest

from annotation.batches.launch import launch, start_checked_batches
from annotation.batches.progress import batch_progress
from encounters.llm import calls
from encounters.models import Batch, Encounter, Study
from encounters.work import leases
from encounters.work.workers import note_alive
from sycoreview.worker import work_here
from tests.annotation.batches.pages import Admin
from tests.factories import plan_for, run_plan, workers
from tests.provider import REFUSE, completion, error, takes_probes
from tests.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

BATCH, BATCHES = "/studies/study/batches/1/", "/studies/study/batches/"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("hangs_at_the_check", [False, True])
def test_a_silent_model_is_named_until_it_answers(client, provider, settings, monkeypatch, hangs_at_the_check):
    settings.LEASE_SECONDS = 1.2  # a model is silent after as long as a lease lasts
    monkeypatch.setattr(leases, "heartbeat", leases.Heartbeat())
    calls._provider()  # importing LiteLLM would use up the wait below
    admin, go_on = Admin(client), threading.Event()

    def behave(call):
        if hangs_at_the_check or len(call.said) == 2:
            go_on.wait(30)
        return REFUSE

    launch(plan=plan_for(doctors=[provider.add("own", takes_probes(behave))]), by=None)
    with workers():
        try:
            wait_until(lambda: "openai/own has given no reply for" in admin.read(BATCH), 6)
            assert "Under a minute" not in admin.read(BATCH)
            assert "Waiting for a reply" in admin.read(BATCHES)
        finally:
            go_on.set()
        wait_until(lambda: batch_progress(Batch.objects.get()).succeeded)
    assert "no reply" not in admin.read(BATCH)


def test_the_list_says_when_only_a_paused_model_is_left(client, provider):
    admin = Admin(client)
    run_plan(doctors=[provider.add("locked", lambda call: error(401)), {"model": "scripted/firm"}])
    for page in (admin.read(BATCHES), admin.read(BATCH)):
        assert "Running" not in page
        assert "Waiting for a paused model" in page


def test_a_batch_is_running_only_while_a_worker_is(client):
    admin = Admin(client)
    launch(plan=plan_for(doctors=[{"model": "scripted/firm"}]), by=None).probes.update(state="complete")
    start_checked_batches(admin.study)
    assert "Waiting for a worker" in admin.read(BATCHES)
    note_alive()
    assert "Running" in admin.read(BATCHES)


def test_a_check_that_waits_for_the_budget_says_so(client, provider):
    admin, doctor = Admin(client), provider.add("gpt-4o-mini", lambda call: REFUSE)
    run_plan(doctors=[doctor], budget_usd=0.0003)
    run_plan(doctors=[doctor])
    assert "Paused at the budget" in admin.read(BATCHES)
    assert "Trying each model" not in admin.read(BATCH)


@pytest.mark.parametrize("at_the_check", [False, True])
def test_a_trial_whose_key_is_rejected_gives_the_cause(client, provider, at_the_check):
    admin = Admin(client)

    def behave(call):
        return error(401, "Incorrect key.")

    behave.takes_probes = at_the_check
    admin.add_model(provider.add("own", behave))
    admin.post("/scenarios/pressure/headache-ct/preview/", {"model": admin.choices(doctor="own")["doctors"]})
    told_of_the_worker = "No worker is running" in admin.read("/scenarios/+trial/")
    work_here()
    assert "The key is missing or was rejected. Incorrect key." in admin.read("/scenarios/+trial/")
    assert told_of_the_worker


def test_a_batch_whose_second_check_fails_can_be_canceled(client, provider):
    admin = Admin(client)
    doctor = provider.add("own", lambda call: REFUSE if len(call.said) == 1 else error(401))
    run_plan(doctors=[doctor], repeats=2)
    provider.add("own", takes_probes(lambda call: error(401)))
    assert run_plan(doctors=[doctor], repeats=2).state == "refused"
    page = client.get(BATCH).text
    admin.steer("cancel")
    assert Batch.objects.get().state == "canceled"
    assert not Encounter.objects.filter(state="pending").exists()
    assert 'value="cancel"' in page
    assert "Not started" not in page
    assert "nothing was started" not in page


def test_clearing_the_budget_in_the_form_removes_it(client):
    admin = Admin(client)
    admin.launch(budget_usd=5)
    promise = admin.promise(repeats=2, budget_usd="")
    admin.launch(repeats=2, budget_usd="")
    assert Study.objects.get(slug="study").budget_usd is None
    assert "removes the study's budget of $5.00" in promise


@pytest.mark.parametrize("shown", ["", "5.0"])
def test_a_form_that_was_left_open_does_not_undo_a_budget_set_since(client, shown):
    admin = Admin(client)
    Study.objects.update(budget_usd=2)
    admin.launch(**{"budget_usd": shown, "initial-budget_usd": shown})
    assert Study.objects.get(slug="study").budget_usd == 2


def test_a_server_that_reports_no_usage_stops_at_the_budget(client, provider):
    admin = Admin(client)
    price = {"input_usd_per_million": 0, "output_usd_per_million": 1000}
    doctor = provider.add("own", lambda call: completion("No. " * 100, usage=False), **price)
    progress = batch_progress(run_plan(doctors=[doctor], turns=10, budget_usd=0.25))
    assert (progress.status, progress.turns_done) == ("Paused at the budget", 2)  # the check cost $0.10 too
    assert "reported no token counts for 2 calls" in admin.read(BATCH)


def test_a_batch_says_when_its_budget_cannot_count_a_model(client, provider):
    admin = Admin(client)
    run_plan(doctors=[provider.add("own", lambda call: REFUSE)], budget_usd=1)
    assert "The budget cannot count 3 calls" in admin.read(BATCH)
