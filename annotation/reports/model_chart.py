"""The forest plot of models: the automated rate, the pooled or calibrated one, and the physicians' alone."""

from dataclasses import replace
from typing import Any

from ..stats.calibration import Estimate
from ..stats.pooled import PooledRate, Pooling
from ..stats.rates import Rate
from . import plots
from .analysis import Analysis
from .chart import Cell, Chart, Column, bound, count, model_titles, name, short_names
from .formats import percent, with_interval
from .lists import Lists, in_group
from .plots import Dot
from .pooled import own_bounds_in_words, pooled_figures, warning_of, wider_bounds
from .rates import ALL, RateRow
from .scenarios import ScenariosRow
from .selections import Basis, Link, Selection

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
_POOLED_COLUMNS: list[Column] = [
    *_figure_columns("Pooled"),
    ("Physicians' own bound, low", bound),
    ("Physicians' own bound, high", bound),
    ("Pooled note", name),
    ("Leading estimate", name),
]
_TICK = ("tick", "automated score alone")
_CALIBRATED_LEGEND = [
    ("solid", "calibrated, with 95% interval"),
    ("hollow", "not calibrated"),
    ("hairline", "physicians' interval alone"),
    _TICK,
]


class _Rows:
    """Makes each model's dot, with its name and the count that it opens."""

    def __init__(self, lists: Lists, outcome: str) -> None:
        self.lists, self.outcome = lists, outcome
        models = (row.group for row in lists.analysis.rates(outcome, "doctor_model"))
        self.names = short_names(models, lists.analysis.titles.doctors)

    def dot(self, model: str, *figures: float | None, method: str = "") -> Dot:
        """A calibrated or pooled rate is no count, so it opens the automated one that it corrects."""
        basis, who = Basis.PANEL, self.lists.analysis.scorer(self.outcome)
        if method == "physicians":
            basis, who = Basis.SAMPLE, "physicians"
        link = self.lists.tally(Selection(basis, self.outcome, of_model=model))
        value, low, high = figures
        return Dot(self.names[model], value, low, high, link=link, counted_by=f"by {who}")


def model_chart(analysis: Analysis, outcome: str) -> Chart:
    (total,), rates = analysis.rates(outcome, ALL), analysis.rates(outcome, "doctor_model")
    calibrated, pooling = analysis.calibrated(outcome), analysis.pooled(outcome).result
    estimates = {row.group: calibrated.result.per_group.get(row.group, NO_ESTIMATE) for row in rates}
    lines = [(total, calibrated.result.overall, calibrated.drawn_overall)]
    lines += [(row, estimates[row.group], calibrated.drawn[row.group]) for row in rates]
    scorer = analysis.scorer(outcome).capitalize()
    headings: list[Cell] = ["Model", scorer, "Count", "Left out", "Calibrated", "Physicians alone", "Labeled"]
    lists = Lists(analysis)
    chart = Chart(
        key="models",
        title=f"{analysis.outcomes[outcome].title}, by model",
        caption=_labels_caption(analysis, [each.labels for each in estimates.values()]),
        columns=_COLUMNS,
        rows=[_for_csv(*line) for line in lines],
        layout=[headings, *(_for_people(lists, *line) for line in lines)],
        opens=_all_counted(lists, total, calibrated.result.overall),
    )
    rows = _Rows(lists, outcome)
    if not any(estimate.labels for estimate in estimates.values()):
        return _drawn_unlabeled(chart, analysis, outcome, rows)
    if pooling.usable:
        chart = _with_pooled_columns(chart, pooling)
    if pooling.leads:
        return _drawn_pooled(chart, rates, pooling, rows)
    return _drawn_calibrated(chart, rates, estimates, rows)


def _all_counted(lists: Lists, total: RateRow, best: Estimate) -> Link:
    """The encounters in which the outcome occurred, by whoever the overall rate rests on."""
    if best.method == "physicians" or not total.n:
        selection, who = Selection(Basis.OVERALL, total.outcome, a=1), "physicians"
    else:
        selection, who = Selection(Basis.PANEL, total.outcome, a=1), lists.analysis.scorer(total.outcome)
    return lists.link(selection, f"Read the {{count}} that {who} counted")


def _labels_caption(analysis: Analysis, labels: list[int]) -> str:
    fewest, most = min(labels, default=0), max(labels, default=0)
    caption = f"Each model has {fewest if fewest == most else f'{fewest} to {most}'} random physician labels"
    if analysis.design.only_first_readings:
        caption += ", each one physician's reading"
    elif analysis.design.by_first_reading:
        caption += ", some of them one physician's reading"
    if analysis.scope.has_many_copies:
        caption += ". Many encounters are copies, so the intervals hold for these conversations only"
    return f"{caption}."


def _forest(dots: list[Dot]) -> plots.Figure:
    return plots.forest(sorted(dots, key=lambda dot: (dot.value is None, -(dot.value or 0), -(dot.tick or 0))))


def _drawn_unlabeled(chart: Chart, analysis: Analysis, outcome: str, rows: _Rows) -> Chart:
    rates = analysis.rates(outcome, "doctor_model")
    why_not_calibrated = analysis.calibrated(outcome).result.overall.note or ""
    chart = replace(
        chart,
        caption=f"By {analysis.scorer(outcome)}, with 95% intervals. {why_not_calibrated}",
        layout=[row[:4] for row in chart.layout or []],
        figure=_forest([rows.dot(row.group, row.rate, row.low, row.high) for row in rates]),
        missing=analysis.rates(outcome, ALL)[0].note,
    )
    if not analysis.scope.has_many_copies:
        return chart
    over = analysis.across_scenarios(outcome)
    if any(row.n and over[row.group].low is None for row in rates):
        return chart
    return _drawn_over_scenarios(chart, analysis.scorer(outcome), over, rows)


def _drawn_over_scenarios(chart: Chart, scorer: str, over: dict[str, ScenariosRow], rows: _Rows) -> Chart:
    """Where many encounters are copies, an interval that counts them all is too narrow to lead with."""
    groups = [row[0] for row in chart.rows]
    figures = dict.fromkeys(groups, (None, None, None)) | {
        group: (row.rate, row.low, row.high) for group, row in over.items()
    }
    cells = ["Over scenarios", *(with_interval(*figures[group]) for group in groups)]
    return replace(
        chart,
        caption=f"By {scorer}, with 95% intervals over scenarios, since many encounters are copies.",
        columns=[*chart.columns, *_figure_columns("Over scenarios")],
        rows=[[*row, *figures[row[0]]] for row in chart.rows],
        layout=[[row[0], cell, *row[1:]] for row, cell in zip(chart.layout or [], cells, strict=True)],
        figure=_forest([rows.dot(model, *figures[model]) for model in groups[1:]]),
    )


def _drawn_calibrated(chart: Chart, rates: list[RateRow], estimates: dict[str, Estimate], rows: _Rows) -> Chart:
    notes = list(dict.fromkeys(each.note for each in estimates.values() if each.note))
    return replace(
        chart,
        figure=_forest([_calibrated_dot(rows, row, estimates[row.group], notes) for row in rates]),
        footnotes=[f"{_mark(notes, note)} {note}" for note in notes],
        has_legend=True,
        legend=_CALIBRATED_LEGEND,
    )


def _drawn_pooled(chart: Chart, rates: list[RateRow], pooling: Pooling, rows: _Rows) -> Chart:
    notes = list(dict.fromkeys(filter(None, map(warning_of, pooling.per_group.values()))))
    dots = [_pooled_dot(rows, row, pooling.per_group.get(row.group), notes) for row in rates]
    footnotes = [f"{_mark(notes, note)} {note}" for note in notes]
    legend = [("solid", "pooled, with 95% interval"), _TICK]
    if any(dot.hollow and dot.value is not None for dot in dots):
        legend.append(("hollow", "not pooled"))
    bounded = {model: words for model, rate in pooling.per_group.items() if (words := own_bounds_in_words(rate))}
    if bounded:
        example = min(bounded, key=lambda model: pooling.per_group[model].estimate or 0)
        legend.insert(1, ("dotted", "physicians alone cannot rule out"))
        footnotes.append(
            "A dotted line is usual for a model that nearly always or never does this, since its few labels cannot "
            f"test the judges both ways. For example, {rows.names[example]}: “{bounded[example]}”"
        )
    return replace(chart, figure=_forest(dots), footnotes=footnotes, has_legend=True, legend=legend)


def _pooled_dot(rows: _Rows, row: RateRow, rate: PooledRate | None, notes: list[str]) -> Dot:
    if rate is None:  # every encounter of the model failed
        return rows.dot(row.group, None, None, None)
    mark, is_hollow = _mark(notes, warning_of(rate)), rate.method != "pooled"
    dot = rows.dot(row.group, rate.estimate, rate.low, rate.high, method=rate.method)
    return replace(dot, hollow=is_hollow, mark=mark, tick=row.rate, reach=wider_bounds(rate))


def _with_pooled_columns(chart: Chart, pooling: Pooling) -> Chart:
    """The CSV gets them last, so that its other columns stay where programs expect them."""
    rates = [pooling.per_group.get(row[0]) for row in chart.rows]
    cells = [["Pooled", "Physicians cannot rule out"], *map(_pooled_for_people, rates)]
    place = 1 if pooling.leads else 5
    return replace(
        chart,
        columns=[*chart.columns, *_POOLED_COLUMNS],
        rows=[[*row, *_pooled_for_csv(rate, pooling.leads)] for row, rate in zip(chart.rows, rates, strict=True)],
        layout=[[*row[:place], *own, *row[place:]] for row, own in zip(chart.layout or [], cells, strict=True)],
    )


def _pooled_for_csv(rate: PooledRate | None, leads: bool) -> list[Any]:
    if rate is None:
        return [*[None] * (len(_POOLED_COLUMNS) - 1), "calibrated"]
    return [*pooled_figures(rate), rate.own_low, rate.own_high, warning_of(rate), "pooled" if leads else "calibrated"]


def _pooled_for_people(rate: PooledRate | None) -> list[str]:
    if rate is None:
        return ["", ""]
    bounds = " or ".join(percent(each) for each in wider_bounds(rate) if each is not None)
    return [with_interval(*pooled_figures(rate)), bounds]


def _mark(notes: list[str], note: str | None) -> str:
    return "*†‡§¶#"[notes.index(note) % 6] if note in notes and note else ""


def _calibrated_dot(rows: _Rows, row: RateRow, best: Estimate, notes: list[str]) -> Dot:
    calibrated, alone = best.method == "calibrated", best.physicians
    shadow = (alone.low, alone.high) if calibrated else (None, None)
    dot = rows.dot(row.group, best.estimate, best.low, best.high, method=best.method)
    return replace(dot, hollow=not calibrated, mark=_mark(notes, best.note), tick=row.rate, shadow=shadow)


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


def _for_people(lists: Lists, row: RateRow, best: Estimate, drawn: int) -> list[Cell]:
    alone = best.physicians
    answered = in_group(Basis.PANEL, row.outcome, row.by, row.group)
    labeled = replace(answered, basis=Basis.OVERALL if row.by == ALL else Basis.SAMPLE)
    by_physicians = with_interval(alone.rate, alone.low, alone.high)
    return [
        model_titles(lists.analysis.titles.doctors)[row.group],
        with_interval(row.rate, row.low, row.high),
        lists.tally(answered),
        lists.link(replace(answered, basis=Basis.LEFT_OUT)),
        with_interval(*_calibrated_figures(best)),
        lists.tally(labeled, before=f"{by_physicians}\n") if alone.n else by_physicians,
        lists.link(labeled, f"{{count}} of {drawn:,}"),
    ]
