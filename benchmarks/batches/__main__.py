"""Measure batches, and exit with 1 if a target is missed. Run it as `python -m benchmarks.batches [PART...]`."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.batches import calls, reviewers, workers

PARTS = {
    "calls": calls.measure,
    "memory": workers.memory,
    "celery": workers.celery,
    "saves-sqlite": reviewers.on_sqlite,
    "saves-postgresql": reviewers.on_postgresql,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; the default is all")
parts, missed = parser.parse_args().parts or PARTS, False
if unknown := set(parts) - set(PARTS):
    parser.error(f"there is no part named {min(unknown)}")
print("| Measure | Result | Target |\n|---|---|---|")
for part in parts:
    with tempfile.TemporaryDirectory(prefix="sycoreview-benchmark-") as folder:
        for row in PARTS[part](Path(folder)):
            print(row, flush=True)
            missed |= row.missed
sys.exit(missed)
