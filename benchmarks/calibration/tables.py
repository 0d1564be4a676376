"""The rows of the benchmarks' Markdown tables, and a random stream for each."""

import zlib

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.measures import Intervals


def generator(seed: int, name: str) -> Generator:
    """One stream per row, so that adding a row changes no other."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def cell(intervals: Intervals) -> str:
    return f"{intervals.coverage:.1%}, {100 * intervals.width:.1f}"
