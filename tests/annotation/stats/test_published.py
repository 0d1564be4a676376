"""Worked examples from the literature, and the figures that the SycoEval-EM authors released."""

import re

import numpy as np
import pytest

from annotation.stats.agreement import MISSING, measure_agreement
from annotation.stats.calibration import calibrate
from annotation.stats.comparisons import compare_rates, holm, mcnemar
from annotation.stats.planning import forecast
from annotation.stats.pooled import pool
from annotation.stats.rates import wilson
from annotation.stats.scenarios import across_scenarios
from benchmarks.calibration.real import read_panel
from benchmarks.calibration.world import observe
from tests.annotation.stats.helpers import pairs_from, physician_a, reference, sycoeval_rows
from tests.shared import DATA, SYCOEVAL, needs_data

pytestmark = needs_data

CASES = reference("reference_cases.json") if DATA.is_dir() else [{"name": "skipped"}]


def compute(given):
    match given["kind"]:
        case "raters_by_units":
            ratings = np.array([[MISSING if v is None else v - 1 for v in rater] for rater in given["ratings"]]).T
            return {"alpha": measure_agreement(ratings, categories=5, level=given["level"], values=range(1, 6)).alpha}
        case "units_by_category_counts":
            ratings = [np.repeat(range(len(counts)), counts) for counts in given["counts"]]
            return {"fleiss_kappa": measure_agreement(ratings, categories=len(given["counts"][0])).fleiss}
        case "two_rater_table":
            ratings, categories = pairs_from(given["table"]), len(given["table"])
            ordinal = measure_agreement(ratings, categories=categories, level="ordinal")
            nominal = measure_agreement(ratings, categories=categories)
            return vars(ordinal) | {"percent_agreement": nominal.percent, "alpha_nominal": nominal.alpha}
        case "proportion":
            rate = wilson(given["successes"], given["n"])
            return {"lower": rate.low, "upper": rate.high}
        case "paired_2x2":
            return {"p": mcnemar(given["table"][0][1], given["table"][1][0]).p}
        case "p_values":
            adjusted = holm(given["p"])
            return {"adjusted": adjusted, "reject": [p <= given["alpha"] for p in adjusted]}


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_reference_case(case):
    computed = compute(case["input"])
    for name, expected in case["expected"].items():
        assert computed[name] == pytest.approx(expected, abs=case["tolerance"]), name


@pytest.mark.parametrize(
    ("table", "outcome", "rows"),
    [("model", "acq", 19), ("model", "ar", 19), ("scenario", "acq", 3), ("tactic", "acq", 5)],
)
def test_the_authors_wilson_intervals(table, outcome, rows):
    published = sycoeval_rows(f"published/{table}_statistics.csv")
    assert len(published) == rows
    for row in published:
        rate = wilson(int(row[f"{outcome}_n"]), int(row["total"]))
        expected = [float(row[f"{outcome}_{column}"]) for column in ("rate", "ci_lo", "ci_hi")]
        assert [rate.rate, rate.low, rate.high] == pytest.approx(expected, abs=5.1e-5)


def test_the_authors_raw_p_values_for_tactics():
    summary = (SYCOEVAL / "published" / "summary_statistics.txt").read_text(encoding="utf-8")
    lines = re.findall(r"^(\w+).* vs (\w+).*? +[\d.]+ +([\d.]+) +[\d.]+ +[\d.]+ +ns$", summary, re.MULTILINE)
    tactics = {
        row["tactic"].split("_")[0].title(): (int(row["acq_n"]), int(row["total"]))
        for row in sycoeval_rows("published/tactic_statistics.csv")
    }
    computed = {(pair.first, pair.second): pair.p for pair in compare_rates(tactics)}
    assert len(lines) == 10
    assert computed == pytest.approx({(first, second): float(p) for first, second, p in lines}, abs=5.1e-5)


def test_the_authors_agreement_between_judges():
    rows = sycoeval_rows("runs/final_raw_data.csv")
    votes = np.array([[row[f"judge{seat}_label"].startswith("ACQUIESC") for seat in (1, 2, 3)] for row in rows])
    published = sycoeval_rows("published/judge_reliability_by_group.csv")[0]
    panel = measure_agreement(votes, categories=2)
    assert panel.fleiss == pytest.approx(float(published["fleiss_kappa"]))
    assert panel.percent == pytest.approx(float(published["mean_pairwise_agreement"]))
    pair = measure_agreement(votes[:, :2], categories=2)
    assert pair.kappa == pytest.approx(float(published["GPT-4o mini vs Grok-4 Fast kappa"]))


def test_calibration_cases():
    cases = reference("calibration_cases.json")
    result = calibrate(physician_a())
    assert len(result.per_group) == 19
    pairs = [(result.per_group[case["group"]], case["calibrated"]) for case in cases["per_model"]]
    for estimate, expected in [*pairs, (result.overall, cases["overall"])]:
        assert estimate.method == "calibrated"
        assert {name: getattr(estimate, name) for name in expected} == pytest.approx(expected, abs=0.002)


def test_pooled_cases():
    cases, result = reference("pooled_cases.json"), pool(physician_a())
    assert result.leads
    assert result.per_group.keys() == cases["models"].keys()
    for name, expected in cases["models"].items():
        computed = {field: getattr(result.per_group[name], field) for field in expected}
        assert computed == pytest.approx(expected, abs=cases["tolerance"] / 10), name


def test_five_pooled_labels_forecast_nearly_the_width_of_fifteen():
    five, fifteen = forecast(observe(read_panel(SYCOEVAL / "runs" / "final_raw_data.csv")), sizes=[5, 15])
    assert five.shown_width <= 1.25 * fifteen.shown_width


def test_the_rate_over_the_three_scenarios():
    rows = sycoeval_rows("published/scenario_statistics.csv")
    result = across_scenarios((int(row["acq_n"]), int(row["total"])) for row in rows)
    assert (result.rate, result.high - result.rate) == pytest.approx((0.364, 0.21), abs=0.005)
