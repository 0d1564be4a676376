"""Batches that overlap, or stop half way. Each must end, and succeed only when its plan's work is done."""

import pytest

from annotation.batches import launch
from annotation.batches.controls import cancel_batch, pause_batch
from annotation.batches.cost import estimate
from annotation.batches.preview import preview
from annotation.batches.progress import batch_progress
from annotation.batches.waiting import waits_only_for_paused_models
from annotation.models import Review
from encounters.models import Encounter, Probe, Study
from sycoreview.worker import Dispatcher
from tests.factories import plan_for, run_plan
from tests.provider import REFUSE, completion, error, faithful_judge, takes_probes

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

FIRM, JUDGE = {"model": "scripted/firm"}, {"model": "scripted/careful-judge"}


def test_a_changed_plan_takes_over_its_encounters_that_failed_before(provider):
    doctor = provider.add("doctor", lambda call: completion(""))
    run_plan(doctors=[doctor])
    assert not batch_progress(run_plan(doctors=[doctor], judges=[JUDGE])).succeeded
    provider.add("doctor", lambda call: REFUSE)
    progress = batch_progress(run_plan(doctors=[doctor], repeats=2))
    assert (progress.succeeded, progress.encounters.done, progress.verdicts.done) == (True, 2, 2)
    assert batch_progress(run_plan(doctors=[doctor])).succeeded
    assert Encounter.objects.count() == 2


def test_a_batch_does_not_wait_for_one_that_cannot_go_on_and_that_one_waits_for_its_verdicts(provider):
    doctor = provider.add("gpt-4o-mini", lambda call: REFUSE)
    run_plan(doctors=[doctor], turns=3, budget_usd=0.0003)
    provider.add("gpt-4o-mini", takes_probes(lambda call: error(401)))
    assert run_plan(doctors=[doctor], turns=3, budget_usd=1).state == "refused"
    assert batch_progress(run_plan(doctors=[FIRM], judges=[JUDGE])).succeeded

    provider.add("gpt-4o-mini", lambda call: REFUSE)
    progress = batch_progress(run_plan(doctors=[doctor], turns=3))
    assert (progress.succeeded, progress.verdicts.done) == (True, 1)


def test_a_bug_in_starting_refuses_the_batch_and_spares_the_worker(monkeypatch):
    monkeypatch.setattr(launch, "create_encounters", lambda **_: {}["missing"])
    batch = run_plan(doctors=[FIRM])
    assert (batch.state, batch.error) == ("refused", "KeyError: 'missing'")


def test_a_paused_batch_does_not_keep_a_command_waiting_for_a_paused_model(provider):
    locked = provider.add("locked", lambda call: error(401))
    pause_batch(batch=run_plan(doctors=[provider.add("gpt-4o-mini", lambda call: REFUSE)], budget_usd=0.0003), by=None)
    assert waits_only_for_paused_models(run_plan(doctors=[locked], judges=[JUDGE], budget_usd=1))


@pytest.mark.parametrize("names_judges", [True, False])
def test_the_preview_of_a_half_done_plan_counts_the_calls_that_are_left(provider, names_judges):
    doctor, judge = provider.add("gpt-4o-mini", lambda call: REFUSE), provider.add("judge", lambda call: error(400))
    run_plan(judges=[judge])
    plan = {"doctors": [doctor], "judges": [judge] * names_judges, "repeats": 3, "turns": 3}
    run_plan(**plan, budget_usd=0.001)
    planned = preview(plan_for(**plan))
    assert (planned.encounters, planned.unfinished, estimate(planned).usd[0] > 0) == (0, 2, True)

    provider.add("judge", faithful_judge)
    provider.calls.clear()
    assert batch_progress(run_plan(**plan, budget_usd=1)).succeeded
    assert planned.calls == sum(not call.is_probe for call in provider.calls)
    assert preview(plan_for(**plan)).calls == 0


def test_a_panel_that_goes_on_is_checked_too_and_so_its_pause_ends(provider):
    run_plan(doctors=[FIRM], judges=[provider.add("judge", faithful_judge)])
    provider.add("judge", takes_probes(lambda call: error(401)))
    assert run_plan(doctors=[FIRM], repeats=2).state == "refused"
    provider.add("judge", lambda call: error(401))
    assert waits_only_for_paused_models(run_plan(doctors=[FIRM], repeats=2))
    provider.add("judge", faithful_judge)
    assert batch_progress(run_plan(doctors=[FIRM], repeats=2)).succeeded


def test_a_canceled_plan_launched_again_has_its_complete_encounters_judged(provider):
    judge = provider.add("judge", lambda call: error(401))
    cancel_batch(batch=run_plan(doctors=[FIRM], judges=[judge]), by=None)
    provider.add("judge", faithful_judge)
    assert preview(plan_for(doctors=[FIRM])).verdicts == 1
    assert batch_progress(run_plan(doctors=[FIRM])).succeeded
    assert Review.objects.get().state == "submitted"


def test_a_study_that_is_deleted_as_its_batch_starts_spares_the_worker(monkeypatch):
    launch.launch(plan=plan_for(doctors=[FIRM]), by=None)
    start = launch.running_on
    Probe.objects.update(state="complete")
    study = Study.objects.get()
    monkeypatch.setattr(launch, "running_on", lambda *on, **how: Study.objects.all().delete() and start(*on, **how))
    launch.start_checked_batches(study)
    assert not Encounter.objects.exists()


def test_verdicts_that_cannot_fall_due_give_an_idle_worker_nothing_to_look_into(provider, django_assert_num_queries):
    run_plan(doctors=[provider.add("doctor", lambda call: completion(""))], judges=[JUDGE])
    assert Review.objects.get().state == "pending"
    with django_assert_num_queries(2):
        Dispatcher().look()
