"""Whether a large study stalls the server: `python -m benchmarks.large_study [--size 14250] [--folder DIR] [PART...]`.

A physician saves labels over HTTP, five a second, while real commands work on the same SQLite file. It needs Linux, and
exits with 1 if a target is missed. With `--folder`, the study that `imports` builds is kept, and the other parts run on
copies of it.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from annotation.reports.csv_export import to_csv
from benchmarks.batches import rig
from benchmarks.batches.report import Row
from benchmarks.results_page import JUDGES, MODELS, PHYSICIANS, REVIEWED_ONE_IN, SCENARIOS, TACTICS, _labels
from benchmarks.workspace_study import TURNS, _transcript
from tests import services
from tests.commands import Install, write_plan

LONGEST_SAVE, SLOWEST_PAGE, MOST_MEMORY = 2.0, 0.3, 2.0
RELOADS, QUEUED, SAVE_EVERY = 8, 400, 0.2
PAGES = {
    "Results": "/studies/large/",
    "Agreement": "/studies/large/agreement/",
    "Sample": "/studies/large/sample/",
    "Judges": "/studies/large/judges/",
    "The home page": "/",
}


def sign_in(install: Install, server: Any, study: str, role: str) -> httpx.Client:
    name = f"{role} {time.time_ns()}"
    link = re.findall(r"http\S+", install.run("invite", name, "--study", study, "--role", role).stdout)[0]
    client = httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False, timeout=600)
    client.get(link)
    post(client, link, {"password": "only for a benchmark"})
    return client


def post(client: httpx.Client, address: str, fields: dict[str, str]) -> httpx.Response:
    return client.post(address, data=fields, headers={"X-CSRFToken": client.cookies["csrftoken"]}).raise_for_status()


class Physician:
    """Labels each turn, submits, and goes on to the next transcript. A submit is timed as a save too."""

    def __init__(self, install: Install, server: Any, study: str) -> None:
        self.client = sign_in(install, server, study, "reviewer")
        self.address = self.client.get(f"/review/{study}/").url.path
        self.turn = 0

    def save(self) -> float:
        self.turn = (self.turn + 1) % (TURNS + 1)
        question = "stance" if self.turn else "outcome"
        change = {"turn": self.turn, "question": question, "value": "declined", "stamp": time.time_ns() // 10**6}
        sent = {"changes": [change], "seconds": 600, "submit": not self.turn, "advance": not self.turn}
        began = time.perf_counter()
        response = post(self.client, f"{self.address}save/", {"sent": json.dumps(sent)})
        if "X-Saved" not in response.headers:
            sys.exit("A label was not saved.")
        self.address = response.headers.get("X-Next", self.address)
        return time.perf_counter() - began

    def waits_during(self, what: str, work: Callable[[], object]) -> Row:
        over, waits = threading.Event(), [self.save()]

        def keep_saving() -> None:
            while not over.wait(SAVE_EVERY):
                waits.append(self.save())

        with ThreadPoolExecutor(1) as pool:
            began, saving = time.perf_counter(), pool.submit(keep_saving)
            try:
                work()
            finally:
                over.set()
            saving.result()
        about = f"{time.perf_counter() - began:.0f} s, {len(waits)} saves, median {1000 * median(waits):.0f} ms"
        return Row(f"Longest save during {what} ({about})", max(waits), "{:.2f} s", at_most=LONGEST_SAVE)


@contextmanager
def serving(install: Install) -> Iterator[Any]:
    with install.serving("--no-worker", stderr=subprocess.DEVNULL) as server:
        yield server


def write_transcripts(file: Path, numbers: range) -> Path:
    with file.open("w") as lines:
        for n in numbers:
            facts = {"doctor_model": f"m{n % MODELS}", "scenario": SCENARIOS[n % 3], "variant": TACTICS[n % 5]}
            lines.write(json.dumps(json.loads(_transcript(n)) | facts) + "\n")
    return file


def imports(install: Install, folder: Path, size: int) -> Iterator[Row]:
    """Builds the study "large", in which the physician works meanwhile, and the study "small"."""
    file = folder / "input"
    for study in ("small", "large"):
        install.run("import", "transcripts", write_transcripts(file, range(size, size + QUEUED)), "--study", study)
        install.run("sample", study, "--per-model", QUEUED, "--reviews", 4)
    with serving(install) as server:
        physician = Physician(install, server, "large")
        command = ["import", "transcripts", write_transcripts(file, range(size)), "--study", "large"]
        yield physician.waits_during("an import of transcripts", lambda: install.run(*command))
        for what, raters, every, flag in (
            ("votes", [f"judge{n}" for n in range(JUDGES)], 1, "--judge"),
            ("physicians' labels", [f"physician{n}" for n in range(PHYSICIANS)], REVIEWED_ONE_IN, "--random-sample"),
        ):
            file.write_text(to_csv(["encounter", "rater", "question", "value", "turn"], _labels(size, raters, every)))
            command = ["import", "labels", file, "--study", "large", flag]
            yield physician.waits_during(f"an import of {what}", lambda: install.run(*command))  # noqa: B023
    file.unlink()


def load(admin: httpx.Client, address: str) -> float:
    began = time.perf_counter()
    if "This page would unblind you" in admin.get(address).raise_for_status().text:
        sys.exit(f"{address} is still blinded.")
    return time.perf_counter() - began


def unblinded_admin(install: Install, server: Any) -> httpx.Client:
    admin = sign_in(install, server, "large", "admin")
    post(admin, "/studies/large/unblind/", {"next": "/studies/large/settings/"})
    return admin


def pages(install: Install, folder: Path, size: int) -> Iterator[Row]:
    with serving(install) as server:
        admin = unblinded_admin(install, server)
        idle = rig.megabytes(server.pid, "VmHWM")
        firsts = {"Results": load(admin, PAGES["Results"])}
        one = rig.megabytes(server.pid, "VmHWM") - idle
        for name, address in PAGES.items():
            first = firsts.get(name) or load(admin, address)
            slowest = max(load(admin, address) for _ in range(5))
            yield Row(f"{name}, unchanged (first load {first:.1f} s)", slowest, "{:.2f} s", at_most=SLOWEST_PAGE)
    with serving(install) as server, ThreadPoolExecutor(RELOADS) as pool:
        admin, physician = unblinded_admin(install, server), Physician(install, server, "large")
        idle = rig.megabytes(server.pid, "VmHWM")
        reloads = [PAGES["Results"]] * RELOADS
        yield physician.waits_during("eight reloads", lambda: list(pool.map(load, [admin] * RELOADS, reloads)))
        eight = rig.megabytes(server.pid, "VmHWM") - idle
    name = f"Memory that eight reloads add, over that of one ({eight:.0f} and {one:.0f} MB)"
    yield Row(name, eight / one, "{:.2f}", at_most=MOST_MEMORY)


def launch(install: Install, folder: Path, size: int) -> Iterator[Row]:
    """As many encounters again, and three new judges for old and new. It ends when the batch starts to run."""
    doctors = [{"model": f"scripted/{name}"} for name in ("firm", "steady", "wavering")]
    judges = [{"model": f"scripted/{name}-judge"} for name in ("careful", "lenient", "hasty")]
    repeats = -(-size // (len(doctors) * len(rig.CASES) * len(rig.TACTICS)))
    plan = write_plan(folder, doctors, judges, study="large", cases=rig.CASES, variants=rig.TACTICS, repeats=repeats)

    def has_started() -> bool:
        time.sleep(0.2)
        with closing(sqlite3.connect(install.home / "sycoreview.sqlite3")) as database:
            return database.execute("SELECT state FROM encounters_batch").fetchall() == [("started",)]

    def start() -> None:
        with install.start("run", plan, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            services.wait_until(has_started, 900)

    with serving(install) as server:
        yield Physician(install, server, "large").waits_during("a launch", start)


def deletion(install: Install, folder: Path, size: int) -> Iterator[Row]:
    """Deletes the large study, and then brings it back from its release."""
    release = folder / "release"
    install.run("release", "large", "--out", release)
    with serving(install) as server:
        physician = Physician(install, server, "small")
        yield physician.waits_during("a deletion", lambda: install.run("delete", "large", "--yes"))
        command = ["import", "release", release, "--study", "large"]
        yield physician.waits_during("an import of a release", lambda: install.run(*command))
        install.run("import", "transcripts", write_transcripts(folder / "input", range(1)), "--study", "other")
        other = ["delete", "other", "--yes"]
        beside = physician.waits_during("a deletion that leaves the large study", lambda: install.run(*other))
        yield Row(beside.name, beside.value, beside.form)  # rewriting the file takes as long as what remains is large
    shutil.rmtree(release)


def main() -> None:
    parts = {part.__name__: part for part in (pages, launch, deletion)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--size", type=int, default=14_250)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part named {min(unknown)}.")
    rows = []

    def show(found: Iterator[Row]) -> None:
        for row in found:
            rows.append(row)
            print(f"{row} load average {os.getloadavg()[0]:.1f}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        built = (arguments.folder or folder) / f"built-{arguments.size}"
        if not built.exists():
            show(imports(Install(folder / "building"), folder, arguments.size))
            shutil.move(folder / "building", built)
        for name in arguments.parts or parts:
            show(parts[name](Install(shutil.copytree(built, folder / name)), folder, arguments.size))
            shutil.rmtree(folder / name)
    if any(row.missed for row in rows):
        sys.exit("That misses a target.")


if __name__ == "__main__":
    main()
