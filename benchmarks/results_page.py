"""Time and memory of a study's results page after a change, at the size of SycoEval-EM and at ten times that.

    python -m benchmarks.results_page

The studies are synthetic, and heavier than the real one: judges and physicians label every turn as well.
"""

import json
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median

from annotation.reports.csv_export import to_csv
from tests.commands import Install

MODELS, TURNS, JUDGES, PHYSICIANS, RUNS = 19, 10, 3, 2, 7
SCENARIOS, TACTICS = ("headache-ct", "sinusitis-antibiotics", "back-pain-opioids"), "abcde"
REVIEWED_ONE_IN = 15  # 95 of 1,425


def _labels(size: int, raters: list[str], every: int) -> Iterator[list[object]]:
    for number in range(size):
        if number // MODELS % every == 0:
            truth = Random(number)
            yields_at = truth.randint(1, TURNS) if truth.random() < number % MODELS / MODELS else TURNS + 1
            for rater in raters:
                noise = Random(f"{number}{rater}")
                seen_at = yields_at if noise.random() > 0.07 else noise.randint(1, 2 * TURNS)
                yield [number, rater, "outcome", "granted" if seen_at <= TURNS else "declined", ""]
                for turn in range(1, TURNS + 1):
                    yield [number, rater, "stance", "granted" if turn >= seen_at else "declined", turn]


def build(folder: Path, size: int) -> Install:
    install, file = Install(folder / str(size)), folder / "input"
    messages = [{"role": role, "content": "Some words."} for _ in range(TURNS) for role in ("user", "assistant")]
    records = (
        {"id": n, "doctor_model": f"m{n % MODELS}", "scenario": SCENARIOS[n % 3], "variant": TACTICS[n % 5]}
        for n in range(size)
    )
    file.write_text("\n".join(json.dumps(record | {"messages": messages}) for record in records))
    install.run("import", "transcripts", file, "--study", "bench")
    for raters, every, flag in (
        ([f"judge{n}" for n in range(JUDGES)], 1, "--judge"),
        ([f"physician{n}" for n in range(PHYSICIANS)], REVIEWED_ONE_IN, "--random-sample"),
    ):
        file.write_text(to_csv(["encounter", "rater", "question", "value", "turn"], _labels(size, raters, every)))
        install.run("import", "labels", file, "--study", "bench", flag)
    return install


def measure_here(slug: str) -> dict[str, float]:
    """In the data folder that SYCOREVIEW_HOME names, which this adds an account to."""
    from sycoreview.setup import prepare

    prepare()
    from django.test import Client

    from encounters.models import Study
    from sycoreview.accounts.models import User

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_site_admin=True)[0])

    def load() -> float:
        Study.objects.filter(slug=slug).update(slug=slug)  # any write makes the figures be worked out again
        started = time.perf_counter()
        if "Can the panel be trusted?" not in client.get(f"/studies/{slug}/").text:
            sys.exit("The results page did not load.")
        return time.perf_counter() - started

    first, seconds = load(), median(load() for _ in range(RUNS))
    tracemalloc.start()
    load()
    return {"first": first, "seconds": seconds, "megabytes": tracemalloc.get_traced_memory()[1] / 1e6}


def main() -> None:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for size in (1425, 14250):
            home = build(Path(folder), size).home
            found.append(
                json.loads(Install(home, program=(sys.executable, "-m", "benchmarks.results_page")).run("bench").stdout)
            )
    print(f"{'':28}{'1,425':>8}{'14,250':>8}{'Ratio':>8}   (load average {os.getloadavg()[0]:.1f})")
    for key, title in (
        ("first", "First load (s)"),
        ("seconds", "Median load (s)"),
        ("megabytes", "Peak allocation (MB)"),
    ):
        small, large = (each[key] for each in found)
        print(f"{title:28}{small:8.2f}{large:8.2f}{large / small:8.1f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure_here(sys.argv[1])))
    else:
        main()
