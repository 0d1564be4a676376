"""How long the `release` command takes on 2,000 ten-turn transcripts, and on ten times as many.

    python -m benchmarks.releasing [SIZE ...]

The transcripts are synthetic, with 3,900 words each. Three judges label every turn of all of them, and two physicians
every turn of one in 15. Each run freezes a new release and writes its copy. It exits 1 if a target is missed.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from annotation.reports.csv_export import to_csv
from benchmarks import results_page, workspace_study
from tests.commands import Install

SIZES, RUNS = (2000, 20000), 5
MOST_SECONDS, MOST_RATIO = 3, 12


def build(folder: Path, size: int) -> Install:
    install, file = workspace_study.build(folder / f"home-{size}", size), folder / "labels.csv"
    judges = [(f"judge-{letter}", 1, ["--judge"]) for letter in "abc"]
    physicians = [(f"physician-{letter}", results_page.REVIEWED_ONE_IN, []) for letter in "ab"]
    for rater, every, flags in (*judges, *physicians):
        rows = results_page._labels(size, [rater], every)
        file.write_text(to_csv(["encounter", "rater", "question", "value", "turn"], rows))
        install.run("import", "labels", file, "--study", "bench", *flags)
    return install


def timed(install: Install, *arguments: object) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    install.run(*arguments)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(install: Install, out: Path) -> dict[str, float]:
    runs = []
    for run in range(RUNS):
        # Another title each time, or all but the first would find that nothing has changed.
        runs.append(timed(install, "release", "bench", "--out", out, "--title", f"Run {run}"))
        install.run("verify", out)
        megabytes = sum(path.stat().st_size for path in out.iterdir()) / 1e6
        gold = len((out / "gold.jsonl").read_bytes().splitlines())
        shutil.rmtree(out)
        shutil.rmtree(install.home / "releases")
    seconds, cpu = map(median, zip(*runs, strict=True))
    return {"Gold encounters": gold, "Size (MB)": megabytes, "CPU (s)": cpu, "Release (s)": seconds}


def start_up(folder: Path) -> tuple[float, float]:
    """The same command on a study of one transcript: all that does not grow with the study."""
    install = workspace_study.build(folder / "home-1", 1)
    runs = [timed(install, "release", "bench", "--out", folder / f"one-{run}") for run in range(RUNS)]
    return tuple(map(median, zip(*runs, strict=True)))


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or SIZES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        found = [measure(build(folder, size), folder / "out") for size in sizes]
        seconds, cpu = start_up(folder)
    print(
        f"{'Transcripts':18}" + "".join(f"{size:10,}" for size in sizes) + f"   (load average {os.getloadavg()[0]:.1f})"
    )
    for title in found[0]:
        print(f"{title:18}" + "".join(f"{each[title]:10,.{2 if '(s)' in title else 0}f}" for each in found))
    print(f"Start-up, as the release of one transcript: {seconds:.2f} s ({cpu:.2f} s of CPU)")
    if tuple(sizes) == SIZES:
        small, large = (each["Release (s)"] for each in found)
        print(f"Targets: {small:.2f} s of at most {MOST_SECONDS}; ratio {large / small:.1f} of at most {MOST_RATIO}")
        sys.exit(small > MOST_SECONDS or large / small > MOST_RATIO)


if __name__ == "__main__":
    main()
