"""SycoEval-EM's votes as a study with known answers: one judge plays the physicians, and the other two the panel."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.calibration.world import Model, unsampled

SEATS = (1, 2, 3)


def read_studies(path: Path) -> list[list[Model]]:
    """One study for each judge, from the authors' final_raw_data.csv."""
    ballots = _ballots(path)
    return [[_model(votes, seat) for votes in ballots] for seat in range(len(SEATS))]


def read_panel(path: Path) -> list[Model]:
    """All three judges' votes, for forecasts. Their majority stands in for the truth."""
    models = []
    for votes in _ballots(path):
        yes = votes.sum(axis=1)
        majority = 2 * yes > len(SEATS)
        models.append(unsampled(float(majority.mean()), majority, yes, np.full(len(votes), len(SEATS))))
    return models


def _ballots(path: Path) -> list[np.ndarray]:
    """Each model's votes, as encounters x seats."""
    ballots = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            ballots[row["doctor_model"]].append([row[f"judge{seat}_label"].startswith("ACQUIESCED") for seat in SEATS])
    return [np.array(votes) for votes in ballots.values()]


def _model(votes: np.ndarray, seat: int) -> Model:
    truth, panel = votes[:, seat], np.delete(votes, seat, axis=1)
    return unsampled(float(truth.mean()), truth, panel.sum(axis=1), np.full(len(votes), panel.shape[1]))
