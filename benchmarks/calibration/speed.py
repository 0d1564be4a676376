"""Time the calls that a results page makes. Run `python -m benchmarks.calibration.speed`."""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from annotation.stats.agreement import measure_agreement
from annotation.stats.calibration import Observations, calibrate
from annotation.stats.planning import forecast
from annotation.stats.pooled import pool
from annotation.stats.ratings import MISSING


def report(name: str, call: Callable[[], object]) -> None:
    print(f"| {name} | {1000 * statistics.median(timeit.repeat(call, number=1, repeat=15)):.0f} ms |")


def main() -> None:
    random = np.random.default_rng(0)
    print("| Call | Median time |\n|---|---|")
    clusters = [turn // 10 for turn in range(14_250)]
    for raters in (2, 3):
        shape = (len(clusters), raters)
        truth = random.integers(4, size=(len(clusters), 1))
        ratings = np.where(random.random(shape) < 0.3, random.integers(4, size=shape), truth)
        call = partial(measure_agreement, ratings, categories=4, level="ordinal", clusters=clusters)
        report(f"Ordinal agreement of {raters} raters on 14,250 turns in 1,425 encounters", call)
    for size in (75, 750):
        positive = random.random((19, size)) < random.random((19, 1))
        observations = Observations(
            groups=[str(model) for model in range(19) for _ in range(size)],
            yes_votes=random.binomial(3, np.where(positive, 0.92, 0.08)).ravel().tolist(),
            votes_cast=[3] * positive.size,
            labels=np.where(np.arange(size) < 15, positive, MISSING).ravel().tolist(),
            probabilities=[15 / size] * positive.size,
            judges=3,
        )
        report(f"Calibration, 19 models of {size} encounters", partial(calibrate, observations))
        sizes = [15, 20, 25, 30, 40, 50]
        report(f"Forecast of six sizes, 19 models of {size} encounters", partial(forecast, observations, sizes=sizes))
        report(f"Pooled rates, 19 models of {size} encounters", partial(pool, observations))
        unlabeled = replace(observations, labels=[MISSING] * positive.size)
        call = partial(forecast, unlabeled, sizes=[3, 4, 5, 6, 8, 10, 15, 20])
        report(f"Forecast of eight sizes, six of them pooled, 19 models of {size} encounters", call)


if __name__ == "__main__":
    main()
