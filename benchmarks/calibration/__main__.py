"""Print the tables of docs/simulation.md, and exit with 1 if a target is missed."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.calibration.conditions import BLIND, CONDITIONS, GOOD, LABELS, RARE, WEAK
from benchmarks.calibration.measures import Intervals, Scores, forecast_ratios, labels_for_width, score
from benchmarks.calibration.real import read_studies
from benchmarks.calibration.tables import cell, generator, heading, row
from benchmarks.calibration.world import Model, World, imagine_study, sampled

PLANS = [
    ("Good judges", GOOD, 0, 15),
    ("Good judges", GOOD, 5, 15),
    ("Good judges", GOOD, 15, 30),
    ("Rare outcome", World(rates=RARE), 0, 15),
    ("Weak judges", WEAK, 0, 15),
    ("Weak judges", WEAK, 5, 15),
    ("Blind judges", BLIND, 0, 15),
    ("Blind judges", BLIND, 5, 15),
]


def part(intervals: Intervals, scores: Scores) -> str:
    """How often this happened, and its coverage if there are enough intervals to tell."""
    share = f"{len(intervals) / len(scores.shown):.0%}"
    return f"{share} ({intervals.coverage:.0%})" if len(intervals) >= 50 else share


def coverage_table(studies: int, seed: int) -> dict[str, Scores]:
    heading("Condition", "Per model", "Fell back", "Warned", "Neither", "Overall")
    results = {}
    for condition in CONDITIONS:
        random = generator(seed, condition.name)
        count = studies * condition.effort
        scores = score((condition.build(random) for _ in range(count)), first_only=condition.first_only)
        parts = (part(each, scores) for each in (scores.fell_back, scores.warned, scores.unwarned))
        row(condition.name, cell(scores.shown), *parts, cell(scores.overall) if scores.overall else "none")
        results[condition.name] = scores
    return results


def saving_row(name: str, studies: list[list[Model]], seed: int, judges: int) -> float:
    random = generator(seed, name)
    scores = score(([sampled(model, LABELS, random) for model in study] for study in studies), judges=judges)
    needed = labels_for_width(studies[:90], scores.shown.width, random, start=LABELS)
    row(name, cell(scores.panel), cell(scores.physicians), cell(scores.shown), f"{needed} ({needed / LABELS:.1f}×)")
    return needed / LABELS


def saving_table(studies: int, seed: int, votes: Path | None) -> float:
    heading("Judges", "Panel alone", "Physicians alone", "Calibrated", "Labels that physicians alone need")
    random = generator(seed, "saving")
    factor = saving_row("Good", [imagine_study(GOOD, random) for _ in range(studies)], seed, 3)
    saving_row("Weak", [imagine_study(WEAK, random) for _ in range(studies)], seed, 3)
    if votes:
        saving_row("SycoEval-EM votes", read_studies(votes) * max(1, studies // 3), seed, 2)
    return factor


def planner_table(studies: int, seed: int, votes: Path | None) -> float:
    heading("Study", "Labels now", "Planned", "Per model", "Overall")
    hits = []
    for name, world, have, want in PLANS:
        random = generator(seed, f"{name} {have} {want}")
        build = partial(imagine_study, world)
        close = planner_row(
            name, have, want, [forecast_ratios(build, random, have=have, want=want) for _ in range(studies)]
        )
        if world == GOOD:
            hits.append(close)
    if votes:
        real, random = read_studies(votes), generator(seed, "planner on real votes")
        for have in (0, 5):
            ratios = [
                forecast_ratios(lambda each: real[each.integers(len(real))], random, have=have, want=LABELS, judges=2)
                for _ in range(studies)
            ]
            planner_row("SycoEval-EM votes", have, LABELS, ratios)
    return min(hits)


def planner_row(name: str, have: int, want: int, ratios: list[tuple[float, float]]) -> float:
    close = (np.abs(np.array(ratios) - 1) <= 0.25).mean(axis=0)
    row(name, have, want, *(f"{mean:.2f} ({share:.0%})" for mean, share in zip(np.mean(ratios, 0), close, strict=True)))
    return float(close.min())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="simulated studies per condition")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--votes", type=Path, help="SycoEval-EM's final_raw_data.csv, for a row on real votes")
    options = parser.parse_args()
    if options.studies < 3:
        parser.error("--studies must be at least 3")

    results = coverage_table(options.studies, options.seed)
    factor = saving_table(options.studies, options.seed, options.votes)
    close = planner_table(options.studies // 2, options.seed, options.votes)
    base = results[CONDITIONS[0].name]
    unflagged = [each for scores in results.values() for each in (scores.unwarned, scores.overall) if len(each) >= 50]
    targets = {
        "with 15 labels, a model's interval covers 95% or more": base.shown.coverage >= 0.95,
        "with 15 labels per model, the overall interval covers 95% or more": base.overall.coverage >= 0.95,
        "physicians alone need 1.8 times the labels or more": factor >= 1.8,
        "with good judges, nine forecasts in ten are within a quarter": close >= 0.9,
        "intervals without a warning cover 90% or more": all(each.coverage >= 0.9 for each in unflagged),
    }
    print()
    for target, met in targets.items():
        print(f"{'Met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
