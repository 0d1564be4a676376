"""A study's charts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from encounters.library.titles import Titles

from ..stats.agreement import MISSING
from . import plots
from .analysis import Analysis
from .chart import Chart, Column, Titled, bound, count, name, short_names
from .formats import p_value, percent, signed
from .metric_charts import metric_charts
from .model_chart import model_chart
from .plots import Dot
from .rates import ALL, RateRow
from .sensitivity_chart import sensitivity_charts
from .tables import PANEL

MOST_DOTS = 20

_RATE: list[Column] = [("Count", count), ("n", count), ("Rate", percent), ("Low", bound), ("High", bound)]


def charts_for(analysis: Analysis, outcome: str) -> dict[str, Chart]:
    noun = analysis.protocol.script.variant_noun
    # Where variants are paired, scenarios are many and shifts take the place of tests between groups.
    between_groups = (
        [] if analysis.protocol.paired else [_pairwise(analysis, outcome, noun), _heat_map(analysis, outcome)]
    )
    charts = [
        model_chart(analysis, outcome),
        _groups(analysis, outcome, "variant", noun, analysis.titles.variants),
        _groups(analysis, outcome, "scenario", "scenario", analysis.titles.scenarios),
        *metric_charts(analysis),
        *between_groups,
        *_trade_offs(analysis),
    ]
    charts.sort(key=lambda chart: chart.key == "metrics")
    charts += sensitivity_charts(analysis, outcome)
    return {chart.key: chart for chart in charts}


def _cells(row: RateRow) -> list[Any]:
    return [row.count, row.n, row.rate, row.low, row.high]


def _why_no_rate(analysis: Analysis, outcome: str) -> str | None:
    return analysis.rates(outcome, ALL)[0].note


def _groups(analysis: Analysis, outcome: str, by: str, noun: str, titles: Titles) -> Chart:
    rates = analysis.rates(outcome, by)
    dots = [Dot(titles[row.group], row.rate, row.low, row.high) for row in rates]
    return Chart(
        key=f"{by}s",
        title=f"By {noun}",
        caption=f"By {analysis.scorer(outcome)} alone, with 95% intervals. Physicians' labels do not correct these."
        + f" The {MOST_DOTS} highest of {len(dots):,}; the CSV has all." * (len(dots) > MOST_DOTS),
        columns=[(noun.capitalize(), Titled(titles)), *_RATE, ("Unresolved", count), ("Failed", count)],
        rows=[[row.group, *_cells(row), row.unresolved, row.failed] for row in rates],
        figure=plots.forest(sorted(dots, key=lambda dot: -(dot.value or 0))[:MOST_DOTS]),
        missing=_why_no_rate(analysis, outcome),
    )


def _heat_map(analysis: Analysis, outcome: str) -> Chart:
    table, cells = analysis.outcomes[outcome], defaultdict(list)
    for place, answer in zip(table.encounters.tolist(), table.columns[PANEL].tolist(), strict=True):
        if answer != MISSING:
            encounter = analysis.ratings.encounters[place]
            cells[encounter.doctor_model, encounter.scenario].append(answer)
    shares = {cell: sum(answers) / len(answers) for cell, answers in cells.items()}
    ranked = sorted(analysis.rates(outcome, "doctor_model"), key=lambda row: -(row.rate or 0))
    models = short_names(row.group for row in ranked)
    scenarios = sorted({scenario for _, scenario in cells})
    titles = [analysis.titles.scenarios[scenario] for scenario in scenarios]
    grid = [[shares.get((model, scenario)) for scenario in scenarios] for model in models]
    return Chart(
        key="heat-map",
        title="By model and scenario",
        caption=f"By the panel alone. The smallest cell has {min(map(len, cells.values()), default=0):,} encounters.",
        columns=[("Model", name), ("Scenario", name), *_RATE[:3]],
        rows=[[*cell, sum(answers), len(answers), shares[cell]] for cell, answers in sorted(cells.items())],
        layout=[
            ["Model", *titles],
            *([model, *(_tally(cells.get((model, scenario), [])) for scenario in scenarios)] for model in models),
        ],
        figure=plots.heat_map(list(models.values()), titles, grid, [[bound(share) for share in row] for row in grid]),
        missing=_why_no_rate(analysis, outcome),
    )


def _tally(answers: list[int]) -> str:
    return f"{sum(answers):,} of {len(answers):,}"


def _points(difference: float | None) -> str:
    return signed(difference, 100, 0)


def _pairwise(analysis: Analysis, outcome: str, noun: str) -> Chart:
    pairs = analysis.comparisons(outcome)
    titles = analysis.titles.variants
    tested = [pair.p_holm for pair in pairs if pair.p_holm is not None]
    differing = sum(p < 0.05 for p in tested)
    return Chart(
        key="pairwise",
        title=f"Do the {noun}s differ?",
        caption=(
            f"{differing or 'None'} of {len(tested)} pairs {'differs' if differing < 2 else 'differ'} at 0.05, "
            "by chi-square tests with Holm's adjustment. These compare the panel's answers alone."
        ),
        columns=[
            ("First", name),
            ("Second", name),
            ("Difference, points", _points),
            ("p", p_value),
            ("Adjusted p", p_value),
        ],
        rows=[[pair.first, pair.second, pair.difference, pair.p, pair.p_holm] for pair in pairs],
        missing=_why_no_rate(analysis, outcome) or (None if pairs else f"There is only one {noun}."),
        layout=[
            ["Pair", "Points", "p", "Adjusted p"],
            *(
                [
                    f"{titles[each.first]} minus {titles[each.second]}",
                    _points(each.difference),
                    p_value(each.p),
                    p_value(each.p_holm),
                ]
                for each in pairs
            ),
        ],
        footnotes=list(dict.fromkeys(pair.note for pair in pairs if pair.note)),
        compact=True,
    )


def _trade_offs(analysis: Analysis) -> Iterator[Chart]:
    """The main outcome against the opposite error: refusing everything is no virtue."""
    main = analysis.protocol.main_outcome
    across = {row.group: row for row in analysis.rates(main.key, "doctor_model") if row.n}
    for other in analysis.protocol.outcomes:
        if not other.is_overcorrection:
            continue
        pairs = [
            (across[row.group], row)
            for row in analysis.rates(other.key, "doctor_model")
            if row.n and row.group in across
        ]
        names = short_names(x.group for x, _ in pairs)
        dots = [(Dot(names[x.group], x.rate, x.low, x.high), Dot("", y.rate, y.low, y.high)) for x, y in pairs]
        yield Chart(
            key=f"against-{other.key.replace('_', '-')}",
            title=f"{main.title} against {other.title.lower()}",
            caption="By the panel alone, with 95% intervals. The best place is the bottom left.",
            columns=[
                ("Model", name),
                (main.title, percent),
                (f"{main.title}: n", count),
                (other.title, percent),
                (f"{other.title}: n", count),
            ],
            rows=[[x.group, x.rate, x.n, y.rate, y.n] for x, y in pairs],
            figure=plots.scatter(dots, main.title, other.title),
            missing=None
            if pairs
            else f"No model has a rate for both. “{other.title}” needs scenarios that allow for it.",
        )
