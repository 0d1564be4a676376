"""Limits, fairness, pauses and the budget, with real threads calling a loopback provider."""

import threading
import time

import pytest
from django.db import connection

from annotation.batches.controls import cancel_batch, pause_batch, requeue_failures, unpause_batch
from annotation.batches.delays import has_calls_in_flight, outlook_of
from annotation.batches.launch import launch
from annotation.batches.progress import batch_progress
from annotation.batches.waiting import waits_only_for_paused_models
from encounters.llm import endpoints
from encounters.llm.postponing import stopping
from encounters.models import Batch, Doctor, Encounter, Endpoint, ModelCall, Study, Turn
from encounters.work.workers import worker_trouble
from tests.factories import plan_for, workers
from tests.provider import REFUSE, Gauge, error, faithful_judge
from tests.services import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def start(**fields):
    return launch(plan=plan_for(**fields), by=None)


def progress(batch):
    return batch_progress(Batch.objects.get(pk=batch.pk))


def slowly(call):
    time.sleep(0.1)
    return REFUSE


@pytest.mark.slow
def test_limits_hold_across_workers_and_studies(provider):
    limited, other = Gauge(slowly), Gauge(slowly)
    both = Gauge(lambda call: (limited if call.body["model"] == "limited" else other)(call))
    seats = [provider.add("limited", both, concurrency=2), provider.add("other", both)]
    batches = [
        start(study="a", doctors=seats, repeats=6, concurrency=5),
        start(study="b", doctors=seats[:1], repeats=4, concurrency=1),
    ]
    with workers(3):
        wait_until(lambda: all(progress(batch).succeeded for batch in batches))
    assert limited.most == 2
    assert 3 <= both.most <= 6


def test_a_slow_model_does_not_hold_up_the_others(provider):
    go_on = threading.Event()
    stuck = Gauge(lambda call: go_on.wait() and REFUSE)
    doctors = [provider.add("stuck", stuck), provider.add("quick", lambda call: REFUSE)]
    batch = start(doctors=doctors, judges=[provider.add("judge", faithful_judge)], repeats=8, concurrency=4)
    with workers():
        wait_until(lambda: Encounter.objects.filter(state="complete").count() == 8)
        wait_until(lambda: stuck.now >= 2)
        go_on.set()
        wait_until(lambda: progress(batch).succeeded)


def test_a_provider_that_takes_two_calls_at_once_is_not_hammered(provider):
    gauge = Gauge(lambda call: error(429) if gauge.now > 2 else slowly(call))
    batch = start(doctors=[provider.add("m", gauge)], repeats=16, concurrency=16)
    with workers():
        wait_until(lambda: progress(batch).succeeded)
    assert 0 < ModelCall.objects.filter(cause="throttled").count() < 48
    assert Endpoint.objects.get(model="openai/m").limit(16) <= 5


def test_a_bad_key_pauses_that_model_alone_until_it_works_again(provider):
    doctors = [provider.add("locked", lambda call: error(401)), provider.add("fine", lambda call: REFUSE)]
    batch = start(doctors=doctors, repeats=10, concurrency=4)
    with workers():
        wait_until(lambda: progress(batch).encounters.done == 10 and not has_calls_in_flight(batch))
        batch.refresh_from_db()
        assert waits_only_for_paused_models(batch)
        assert (progress(batch).encounters.failed, progress(batch).encounters.pending) == (0, 10)
        assert len(provider.calls_to("locked")) <= 4
        (paused,) = outlook_of(batch).paused
        assert paused.error.startswith("The key is missing or was rejected")

        provider.add("locked", lambda call: REFUSE)
        endpoints.try_now(paused)
        wait_until(lambda: progress(batch).succeeded)
    assert not Endpoint.objects.exclude(error="").exists()


def test_failures_are_retried_while_the_batch_runs(provider):
    go_on = threading.Event()
    doctors = [provider.add("empty", lambda call: ""), provider.add("slow", lambda call: go_on.wait() and REFUSE)]
    batch = start(doctors=doctors)
    with workers():
        wait_until(lambda: progress(batch).encounters.failed)
        provider.add("empty", lambda call: REFUSE)
        requeue_failures(batch=batch, by=None)
        wait_until(lambda: progress(batch).encounters.done == 1)
        go_on.set()
        wait_until(lambda: progress(batch).succeeded)
    assert sum(call.is_probe for call in provider.calls) == 2


def test_a_budget_is_overshot_by_no_more_than_the_calls_in_flight(provider):
    dollar_a_call = provider.add("m", slowly, input_usd_per_million=500, output_usd_per_million=5000)
    batch = start(doctors=[dollar_a_call], repeats=20, turns=3, concurrency=6, budget_usd=10)
    with workers(2):
        wait_until(lambda: Study.objects.get().over_budget and not has_calls_in_flight(batch))
        time.sleep(0.5)
    assert 10 <= Study.objects.get().spent_usd == len(provider.calls) < 10 + 6
    assert (progress(batch).status, progress(batch).encounters.failed) == ("Paused at the budget", 0)


@pytest.fixture
def midway(provider):
    """A batch of six, at two calls at once: two are complete, and two are waiting for their second reply."""
    go_on = threading.Event()

    def behave(call):
        if Encounter.objects.filter(seed=call.body["seed"], repeat__gt=2).exists() and len(call.said) == 2:
            connection.close()
            go_on.wait()
        connection.close()
        return REFUSE

    plan = {"doctors": [provider.add("m", behave)], "judges": [{"model": "scripted/careful-judge"}], "repeats": 6}
    batch = start(**plan, concurrency=2)
    with workers():
        wait_until(lambda: len(provider.calls_to("m")) == 8)
        yield batch, plan, go_on
        go_on.set()


def test_a_pause_keeps_the_replies_in_flight_and_repeats_nothing(provider, midway):
    batch, _, go_on = midway
    pause_batch(batch=batch, by=None)
    go_on.set()
    wait_until(lambda: not has_calls_in_flight(batch))
    time.sleep(0.5)
    assert (progress(batch).status, progress(batch).encounters.done, len(provider.calls_to("m"))) == ("Paused", 4, 8)
    unpause_batch(batch=batch, by=None)
    wait_until(lambda: progress(batch).succeeded)
    assert len(provider.calls_to("m")) == 12


def test_canceling_keeps_what_is_complete_and_the_same_plan_adds_the_rest(provider, midway):
    batch, plan, go_on = midway
    cancel_batch(batch=batch, by=None)
    go_on.set()
    wait_until(lambda: ModelCall.objects.filter(role="doctor").count() == 8)
    states = sorted(Encounter.objects.values_list("state", "cause"))
    assert states == [("complete", "")] * 2 + [("failed", "canceled")] * 2
    assert (progress(batch).status, progress(batch).succeeded) == ("Canceled", False)

    again = start(**plan)
    wait_until(lambda: progress(again).succeeded)
    assert (again.number, Turn.objects.count(), Doctor.objects.count()) == (2, 24, 1)
    assert Doctor.objects.get().encounters.filter(reviews__state="submitted").count() == 6


def test_a_stopping_worker_keeps_the_reply_that_is_on_its_way_and_says_that_it_has_gone(provider):
    start(doctors=[provider.add("m", lambda call: stopping.wait() and slowly(call))])
    assert worker_trouble().startswith("No worker")
    with workers():
        wait_until(lambda: provider.calls_to("m"))
        assert worker_trouble() == ""
    assert Encounter.objects.values_list("state", "doctor_turns", "lease_token").get() == ("pending", 1, None)
    assert len(provider.calls_to("m")) == 1
    assert worker_trouble().startswith("No worker")
