import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from encounters.llm.postponing import PostponedError
from encounters.models import ModelSettings, Probe
from encounters.work.leases import Heartbeat, LeaseLostError, claim, free, work_on
from tests.services import wait_until

pytestmark = pytest.mark.postgres


def make_work(count=1):
    settings = ModelSettings.objects.first()
    Probe.objects.bulk_create(Probe(settings=settings) for _ in range(count))
    return Probe.objects.all()


def claim_some(work, count):
    return claim(Probe, list(work.filter(free()).order_by("pk").values_list("pk", flat=True)[:count]))


def expire(work):
    work.update(lease_expires=timezone.now() - timedelta(seconds=1))


def test_many_workers_never_claim_the_same_work(transactional_db):
    work, start = make_work(120), threading.Barrier(8)

    def worker(_):
        start.wait()
        mine = []
        while work.filter(lease_token=None).exists():
            mine += [lease.pk for lease in claim_some(work, 3)]
        connection.close()
        return mine

    with ThreadPoolExecutor(8) as pool:
        claimed = [pk for mine in pool.map(worker, range(8)) for pk in mine]
    assert sorted(claimed) == sorted(work.values_list("pk", flat=True))


def test_expired_work_is_claimed_again_and_its_first_holder_can_no_longer_write(db):
    work = make_work()
    (first,) = claim_some(work, 5)
    assert claim_some(work, 5) == []
    assert work.get().lease_expires <= timezone.now() + timedelta(seconds=30)
    expire(work)
    (second,) = claim_some(work, 5)
    with pytest.raises(LeaseLostError):
        first.finish("complete", result="first")
    second.finish("complete", result="second")
    assert work.get().result == "second"
    assert claim_some(work, 5) == []


def test_a_task_delivered_twice_runs_once(db):
    (lease,) = claim_some(make_work(), 1)
    runs = []

    def work(_):
        runs.append(1)
        work_on(Probe, lease.pk, str(lease.token), work)  # the second delivery arrives while the first is running

    work_on(Probe, lease.pk, str(lease.token), work)
    assert runs == [1]


@pytest.mark.parametrize(
    ("fault", "state", "claims"), [(PostponedError(), "pending", 1), (KeyError("bug"), "failed", 0)]
)
def test_postponed_work_goes_back_but_a_bug_is_not_repeated(db, fault, state, claims):
    work = make_work()
    (lease,) = claim_some(work, 1)

    def fail(_):
        raise fault

    work_on(Probe, lease.pk, str(lease.token), fail)
    assert work.get().state == state
    assert len(claim_some(work, 1)) == claims


def test_a_lease_is_renewed_during_a_long_call(transactional_db, settings):
    settings.LEASE_SECONDS = 0.3
    work = make_work()
    (lease,) = claim_some(work, 1)
    first = work.get().lease_expires
    with Heartbeat().keeping(lease):
        assert wait_until(lambda: work.get().lease_expires > first + timedelta(seconds=0.6))


def test_a_locked_row_does_not_hold_up_the_other_leases(transactional_db):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite locks the whole file")
    work, heartbeat = make_work(2), Heartbeat()
    locked, other = claim_some(work, 2)

    def release():
        heartbeat.release_all()
        connection.close()

    with heartbeat.keeping(locked), heartbeat.keeping(other), ThreadPoolExecutor(1) as pool, transaction.atomic():
        work.select_for_update().get(pk=locked.pk)
        pool.submit(release).result(5)
    assert work.get(free()).pk == other.pk
