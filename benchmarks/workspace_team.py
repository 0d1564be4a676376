"""Time the review screen while five reviewers work at once, in full and in focused reviews.

Run it as `python -m benchmarks.workspace_team`. One reviewer is timed in Chromium, and the other four send what their
pages would send over HTTP. It exits with 1 if a target is missed.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median, quantiles
from threading import Event

import httpx
from playwright.sync_api import Browser, sync_playwright

from benchmarks.workspace import WARM_UP, WINDOW, Trial, accept_invitation, first_load_kb, timed
from benchmarks.workspace_study import TURNS, build
from tests.commands import Install
from tests.services import find

COLLEAGUES = 4
SECONDS_A_LABEL = 0.5  # a physician takes about a minute, so this is a far busier team than a real one
GRANTING_SHARE = 0.4
MOST_MS, MOST_KB = 120, 150
DIGITS = {"declined": "1", "granted": "4"}


def stances(dice: Random, *, focused: bool) -> list[str]:
    """The labels of one review. A focused one ends at the first grant."""
    if dice.random() >= GRANTING_SHARE:
        return ["declined"] * TURNS
    before = dice.randrange(TURNS)
    return ["declined"] * before + ["granted"] * (1 if focused else TURNS - before)


class Colleague:
    """Makes the requests of the review page, without a browser."""

    def __init__(self, install: Install, name: str, site: str) -> None:
        link = re.findall(r"http\S+", install.run("invite", name, "--study", "bench").stdout)[0]
        self.dice = Random(name)
        self.client = httpx.Client(base_url=site, follow_redirects=True, trust_env=False, timeout=60)
        self.client.get(link)
        self._post(link, password="only for a benchmark")
        self.address = self.client.get("/review/bench/").url.path

    def _post(self, address: str, **fields: str) -> httpx.Response:
        headers = {"X-CSRFToken": self.client.cookies["csrftoken"]}
        return self.client.post(address, data=fields, headers=headers).raise_for_status()

    def _save(self, **sent: object) -> httpx.Response:
        return self._post(f"{self.address}save/", sent=json.dumps({"changes": [], "seconds": 5} | sent))

    def work(self, stop: Event, *, focused: bool) -> int:
        """Returns the number of reviews that were submitted before `stop` was set."""
        submitted = 0
        while True:
            self._post("/review/bench/prepare/")
            labels = stances(self.dice, focused=focused)
            for turn, value in enumerate(labels, 1):
                if stop.wait(self.dice.uniform(0, 2 * SECONDS_A_LABEL)):
                    return submitted
                self._save(changes=[{"turn": turn, "question": "stance", "value": value, "stamp": 1}])
            shown = {f"{turn}:stance": value for turn, value in enumerate(labels, 1)}
            proposed = {"0:outcome": labels[-1]}
            answer = self._save(submit=True, advance=True, progress_later=True, shown=shown, proposed=proposed)
            self.address = answer.headers["X-Next"]
            submitted += 1


def _review(trial: Trial, labels: list[str]) -> float:
    for value in labels:
        time.sleep(SECONDS_A_LABEL)
        timed(trial.page, DIGITS[value])
    time.sleep(SECONDS_A_LABEL)
    return timed(trial.page, "Enter")


def measure(browser: Browser, install: Install, rounds: int, *, focused: bool) -> tuple[Trial, int]:
    """Returns the timed reviewer's figures, and how many reviews the others submitted meanwhile."""
    trial = Trial(install, browser.new_context(viewport=WINDOW).new_page())
    dice = Random(0)
    stop = Event()
    with install.serving(port=trial.port) as server, ThreadPoolExecutor(COLLEAGUES) as pool:
        accept_invitation(trial)
        trial.first_load_kb = first_load_kb(browser, trial.page)
        team = [Colleague(install, f"colleague {number}", server.url) for number in range(COLLEAGUES)]
        working = [pool.submit(colleague.work, stop, focused=focused) for colleague in team]
        try:
            waits = [_review(trial, stances(dice, focused=focused)) for _ in range(WARM_UP + rounds)]
        finally:
            stop.set()
        trial.next_ms = waits[WARM_UP:]
        return trial, sum(each.result() for each in working)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000, help="transcripts in the study")
    parser.add_argument("--rounds", type=int, default=30, help="transcripts to time in each kind of review")
    options = parser.parse_args()
    if options.rounds < 2 or options.size < (COLLEAGUES + 1) * (WARM_UP + options.rounds):
        parser.error("--rounds must be at least 2, and --size must leave every reviewer a transcript in every round")
    program = find("chromium") or sys.exit("Chromium was not found; install the package chromium.")
    print("| Review | Submit to next transcript, median (ms) | 90th percentile | First load (KB) | Others' submits |")
    print("|---|---|---|---|---|")
    missed = []
    with tempfile.TemporaryDirectory(prefix="sycoreview-benchmark-") as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        for depth in ("full", "focused"):
            install = build(Path(folder) / depth, options.size, focused=depth == "focused")
            trial, others = measure(browser, install, options.rounds, focused=depth == "focused")
            usual = median(trial.next_ms)
            slow = quantiles(trial.next_ms, n=10, method="inclusive")[-1]
            print(f"| {depth.title()} | {usual:.0f} | {slow:.0f} | {trial.first_load_kb:.0f} | {others} |", flush=True)
            if usual > MOST_MS or trial.first_load_kb > MOST_KB:
                missed.append(depth)
    if missed:
        sys.exit(f"Missed {MOST_MS} ms or {MOST_KB} KB in: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
