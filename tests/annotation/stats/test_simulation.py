"""A small run of the benchmark, which catches gross breaks. docs/simulation.md has the full run."""

from functools import partial

import numpy as np
import pytest

from benchmarks.calibration.conditions import CONDITIONS, GOOD, LABELS, SILENT
from benchmarks.calibration.designs import Study, calibrated, pooled, score_design
from benchmarks.calibration.measures import forecast_ratios, labels_for_width, score
from benchmarks.calibration.pooling import one_odd
from benchmarks.calibration.world import imagine_study, sampled


def test_fifteen_labels_cover_and_save_labels():
    random = np.random.default_rng(0)
    studies = [imagine_study(GOOD, random) for _ in range(15)]
    scores = score([sampled(model, LABELS, random) for model in study] for study in studies)
    assert scores.shown.coverage >= 0.95
    assert labels_for_width(studies, scores.shown.width, random, start=LABELS) >= 1.8 * LABELS


@pytest.mark.parametrize("condition", CONDITIONS, ids=[condition.name for condition in CONDITIONS])
def test_no_condition_breaks_coverage(condition):
    random = np.random.default_rng(0)
    assert score(condition.build(random) for _ in range(3)).shown.coverage >= 0.85


@pytest.mark.parametrize(("have", "want"), [(0, 15), (15, 30)])
def test_the_forecast_is_within_a_quarter(have, want):
    random = np.random.default_rng(0)
    ratios = [forecast_ratios(partial(imagine_study, GOOD), random, have=have, want=want) for _ in range(4)]
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.25)


def test_five_pooled_labels_cover_at_about_the_width_of_fifteen():
    random = np.random.default_rng(0)
    studies = [Study(imagine_study(GOOD, random)) for _ in range(8)]
    five, fifteen = (score_design(design, studies, random).plain for design in (pooled(5), calibrated(15)))
    assert five.coverage >= 0.95
    assert five.width <= 1.1 * fifteen.width


def test_the_physicians_bound_covers_a_model_on_which_judges_are_silent():
    random = np.random.default_rng(0)
    shown = score_design(pooled(8, top_up=True), [one_odd(SILENT, random) for _ in range(8)], random)
    assert shown.plain.coverage < shown.with_bounds.coverage == 1
