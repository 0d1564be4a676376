"""Shared by the statistics tests."""

import csv
import dataclasses
import json
import math

import numpy as np
from hypothesis import settings

from annotation.stats.calibration import Observations
from annotation.stats.ratings import MISSING
from tests.shared import DATA, SYCOEVAL

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def reference(name):
    return json.loads((DATA / "statistics" / name).read_text(encoding="utf-8"))


def sycoeval_rows(path):
    with (SYCOEVAL / path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pairs_from(table):
    """Two raters' ratings from their contingency table."""
    return np.array([(row, column) for (row, column), count in np.ndenumerate(table) for _ in range(count)])


def is_plain(value):
    """Whether a result holds only what JSON can carry: no NumPy numbers and no NaN."""
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (int, bool, str) or (type(value) is float and math.isfinite(value))


def physician_a():
    """SycoEval-EM's votes, with physician A's labels as five random ones per model."""
    models = {}
    for case in reference("calibration_cases.json")["per_model"]:
        strata = zip(
            case["totals_by_votes"], case["labeled_negative_by_votes"], case["labeled_positive_by_votes"], strict=True
        )
        models[case["group"]] = [
            (votes, label, count)
            for votes, (total, no, yes) in enumerate(strata)
            for label, count in [(0, no), (1, yes), (MISSING, total - no - yes)]
        ]
    return study(models)


def study(models, *, judges=3):
    """Observations from {model: [(yes votes, label, how many), ...]}, each model drawn with one probability."""
    rows = []
    for name, kinds in models.items():
        encounters = [(yes, label) for yes, label, count in kinds for _ in range(count)]
        probability = sum(label != MISSING for _, label in encounters) / len(encounters)
        rows += [(name, yes, judges, label, probability) for yes, label in encounters]
    return Observations(*(zip(*rows, strict=True) if rows else [()] * 5), judges=judges)
