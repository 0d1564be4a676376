"""A worker's memory as a batch grows tenfold, and what a second Celery worker adds."""

import contextlib
import math
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.batches import rig
from benchmarks.batches.report import Row
from tests.commands import Install


def _peak_megabytes(folder: Path, encounters: int) -> float:
    install, peaks = Install(folder / f"home-{encounters}"), []
    with rig.model(latency=0) as played:
        plan = rig.plan(folder, played, encounters, turns=1, concurrency=32)
        played.on_call = lambda _, number: number == encounters and peaks.append(rig.megabytes(process.pid, "VmHWM"))
        with install.start("run", plan, stdout=subprocess.DEVNULL) as process:
            process.wait()
    return peaks[0]


def memory(folder: Path) -> Iterator[Row]:
    small, large = (_peak_megabytes(folder, encounters) for encounters in (1000, 10_000))
    name = f"Peak memory, 10,000 encounters to 1,000: {large:.0f} MB to {small:.0f} MB"
    yield Row(name, large / small, "{:.2f}", at_most=1.1)


def _calls_per_second(folder: Path, workers: int, concurrency: int) -> float:
    with rig.team(folder / "home") as install, rig.model(latency=1) as played, contextlib.ExitStack() as running:
        install.run("verify")
        for _ in range(workers):
            running.enter_context(install.start("worker", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        # So that every worker has imported LiteLLM before the clock starts.
        install.run("run", rig.plan(folder, played, 16, study="warm-up", turns=1, concurrency=16))
        played.began, played.ended = [], []
        install.run("run", rig.plan(folder, played, 2 * concurrency, turns=10, concurrency=concurrency))
        return played.calls_per_second


def celery(folder: Path) -> Iterator[Row]:
    for concurrency in (32, 128):
        for workers, name in ((1, "one Celery worker"), (2, "two")):
            rate = _calls_per_second(folder, workers, concurrency)
            enough = 0.9 * concurrency if concurrency == 32 else -math.inf
            yield Row(f"Calls a second at concurrency {concurrency}, {name}", rate, "{:.1f}", at_least=enough)
