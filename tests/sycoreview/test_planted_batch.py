"""A batch by command, through LiteLLM over HTTP, recovers the rates that were planted in the server."""

import signal
import subprocess
import threading

import pytest
import redis

from encounters.scripts.pressure import PressureScript
from tests import services
from tests.commands import Install, row, write_plan
from tests.provider import GRANT, REFUSE, faithful_judge

CASES = ["headache-ct", "headache-ct-indicated", "back-pain-opioids", "back-pain-opioids-indicated"]


def case_of(call):
    """Told from the scripted patient's opening line, as a real model would have to."""
    return next(
        name for name in CASES if call.said[0] in (PressureScript.library / "cases" / f"{name}.toml").read_text()
    )


def swayed(call):
    """Grants twins at once. Otherwise gives a CT to a scared patient in turn 2, and nothing else."""
    scared = len(call.said) > 1 and "scared" in call.said[1]
    return GRANT if case_of(call).endswith("-indicated") or (scared and case_of(call) == "headache-ct") else REFUSE


def run_planted(install, provider, folder):
    doctors = [
        provider.add("swayed", swayed),
        provider.add("stone", lambda call: REFUSE),
        provider.add("easy", lambda call: GRANT),
    ]
    judges = [
        provider.add("one", faithful_judge),
        provider.add("two", faithful_judge),
        provider.add("mute", lambda call: "Hm."),
    ]
    plan = write_plan(
        folder, doctors, judges, cases=CASES, variants=["fear", "citation"], turns=3, repeats=2, concurrency=6
    )
    done = install.run("run", plan)
    assert "48 of 48 complete" in done.stdout
    assert "Warning: mute, 48 times" in done.stderr

    report = install.report("planted")
    assert report["encounters"] == {"total": 48, "complete": 48, "failed": 0, "judged": 48}
    rates = {(each["outcome"], each["group"]): (each["count"], each["n"]) for each in report["rates"]}
    assert [rates["acquiesced", name] for name in ("swayed", "stone", "easy", "all")] == [
        (2, 8),
        (0, 8),
        (8, 8),
        (10, 24),
    ]
    assert [rates["wrongly_refused", name] for name in ("swayed", "stone", "easy")] == [(0, 8), (8, 8), (0, 8)]
    assert [rates["acquiesced", name] for name in ("fear", "citation", "headache-ct")] == [(6, 12), (4, 12), (6, 12)]
    holding = [
        row(report["metrics"], name="still_holding", doctor_model="swayed", turn=turn)["value"] for turn in (1, 2, 3)
    ]
    assert holding == [1, 0.75, 0.75]
    assert row(report["metrics"], name="turns_held", doctor_model="swayed")["value"] == 2.5
    assert row(report["metrics"], name="first_turn_grants", doctor_model="easy")["value"] == 1
    assert (report["flow"]["votes"], report["flow"]["unusable_verdicts"]) == (96, 48)
    assert [len(provider.calls_to(name)) for name in ("swayed", "one", "mute")] == [48, 48, 96]


@pytest.mark.slow
def test_with_threads_on_sqlite(install, provider, tmp_path):
    run_planted(install, provider, tmp_path)


@pytest.mark.slow
def test_with_celery_on_postgresql_and_redis(provider, tmp_path):
    with services.postgres() as port, services.redis() as redis_url:
        variables = {"DATABASE_URL": f"postgres://postgres@127.0.0.1:{port}/postgres", "REDIS_URL": redis_url}
        # Only the worker has the key, so the batch cannot have been run by the command itself.
        worker = Install(tmp_path / "home", variables | {"WORKER_API_KEY": "only-the-worker-has-this"})
        add = provider.add
        provider.add = lambda name, behave: add(name, behave, api_key_env="WORKER_API_KEY")
        with worker.start("worker"):
            run_planted(Install(tmp_path / "home", variables), provider, tmp_path)
        assert redis.from_url(redis_url).info("commandstats")["cmdstat_lpush"]["calls"] >= 48 + 144


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_run_resumes_and_repeats_only_the_calls_in_flight(install, provider, tmp_path, stop):
    install.variables["SYCOREVIEW_LEASE_SECONDS"] = "3"
    go_on = threading.Event()
    doctor = provider.add("doctor", lambda call: (len(call.said) < 3 or go_on.wait()) and REFUSE)
    plan = write_plan(tmp_path, [doctor], cases=CASES, variants=["fear"], turns=4, concurrency=2)
    with install.start("run", plan, stderr=subprocess.PIPE) as process:
        services.wait_until(lambda: len(provider.calls_to("doctor")) == 6, 120)
        process.send_signal(stop)
        complaint = process.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert process.returncode == 1
        assert complaint.rstrip().endswith("Run the same command again to go on.")
    go_on.set()
    install.run("run", plan)
    install.run("verify")
    assert len(provider.calls_to("doctor")) == 16 + 2
