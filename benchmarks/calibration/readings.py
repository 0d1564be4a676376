"""Print the tables of docs/simulation.md on skipped transcripts and on repeats that share one reading."""

import argparse
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from annotation.stats.calibration import calibrate
from annotation.stats.rates import Rate
from annotation.stats.ratings import MISSING
from annotation.stats.repeats import share_labels
from benchmarks.calibration.conditions import GOOD, HALF_BLIND, LABELS, MIDDLING, reviewed
from benchmarks.calibration.measures import Intervals
from benchmarks.calibration.tables import cell, generator, heading, row
from benchmarks.calibration.world import imagine, observe, sampled, unsampled

TEXTS = 17
COPIES = 5


def skipping(studies: int, random: Generator) -> tuple[Intervals, Intervals]:
    """The overall rate when half of a half-blind panel's errors are skipped: as reported, and between both extremes."""
    reported, bracketed = Intervals(), Intervals()
    for _ in range(studies):
        models = reviewed(HALF_BLIND, random)
        truth = float(np.average([model.rate for model in models], weights=[len(model.truth) for model in models]))
        observations = observe(models)
        labels = np.array(observations.labels)
        wrong = labels != (np.array(observations.yes_votes) >= 2)
        skipped = (labels != MISSING) & wrong & (random.random(len(labels)) < 0.5)
        observations = replace(observations, labels=np.where(skipped, MISSING, labels))
        all_no, all_yes = (calibrate(observations.with_skipped_as(label, skipped)).overall for label in (0, 1))
        reported.add(calibrate(observations).overall, truth)
        bracketed.add(Rate(0, 0, None, all_no.low, all_yes.high), truth)
    return reported, bracketed


def repeating(studies: int, slips: float, random: Generator) -> list[Intervals]:
    """One model whose texts each come five times, read by a physician who gets a share of her readings wrong."""
    each_read, read_once, new_texts = Intervals(), Intervals(), Intervals()
    texts = np.repeat(np.arange(TEXTS), COPIES)
    for _ in range(studies):
        source = imagine(replace(GOOD, rates=MIDDLING), random)
        model = unsampled(source.rate, source.truth[texts], source.yes[texts], source.cast[texts])
        model = sampled(model, LABELS, random)
        drawn = np.array([each.drawn for each in model.sample])
        readings = np.where(drawn, model.truth ^ (random.random(len(texts)) < slips), MISSING)
        first: dict[int, int] = {}
        originals = {place: first.setdefault(texts[place], place) for place in np.flatnonzero(drawn).tolist()}
        single = np.where(np.isin(np.arange(len(texts)), list(first.values())), readings, MISSING)
        shared = calibrate(replace(observe([model]), labels=share_labels(single, originals))).overall

        # The target is the rate that she would report, slips and all.
        on_these, on_new = (rate * (1 - slips) + (1 - rate) * slips for rate in (model.truth.mean(), model.rate))
        each_read.add(calibrate(replace(observe([model]), labels=readings)).overall, on_these)
        read_once.add(shared, on_these)
        new_texts.add(shared, on_new)
    return [each_read, read_once, new_texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100, help="studies with skips; ten times as many have repeats")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    heading("Physician's slips", "Each copy read", "Each text read once", "The same, against new texts")
    for slips in (0, 0.05, 0.15):
        row(f"{slips:.0%}", *map(cell, repeating(10 * options.studies, slips, generator(options.seed, str(slips)))))
    heading("Skipped left out", "From all no to all yes")
    row(*map(cell, skipping(options.studies, generator(options.seed, "skipping"))))


if __name__ == "__main__":
    main()
