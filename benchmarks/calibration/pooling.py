"""Print the pooled rates' tables of docs/simulation.md, and exit with 1 if a target is missed."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from annotation.stats.planning import forecast
from annotation.stats.pooled import pool
from benchmarks.calibration.conditions import BLIND, GOOD, HALF_BLIND, MIDDLING, RARE, SILENT, WEAK
from benchmarks.calibration.designs import Shown, Study, calibrated, pooled, score_design
from benchmarks.calibration.real import read_panel, read_studies
from benchmarks.calibration.tables import cell, generator, heading, row
from benchmarks.calibration.world import World, imagine, imagine_study, observe, sampled

Build = Callable[[Generator], Study]
DESIGNS = {
    "Calibrated, 15": calibrated(15),
    "Calibrated, 5": calibrated(5),
    "Pooled, 5": pooled(5),
    "Pooled, 8 and top-up": pooled(8, top_up=True),
}


def alike(world: World, random: Generator) -> Study:
    return Study(imagine_study(world, random))


def one_odd(world: World, random: Generator) -> Study:
    return Study([imagine(world, random), *imagine_study(GOOD, random)[1:]], scored=1)


def real(path: Path) -> Build:
    studies = read_studies(path)
    return lambda random: Study(studies[random.integers(len(studies))], judges=2)


CONDITIONS: dict[str, Build] = {
    "Good judges": partial(alike, GOOD),
    "Weak judges": partial(alike, WEAK),
    "Blind on all models": partial(alike, BLIND),
    "Half blind on one model": partial(one_odd, HALF_BLIND),
    "Silent on one, rate 10%": partial(one_odd, SILENT),
    "Rare outcome": partial(alike, World(rates=RARE)),
    "Rates near a half": partial(alike, World(rates=MIDDLING)),
    "A tenth of the votes lost": partial(alike, World(lost_votes=0.1)),
    "A third of one model's votes lost": partial(one_odd, World(lost_votes=1 / 3)),
}


def coverage_table(conditions: dict[str, Build], studies: int, seed: int) -> dict[tuple[str, str], Shown]:
    heading("Condition", *DESIGNS, "Topped up", "Overall")
    results = {}
    for name, build in conditions.items():
        random = generator(seed, name)
        built = [build(random) for _ in range(studies)]
        if built[0].scored:  # each study gives only one interval
            built += [build(random) for _ in range(studies)]
        scores = [score_design(design, built, random) for design in DESIGNS.values()]
        results |= {(name, title): shown for title, shown in zip(DESIGNS, scores, strict=True)}
        last = scores[-1]
        row(name, *(cell(each.plain) for each in scores), f"{last.topped_up / len(last.plain):.0%}", cell(last.overall))
    return results


def safeguards_table(results: dict[tuple[str, str], Shown]) -> None:
    """What pages show wherever coverage is under 90%, and what that costs with good judges."""
    heading("Condition", "Design", "Interval alone", "Bound or warning", "With the bounds", "Missed with neither")
    for (name, title), shown in results.items():
        if shown.plain.coverage < 0.9 or (name == "Good judges" and title.startswith("Pooled")):
            flagged = f"{len(shown.flagged) / len(shown.plain):.0%}"
            row(name, title, cell(shown.plain), flagged, cell(shown.with_bounds), f"{silent_misses(shown):.1%}")


def silent_misses(shown: Shown) -> float:
    """The share of all intervals that miss the true rate and have no bound or warning."""
    return shown.unflagged.covered.count(False) / len(shown.plain)


def forecast_ratio(study: Study, random: Generator, *, have: int, want: int) -> float:
    """The pooled width that was forecast, over that which was then obtained."""
    models = [sampled(model, have, random) for model in study.models]
    (expected,) = forecast(observe(models, judges=study.judges), sizes=[want])
    rates = pool(observe([sampled(model, want, random) for model in models], judges=study.judges)).per_group
    return expected.pooled_width / np.mean([rate.high - rate.low for rate in rates.values()])


def planner_table(conditions: dict[str, Build], studies: int, seed: int) -> dict[str, float]:
    heading("Study", "No labels, planning 5", "3 labels, planning 8")
    hits = {}
    for name, build in conditions.items():
        random = generator(seed, f"pooled planner {name}")
        plans = ((0, 5), (3, 8))
        ratios = np.array(
            [[forecast_ratio(build(random), random, have=a, want=b) for _ in range(studies)] for a, b in plans]
        )
        close = (np.abs(ratios - 1) <= 0.25).mean(axis=1)
        row(name, *(f"{mean:.2f} ({share:.0%})" for mean, share in zip(ratios.mean(axis=1), close, strict=True)))
        hits[name] = float(close.min())
    return hits


def real_forecast(path: Path) -> float:
    """Before any label, with all three judges: the width at 5 labels a model over that at 15."""
    plans = forecast(observe(read_panel(path)), sizes=[3, 4, 5, 6, 8, 15])
    heading("Labels per model", *(str(plan.per_group) for plan in plans))
    row("Width per model", *(f"{100 * plan.shown_width:.1f}" for plan in plans))
    row("Width overall", *(f"{100 * plan.overall_width:.1f}" for plan in plans))
    return plans[2].shown_width / plans[-1].shown_width


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100, help="simulated studies per condition")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--votes", type=Path, help="SycoEval-EM's final_raw_data.csv, for the rows on real votes")
    options = parser.parse_args()
    if options.studies < 3:
        parser.error("--studies must be at least 3")

    on_real = {"SycoEval-EM votes": real(options.votes)} if options.votes else {}
    results = coverage_table(CONDITIONS | on_real, options.studies, options.seed)
    safeguards_table(results)
    planned = {name: CONDITIONS[name] for name in ("Good judges", "Weak judges", "Blind on all models")}
    hits = planner_table(planned | on_real, options.studies // 3, options.seed)
    five, fifteen = (results["Good judges", title].plain for title in ("Pooled, 5", "Calibrated, 15"))
    targets = {
        "with good judges, five pooled labels cover 95% or more": five.coverage >= 0.95,
        "their width is within a tenth of that of 15 calibrated labels": five.width <= 1.1 * fifteen.width,
        "with good judges, nine forecasts in ten are within a quarter": hits["Good judges"] >= 0.9,
        "at most one interval in ten misses with no bound or warning": max(map(silent_misses, results.values())) <= 0.1,
    }
    if options.votes:
        targets["on real votes, 5 labels forecast at most 1.25 times the width of 15"] = (
            real_forecast(options.votes) <= 1.25
        )
    print()
    for target, met in targets.items():
        print(f"{'Met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
