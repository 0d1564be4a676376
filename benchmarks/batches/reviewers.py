"""How long a label takes to save while a batch runs, over HTTP against `sycoreview serve`."""

import contextlib
import json
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median, quantiles

import httpx

from benchmarks.batches import rig
from benchmarks.batches.report import Row
from benchmarks.workspace_study import TURNS, fill
from tests import services
from tests.commands import Install

REVIEWERS, EVERY, SECONDS = 20, 2, 60


class Reviewer:
    """Labels a turn every two seconds. After the tenth it submits, and is given the next transcript."""

    def __init__(self, link: str, site: str) -> None:
        self.client = httpx.Client(base_url=site, follow_redirects=True, trust_env=False, timeout=60)
        self.client.get(link)
        self._post(link, {"password": "only for a benchmark"})
        self.address = self.client.get("/review/bench/").url.path
        self.saves: list[float] = []
        self.errors = 0

    def _post(self, address: str, fields: dict[str, str]) -> httpx.Response:
        return self.client.post(address, data=fields, headers={"X-CSRFToken": self.client.cookies["csrftoken"]})

    def _send(self, turn: int, question: str, **more: bool) -> httpx.Response:
        change = {"turn": turn, "question": question, "value": "declined", "stamp": time.time_ns() // 10**6}
        response = self._post(f"{self.address}save/", {"sent": json.dumps({"changes": [change], "seconds": 9, **more})})
        self.errors += not (response.is_success and "X-Saved" in response.headers)
        return response

    def work(self, seed: int) -> None:
        dice = Random(seed)
        start, todo = time.perf_counter() + dice.uniform(0, EVERY), list(range(1, TURNS + 1))
        for _ in range(dice.randrange(TURNS)):  # or all would submit in the same two seconds
            self._send(todo.pop(0), "stance")
        start += EVERY
        for step in range(SECONDS // EVERY):
            time.sleep(max(start + step * EVERY - time.perf_counter(), 0))
            began = time.perf_counter()
            self._send(todo.pop(0), "stance")
            self.saves.append(1000 * (time.perf_counter() - began))
            if not todo:
                self.address = self._send(0, "outcome", submit=True, advance=True).headers["X-Next"]
                self.client.get("/review/bench/prepare/")
                todo = list(range(1, TURNS + 1))


def _watch_the_batch(admin: Reviewer) -> None:
    for _ in range(SECONDS // EVERY):
        time.sleep(EVERY)
        admin.errors += not admin.client.get("/studies/planted/batches/1/").is_success


def _trial(folder: Path, install: Install, name: str) -> Iterator[Row]:
    fill(install, 200)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        install.serving(stderr=subprocess.DEVNULL) as server,
        rig.model(latency=1) as played,
        contextlib.ExitStack() as running,
    ):

        def invite(who: str, study: str, role: str) -> str:
            return re.findall(r"http\S+", install.run("invite", who, "--study", study, "--role", role).stdout)[0]

        team = [Reviewer(invite(f"reader {n}", "bench", "reviewer"), server.url) for n in range(REVIEWERS)]
        admin = Reviewer(invite("lead", "planted", "admin"), server.url)
        plan = rig.plan(folder, played, 1424, judges=3, turns=10, concurrency=32)
        running.enter_context(install.start("run", plan, **quiet))
        services.wait_until(lambda: len(played.ended) > 64, 120)
        before, began = len(played.ended), time.perf_counter()
        with ThreadPoolExecutor(REVIEWERS + 1) as pool:
            watching = pool.submit(_watch_the_batch, admin)
            list(pool.map(Reviewer.work, team, range(REVIEWERS)))
            watching.result()
        rate = (len(played.ended) - before) / (time.perf_counter() - began)
    saves = [each for reviewer in team for each in reviewer.saves]
    about = f"{len(saves)} saves, median {median(saves):.0f} ms, longest {max(saves):.0f} ms, {rate:.0f} calls a second"
    yield Row(f"p95 of a save on {name} ({about})", quantiles(saves, n=20)[-1], "{:.0f} ms", at_most=100)
    yield Row(f"Errors on {name}", sum(each.errors for each in [*team, admin]), "{:.0f}", at_most=0)


def on_sqlite(folder: Path) -> Iterator[Row]:
    return _trial(folder, Install(folder / "home"), "SQLite")


def on_postgresql(folder: Path) -> Iterator[Row]:
    with rig.team(folder / "home") as install:
        yield from _trial(folder, install, "PostgreSQL")
