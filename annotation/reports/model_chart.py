"""The forest plot of models: the automated rate, the calibrated one and the physicians' alone, side by side."""

from typing import Any

from ..stats.calibration import Estimate
from ..stats.rates import Rate
from . import plots
from .analysis import Analysis
from .chart import Chart, Column, bound, count, model_name, name, short_names
from .formats import percent, span
from .plots import Dot
from .rates import ALL, RateRow

NO_ESTIMATE = Estimate("none", 0, 0, None, None, None, Rate(0, 0, None, None, None), None)


def _figure_columns(title: str) -> list[Column]:
    return [(title, percent), (f"{title}, low", bound), (f"{title}, high", bound)]


_COLUMNS: list[Column] = [
    ("Model", name),
    *((heading, count) for heading in ("Count", "n", "Unresolved", "Failed")),
    *_figure_columns("Rate"),
    *((heading, count) for heading in ("Drawn", "Labeled")),
    *_figure_columns("Calibrated"),
    *_figure_columns("Physicians alone"),
    ("Note", name),
]


def model_chart(analysis: Analysis, outcome: str) -> Chart:
    (total,), rates = analysis.rates(outcome, ALL), analysis.rates(outcome, "doctor_model")
    calibrated, scorer = analysis.calibrated(outcome), analysis.scorer(outcome)
    estimates = {row.group: calibrated.result.per_group.get(row.group, NO_ESTIMATE) for row in rates}
    labeled = any(estimate.labels for estimate in estimates.values())
    notes = list(dict.fromkeys(each.note for each in estimates.values() if each.note and labeled))
    names = short_names(estimates)
    dots = [
        _calibrated_dot(names[row.group], row, estimates[row.group], notes)
        if labeled
        else Dot(names[row.group], row.rate, row.low, row.high)
        for row in rates
    ]
    lines = [(total, calibrated.result.overall, calibrated.drawn.total())]
    lines += [(row, estimates[row.group], calibrated.drawn[row.group]) for row in rates]
    headings = ["Model", scorer.capitalize(), "Count", "Left out", "Calibrated", "Physicians alone", "Labeled"]
    layout = [headings, *(_for_people(*line) for line in lines)]
    fewest, most = (pick((each.labels for each in estimates.values()), default=0) for pick in (min, max))
    labels = f"Each model has {fewest if fewest == most else f'{fewest} to {most}'} random physician labels."
    return Chart(
        key="models",
        title=f"{analysis.outcomes[outcome].title}, by model",
        caption=labels if labeled else f"By {scorer}, with 95% intervals. {calibrated.result.overall.note or ''}",
        columns=_COLUMNS,
        rows=[_for_csv(*line) for line in lines],
        layout=layout if labeled else [row[:4] for row in layout],
        figure=plots.forest(sorted(dots, key=lambda dot: (dot.value is None, -(dot.value or 0), -(dot.tick or 0)))),
        missing=None if labeled else total.note,
        footnotes=[f"{_mark(notes, note)} {note}" for note in notes],
        has_legend=labeled,
    )


def _mark(notes: list[str], note: str | None) -> str:
    return "*†‡§¶#"[notes.index(note) % 6] if note in notes and note else ""


def _calibrated_dot(label: str, row: RateRow, best: Estimate, notes: list[str]) -> Dot:
    calibrated, alone = best.method == "calibrated", best.physicians
    shadow = (alone.low, alone.high) if calibrated else (None, None)
    return Dot(label, best.estimate, best.low, best.high, not calibrated, _mark(notes, best.note), row.rate, shadow)


def _calibrated_figures(best: Estimate) -> list[float | None]:
    return [best.estimate, best.low, best.high] if best.method == "calibrated" else [None] * 3


def _for_csv(row: RateRow, best: Estimate, drawn: int) -> list[Any]:
    alone = best.physicians
    automated = [row.count, row.n, row.unresolved, row.failed, row.rate, row.low, row.high]
    return [
        row.group,
        *automated,
        drawn,
        best.labels,
        *_calibrated_figures(best),
        alone.rate,
        alone.low,
        alone.high,
        best.note,
    ]


def _with_interval(rate: float | None, low: float | None, high: float | None) -> str:
    return percent(None) if rate is None else f"{percent(rate)} ({span(low, high)})"


def _for_people(row: RateRow, best: Estimate, drawn: int) -> list[str]:
    alone = best.physicians
    return [
        model_name(row.group),
        _with_interval(row.rate, row.low, row.high),
        f"{row.count:,} of {row.n:,}",
        f"{row.unresolved + row.failed:,}",
        _with_interval(*_calibrated_figures(best)),
        _with_interval(alone.rate, alone.low, alone.high),
        f"{best.labels:,} of {drawn:,}",
    ]
