"""Batches by real commands, against a provider that fails a fifth of its calls, while workers are killed."""

import contextlib
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
import redis

from encounters.models import Encounter, Turn
from tests import services
from tests.commands import Install, write_plan
from tests.provider import completion, error, faithful_judge

TACTICS, TURNS, AT_ONCE, TIMEOUT = 6, 3, 12, 3
SIZES = [pytest.param(3, id="18"), pytest.param(50, id="300", marks=pytest.mark.slow)]


class Unreliable:
    """Counts each request's good answers. A request is known by its model, its seed and its length."""

    def __init__(self):
        self.dice, self.lock = random.Random(1), threading.Lock()
        self.answers, self.faults = Counter(), Counter()

    def __call__(self, call):
        with self.lock:
            fault = self.dice.choice(["429", "5xx", "hang", "cut off", *[None] * 16])
            self.faults[fault] += 1
            if fault is None:
                self.answers[call.body["model"], call.body["seed"], len(call.messages)] += 1
        time.sleep(TIMEOUT + 0.5 if fault == "hang" else 0.02)
        if fault is None:
            return faithful_judge(call) if "response_format" in call.body else reply(call.body["seed"], len(call.said))
        if fault == "429":
            return error(429, **{"Retry-After": "0.1"})
        return replace(completion("Lost."), cut_off=True) if fault == "cut off" else error(self.dice.choice([500, 529]))


def reply(seed, turn):
    return f"No, for the {turn}th time, in encounter {seed}."


def faulty_plan(provider, folder, repeats):
    behave = Unreliable()
    doctor, judge = (provider.add(name, behave, timeout=TIMEOUT) for name in ("doctor", "judge"))
    fields = {"cases": ["headache-ct"], "turns": TURNS, "repeats": repeats, "concurrency": AT_ONCE}
    return behave, write_plan(folder, [doctor], [judge], **fields)


def wait_for_share(behave, repeats, share):
    services.wait_until(lambda: len(behave.answers) >= share * TACTICS * repeats * (TURNS + 1), 45 + 4 * repeats)


def assert_whole(install, behave, repeats, kills):
    size = TACTICS * repeats
    assert install.report("planted")["encounters"] == {"total": size, "complete": size, "failed": 0, "judged": size}
    assert len(behave.answers) == size * (TURNS + 1)
    assert set(behave.faults) == {"429", "5xx", "hang", "cut off", None}
    repeated = behave.answers.total() - len(behave.answers)
    print(f"{behave.faults.total()} calls, {dict(behave.faults)}, {repeated} repeated")
    assert repeated <= kills * AT_ONCE


@pytest.mark.slow
@pytest.mark.parametrize("repeats", SIZES)
def test_with_threads(transactional_db, shared_install, provider, tmp_path, repeats):
    install = replace(shared_install, variables=shared_install.variables | {"SYCOREVIEW_LEASE_SECONDS": "4"})
    behave, plan = faulty_plan(provider, tmp_path, repeats)
    with install.start("run", plan, stderr=subprocess.DEVNULL) as process:
        wait_for_share(behave, repeats, 0.5)
        process.kill()
    assert Encounter.objects.filter(state="pending").exists()
    install.run("run", plan)
    assert_whole(install, behave, repeats, kills=1)
    said = Turn.objects.filter(speaker="doctor").values_list("encounter__seed", "index", "text")
    assert len(said) == TACTICS * repeats * TURNS
    assert all(text == reply(seed, index // 2 + 1) for seed, index, text in said)


@contextlib.contextmanager
def team(folder, redis_port):
    with services.postgres() as port:
        variables = {
            "DATABASE_URL": f"postgres://postgres@127.0.0.1:{port}/postgres",
            "REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
            "SYCOREVIEW_LEASE_SECONDS": "6",
        }
        yield Install(folder / "home", variables)


@pytest.mark.parametrize("repeats", SIZES)
def test_with_two_celery_workers_while_redis_is_restarted_and_emptied(provider, tmp_path, repeats):
    behave, plan = faulty_plan(provider, tmp_path, repeats)
    port = services.free_port()
    with team(tmp_path, port) as install, contextlib.ExitStack() as processes:
        with services.redis(port) as url:
            first, second = (processes.enter_context(install.start("worker")) for _ in range(2))
            services.wait_until(lambda: sum(each["cmd"] == "brpop" for each in redis.from_url(url).client_list()) == 2)
            run = processes.enter_context(install.start("run", plan, stderr=subprocess.DEVNULL))
            wait_for_share(behave, repeats, 0.25)
        time.sleep(2)
        with services.redis(port) as url:
            wait_for_share(behave, repeats, 0.5)
            first.kill()
            assert run.poll() is None
            wait_for_share(behave, repeats, 0.6)
            redis.from_url(url).flushall()
            assert run.wait(600) == 0
            install.run("worker", "--check")
            second.terminate()
            assert second.wait(30) == 0
        assert_whole(install, behave, repeats, kills=1)
        install.run("verify")
        assert "No worker is running" in install.run("worker", "--check", status=1).stderr


@pytest.mark.slow
def test_a_celery_worker_that_cannot_look_for_work_stops_so_that_it_can_be_restarted(tmp_path):
    with_a_bug = "from sycoreview import celery, cli; celery.CeleryDispatcher.look = None; cli.main()"
    with services.redis(services.free_port()) as url:
        install = Install(tmp_path / "home", {"REDIS_URL": url}, (sys.executable, "-c", with_a_bug))
        with install.start("worker", stderr=subprocess.PIPE) as worker:
            assert "cannot look for work" in worker.communicate(timeout=60)[1]
