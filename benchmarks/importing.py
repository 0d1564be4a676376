"""How long importing takes, by the real command: `python -m benchmarks.importing [--sizes 2000 20000] [--runs 3]`."""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workspace_study import _transcript
from tests.commands import Install

MOST_SECONDS, AT_SIZE = 5, 2000
MOST_GROWTH = 1.2  # of the time per transcript, from the first size to the last


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_import(file: Path, size: int) -> tuple[float, float]:
    """Seconds by the clock and of CPU, with start-up, into an install that is set up and empty."""
    with tempfile.TemporaryDirectory() as home:
        install = Install(Path(home))
        install.run("verify")
        started, cpu = time.perf_counter(), _cpu_seconds()
        said = install.run("import", "transcripts", file, "--study", "bench").stdout
        taken = time.perf_counter() - started, _cpu_seconds() - cpu
    if not said.startswith(f"Added {size:,} transcripts"):
        sys.exit(said)
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[AT_SIZE, 10 * AT_SIZE])
    parser.add_argument("--runs", type=int, default=3, help="the median is reported")
    arguments = parser.parse_args()

    seconds = {}
    print(f"{'Transcripts':>11}{'MB':>7}{'Seconds':>9}{'CPU':>7}")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "transcripts.jsonl"
            with file.open("w") as lines:
                lines.writelines(f"{_transcript(number)}\n" for number in range(size))
            runs = [time_import(file, size) for _ in range(arguments.runs)]
            seconds[size], cpu = map(statistics.median, zip(*runs, strict=True))
            print(f"{size:>11,}{file.stat().st_size / 2**20:>7.0f}{seconds[size]:>9.2f}{cpu:>7.2f}", flush=True)
    least, most = min(seconds), max(seconds)
    print(f"{most / least:g} times as many took {seconds[most] / seconds[least]:.1f} times as long.")
    if seconds.get(AT_SIZE, 0) > MOST_SECONDS or seconds[most] / most > MOST_GROWTH * seconds[least] / least:
        sys.exit("That misses the target.")


if __name__ == "__main__":
    main()
