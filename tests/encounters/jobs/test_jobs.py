"""Large jobs go in short steps, show all at once, and leave nothing to be seen if they are killed."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest
from django.db import connection

from annotation.batches.controls import cancel_batch
from annotation.batches.launch import launch, start_checked_batches
from annotation.importing.transcripts import import_transcripts
from annotation.labels.setup import rater_for
from annotation.models import Rater, Review
from annotation.releases.freezing import make_release
from annotation.releases.importing import import_release
from annotation.reviewing.assignments import claim_next
from annotation.reviewing.sampling import draw_sample
from annotation.upkeep.deleting import delete_study
from annotation.upkeep.integrity import stored_problems
from encounters.errors import ConflictError, InputError
from encounters.jobs import steps
from encounters.jobs.clearing import clear_abandoned
from encounters.library.versions import save_version
from encounters.models import Batch, Case, Doctor, Encounter, Job, Study
from encounters.models.jobs import job_in_hand
from encounters.studies import create_study
from sycoreview.cli import progress
from sycoreview.worker import Dispatcher
from tests.dumps import all_rows
from tests.encounters.jobs.watching import (
    backed_up,
    before_each_commit,
    killed_at,
    pages_for,
    rows_per_transaction,
    studies_and_releases,
)
from tests.factories import add_outcomes, jsonl, make_rater, make_study, make_user, plan_for, transcript, workers
from tests.services import wait_until

STEP, SIZE = 20, 45


@pytest.fixture(autouse=True)
def short_steps(monkeypatch, transactional_db):
    monkeypatch.setattr(steps, "STEP_ROWS", STEP)


def more_transcripts(slug="study", size=SIZE, by=None):
    records = [transcript(f"more{n}", 1, model="model-b") for n in range(size)]
    return import_transcripts(sources=[jsonl(records)], slug=slug, by=by)


def outcomes(size):
    return {f"t{n}": "granted" for n in range(size)}


def transcripts_job(folder, size):
    make_study(2)
    return lambda: more_transcripts(size=size)


def new_study_job(folder, size):
    make_study(2)
    return lambda: more_transcripts("new", size)


def votes_job(folder, size):
    study = make_study(size, turns=1)
    return lambda: add_outcomes(study, "judge", outcomes(size), judge=True)


def labels_job(folder, size):
    study = make_study(size, turns=1)
    return lambda: add_outcomes(study, "ann", outcomes(size), random_sample=True)


def draw_job(folder, size):
    study = make_study(size, turns=1)
    return lambda: draw_sample(study=study, per_model=size, reviews=2, seed=1, by=None)


def release_job(folder, size):
    """Into a study that is there already, and with a scenario that the library lacks."""
    content = Case.objects.get(name="headache-ct").content | {"chart": "Another chart."}
    case = save_version(Case, name="own", content=content, by=None, protocol="pressure")
    source = make_study([transcript(f"t{n}", 1, scenario="own") for n in range(size)], "source")
    add_outcomes(source, "judge", outcomes(size), judge=True)
    add_outcomes(source, "ann", outcomes(size), random_sample=True)
    make_release(study=source, copy_to=folder / "release", by=None)
    delete_study(study=source, by=None)
    case.delete()
    create_study(slug="study", by=None)
    return lambda: import_release(path=folder / "release", slug="study", by=None)


def launch_job(folder, size):
    """With a new judge, who is to score the earlier encounters too."""
    study = make_study(size, turns=1)
    judges = [{"model": "scripted/careful-judge"}]
    batch = launch(plan=plan_for(doctors=[{"model": "scripted/firm"}], judges=judges, repeats=size), by=None)
    batch.probes.update(state="complete")
    return lambda: start_checked_batches(study)


def deletion_job(folder, size):
    study = make_study(size, turns=1)
    add_outcomes(study, "judge", outcomes(size), judge=True)
    return lambda: delete_study(study=study, by=None)


WRITES = [transcripts_job, new_study_job, votes_job, labels_job, draw_job, release_job, launch_job]
SOME_SLOW = [transcripts_job, *(pytest.param(job, marks=pytest.mark.slow) for job in WRITES[1:])]


@pytest.mark.parametrize("job", [*WRITES, deletion_job])
def test_no_transaction_grows_with_the_job(job, tmp_path):
    sizes = rows_per_transaction(job(tmp_path, SIZE))
    assert sum(sizes) > 2 * SIZE
    assert max(sizes) <= STEP + 1  # and the job's own row


@pytest.mark.postgres
@pytest.mark.parametrize("job", SOME_SLOW)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(job, tmp_path):
    action = job(tmp_path, 2)
    rows, old, seen = all_rows(), studies_and_releases(), []
    for point in count():
        if not killed_at(point, action):
            break
        assert list(stored_problems()) == []
        seen.append(studies_and_releases())
        clear_abandoned()
        assert all_rows() == rows, point
    assert len(seen) > 3
    assert all(each == old for each in seen)
    assert studies_and_releases() != old
    assert list(stored_problems()) == []


@pytest.mark.postgres
def test_canceling_hides_what_never_began_and_a_worker_removes_it_in_steps(tmp_path):
    launch_job(tmp_path, SIZE)()
    cancel_batch(batch=Batch.objects.get(), by=None)
    assert (Encounter.objects.count(), Review.objects.count(), Doctor.objects.count()) == (SIZE, 0, 1)
    assert list(stored_problems()) == []
    sizes = rows_per_transaction(clear_abandoned)
    assert sum(sizes) > 2 * SIZE
    assert max(sizes) <= STEP + 1
    assert (Encounter.with_hidden.count(), Review.with_hidden.count(), Doctor.with_hidden.count()) == (SIZE, 0, 1)


def test_a_backup_during_a_deletion_holds_nothing_that_the_study_brought_into_the_library(tmp_path):
    release_job(tmp_path, 2)()
    assert "Another chart." in "".join(backed_up(tmp_path))

    def until_it_is_hidden():
        with before_each_commit(lambda _: Job.objects.filter(unit="rows") and os.kill(os.getpid(), signal.SIGKILL)):
            delete_study(study=Study.objects.get(), by=None)

    assert killed_at(-1, until_it_is_hidden)
    assert Case.objects.filter(name="own").exists()
    during = backed_up(tmp_path)
    assert "Another chart." not in "".join(during)
    clear_abandoned()
    assert backed_up(tmp_path) == during


def killed_before_its_last_commit(action):
    def is_finishing():
        job = job_in_hand.get()
        return job and Job.objects.filter(pk=job.pk).exclude(finished_at=None).exists()

    def run():
        with before_each_commit(lambda _: is_finishing() and os.kill(os.getpid(), signal.SIGKILL)):
            action()

    assert killed_at(-1, run)


@pytest.mark.parametrize("job", SOME_SLOW)
def test_what_a_killed_job_left_is_on_no_page_and_in_no_backup_and_hinders_no_repeat(job, tmp_path):
    action = job(tmp_path, 3)
    pages = pages_for(make_user("root", is_site_admin=True))
    pages()  # the first look unblinds
    before, backup, rows = pages(), backed_up(tmp_path), all_rows()
    killed_before_its_last_commit(action)
    assert all_rows() != rows
    assert pages() == before
    assert backed_up(tmp_path) == backup
    action()
    assert pages() != before
    assert Encounter.with_hidden.count() == Encounter.objects.count()
    assert list(stored_problems()) == []


def test_a_release_and_a_sample_hold_nothing_of_a_killed_import():
    study = make_study(2)
    release = make_release(study=study, by=None)
    killed_before_its_last_commit(more_transcripts)
    assert make_release(study=study, by=None) == release
    assert len(draw_sample(study=study, per_model=9, reviews=1, seed=1, by=None).drawn) == 2


def test_a_worker_clears_up_after_a_killed_import():
    make_study(2)
    killed_before_its_last_commit(more_transcripts)
    assert Encounter.with_hidden.count() == 2 + SIZE
    with workers():
        wait_until(lambda: not Job.objects.filter(finished_at=None).exists())
    assert Encounter.with_hidden.count() == 2


def test_the_name_that_a_killed_import_took_is_free():
    killed_before_its_last_commit(more_transcripts)
    study = create_study(slug="Study", by=None)
    clear_abandoned()
    assert list(Study.with_hidden.all()) == [study]


def in_a_thread(action):
    def run():
        try:
            return action()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


@contextmanager
def held_midway(action, unit):
    """Runs the action on a thread, which stops for the block once it has stored some of these."""
    reached, go_on = threading.Event(), threading.Event()

    def hold(job, **details):
        if job.unit == unit and not reached.is_set():
            reached.set()
            go_on.wait(30)

    steps.stepped.connect(hold)
    future = in_a_thread(action)
    try:
        assert reached.wait(30)
        yield future
    finally:
        go_on.set()
        future.exception(30)


@pytest.mark.postgres
def test_a_second_import_waits_for_the_first_and_adds_nothing_twice():
    with held_midway(more_transcripts, "transcripts") as first:
        second = in_a_thread(more_transcripts)
        clear_abandoned()  # which must leave a live job alone
        with pytest.raises(ConflictError, match="An import is making"):
            create_study(slug="study", by=None)
    assert [each.result(30).added.total() for each in (first, second)] == [SIZE, 0]
    assert Study.objects.get().encounters.count() == SIZE


@pytest.mark.postgres
def test_an_import_into_a_study_that_is_being_deleted_is_refused():
    study = make_study(SIZE)
    with held_midway(lambda: delete_study(study=study, by=None), "rows"):
        assert not Study.objects.exists()
        late = in_a_thread(lambda: draw_sample(study=study, per_model=1, reviews=1, seed=1, by=None))
        late_labels = in_a_thread(lambda: add_outcomes(study, "ann", outcomes(2)))
        with pytest.raises(ConflictError, match="still being deleted"):
            create_study(slug="study", by=None)
    assert isinstance(late.exception(30), ConflictError)
    assert isinstance(late_labels.exception(30), InputError)
    assert not Study.with_hidden.exists()


@pytest.mark.postgres
def test_a_physician_who_joins_while_her_labels_are_imported_is_that_rater_and_reads_nothing_twice():
    study = make_study(SIZE + 1, turns=1, reviews=2)
    with held_midway(lambda: add_outcomes(study, "ann", outcomes(SIZE)), "labels") as importing:
        ann = make_rater("ann", study)
        assert not ann.reviews.exists()
        assert claim_next(ann).encounter.source_id == f"t{SIZE}"
        assert claim_next(make_rater("bob", study)).encounter.source_id == "t0"
    assert importing.result().added == {"ann": SIZE}
    assert rater_for(study, ann.user).reviews.count() == SIZE + 1
    assert list(stored_problems()) == []


@pytest.mark.postgres
def test_no_worker_runs_a_half_stored_batch_and_canceling_it_leaves_nothing(tmp_path):
    with held_midway(launch_job(tmp_path, SIZE), "encounters") as starting:
        assert Encounter.with_hidden.count() > SIZE
        assert Dispatcher().look()[0] == []
        cancel_batch(batch=Batch.objects.get(), by=None)
    starting.result()
    assert (Batch.objects.get().state, Encounter.with_hidden.count()) == ("canceled", SIZE)
    assert not Rater.with_hidden.exists()


def test_a_batch_waits_for_an_import_and_its_judges_score_that_too(tmp_path):
    start = launch_job(tmp_path, 1)
    with held_midway(more_transcripts, "transcripts"):
        start()
        assert Batch.objects.get().state == "checking"
    start()
    assert Batch.objects.get().verdicts.count() == SIZE + 2


def test_progress_shows_to_the_studys_admins_and_on_the_terminal(client, capsys, monkeypatch):
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.01)
    study, told = make_study(1), []
    sentence = f"Importing transcripts: {STEP // 2} of {SIZE} transcripts."
    with progress.telling_progress(), held_midway(more_transcripts, "transcripts"):
        wait_until(lambda: told.append(capsys.readouterr().err) or sentence in "".join(told))
        client.force_login(make_user("reviewer", study))
        assert "Importing" not in client.get("/under-way/").text
        client.force_login(make_user("lead", study, "admin"))
        assert sentence in client.get("/").text
        assert sentence in client.get("/under-way/?study=study").text
    assert "Importing" not in client.get("/").text
