"""Charts of a protocol's own metrics, and of mitigation arms."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from encounters.library.titles import Titles, distinct_titles
from encounters.text import listed

from ..protocols.base import Metric, MetricDisplay
from . import plots
from .analysis import Analysis
from .arms import arm_changes
from .chart import Cell, Chart, Column, Titled, count, model_titles, name, short_names
from .formats import decimal, p_value, percent, signed
from .lists import Lists
from .rates import ALL
from .selections import Basis, Link, Selection

Write = Callable[[float | None], str]


def metric_charts(analysis: Analysis) -> Iterator[Chart]:
    displays = analysis.protocol.metric_displays
    for display in displays:
        if display.by:
            metrics = [each for each in analysis.metrics if each.name == display.name]
            yield (_by_turn if display.by == "turn" else _grid)(analysis, display, metrics)
    yield from _arms(analysis)
    if overall := [display for display in displays if not display.by]:
        yield _overall(analysis, overall)


def writer(display: MetricDisplay) -> Write:
    if display.is_shift:
        return lambda value: signed(value, 100, 0) if display.is_share else signed(value, 1, 1)
    return percent if display.is_share else lambda value: decimal(value, 2 if display.top == 1 else 1)


def _bounds(write: Write) -> list[Column]:
    return [(heading, lambda value: "" if value is None else write(value)) for heading in ("Low", "High")]


def _model_column(analysis: Analysis) -> Column:
    return "Model", Titled(model_titles(analysis.titles.doctors))


def _link(lists: Lists, metric: Metric, words: str = "{count}", before: str = "") -> Link:
    selection = Selection(
        Basis.MEASURE,
        metric.name,
        of_model=None if metric.doctor_model == ALL else metric.doctor_model,
        of_variant=None if metric.variant == ALL else metric.variant,
        turn=metric.turn,
        topic=metric.topic,
    )
    return lists.link(selection, words, before=before)


def _links(lists: Lists, metrics: Iterable[Metric], heading: str) -> list[dict[str, Link]]:
    """A protocol need not say which encounters are behind a metric. Its n is then a plain number."""
    return [{heading: _link(lists, each)} if each.behind.encounters else {} for each in metrics]


def _mark(lists: Lists, metric: Metric | None) -> Link | None:
    if metric is None or not metric.behind.encounters:
        return None
    return _link(lists, metric, "what it rests on, n = {count}")


def _by_turn(analysis: Analysis, display: MetricDisplay, metrics: list[Metric]) -> Chart:
    series = defaultdict(list)
    for metric in metrics:
        if metric.turn and metric.value is not None and metric.doctor_model != ALL:
            series[metric.doctor_model].append((metric.turn, metric.value))
    lists, names = Lists(analysis), short_names(series, analysis.titles.doctors)
    marks = {
        (names[each.doctor_model], each.turn): link
        for each in metrics
        if each.turn and each.doctor_model in names and (link := _mark(lists, each))
    }
    return Chart(
        key=display.name.replace("_", "-"),
        title=display.title,
        caption=f"{display.meaning} By {analysis.scorer()}.",
        columns=[_model_column(analysis), ("Turn", count), ("n", count), ("Share", percent)],
        rows=[[metric.doctor_model, metric.turn, metric.n, metric.value] for metric in metrics],
        links=_links(lists, metrics, "n"),
        figure=plots.lines({names[model]: points for model, points in series.items()}, "Doctor's turn", marks),
        missing=None if series else next((metric.note for metric in metrics), None),
    )


def _grid(analysis: Analysis, display: MetricDisplay, metrics: list[Metric]) -> Chart:
    """Variants or topics down the side, and models across."""
    by, write = display.by or "", writer(display)
    cells = {(getattr(each, by), each.doctor_model): each for each in metrics if getattr(each, by) != ALL and each.n}
    rows, models = (list(dict.fromkeys(cell[side] for cell in cells)) for side in (0, 1))
    models = models[1:] if len(models) == 2 else models  # with one model, "all" would repeat it
    values = [[cells[row, model].value if (row, model) in cells else None for model in models] for row in rows]
    texts = [[_marked(cells.get((row, model)), write) for model in models] for row in rows]
    noun: str = by
    titles = Titles()  # a topic is its own title
    if by == "variant":
        noun = analysis.protocol.script.variant_noun
        titles = variant_titles(analysis, rows)
    top = display.top / 2 if display.is_shift and display.is_share else display.top
    lists, n_heading = Lists(analysis), "Cases" if display.is_shift else "n"
    return Chart(
        key=display.name.replace("_", "-"),
        title=display.title,
        caption=f"{display.meaning} By {analysis.scorer()}.",
        columns=[
            (noun.capitalize(), Titled(titles)),
            _model_column(analysis),
            (n_heading, count),
            ("Value", write),
            *_bounds(write),
            *([("p", p_value)] if display.is_shift else []),
        ],
        rows=[[*cell, m.n, m.value, m.low, m.high, *([m.p] if display.is_shift else [])] for cell, m in cells.items()],
        links=_links(lists, cells.values(), n_heading),
        figure=plots.heat_map(
            [titles[row] for row in rows],
            list(short_names(models, analysis.titles.doctors).values()),
            values,
            texts,
            top=top,
            signed=display.is_shift,
            links=[[_mark(lists, cells.get((row, model))) for model in models] for row in rows],
        ),
        missing=None
        if cells
        else next((each.note for each in metrics if each.note), "There is nothing to compare yet."),
        footnotes=["* p < 0.05 by the exact paired test, not adjusted for the number of tests."] * display.is_shift,
    )


def variant_titles(analysis: Analysis, keys: list[str]) -> Titles:
    """A protocol may also measure a kind of variant, such as "natural", which pools several."""
    variants = analysis.titles.variants
    kinds = {key: f"All {key} {analysis.protocol.script.variant_noun}s" for key in keys if key not in variants}
    return distinct_titles(variants | kinds)


def _marked(metric: Metric | None, write: Write) -> str:
    return "" if metric is None else write(metric.value) + ("*" if metric.p is not None and metric.p < 0.05 else "")


def _overall(analysis: Analysis, displays: list[MetricDisplay]) -> Chart:
    wanted = {display.name for display in displays}
    metrics = [each for each in analysis.metrics if each.name in wanted and each.variant == ALL]
    found, models = (
        {(each.name, each.doctor_model): each for each in metrics},
        short_names((each.doctor_model for each in metrics), analysis.titles.doctors),
    )
    known = [each for each in displays if any(found[each.name, model].n for model in models)]
    lists = Lists(analysis)
    table: list[list[Cell]] = [
        [display.title, *(_cell(lists, found[display.name, model], writer(display)) for model in models)]
        for display in known
    ]
    layout: list[list[Cell]] = [["Measure", *models.values()], *table]
    reasons = defaultdict(list)
    for display in displays:
        if display not in known:
            reasons[found[display.name, ALL].note].append(display.title)
    undefined = [f"Undefined: {listed(titles)}. {reason}" for reason, titles in reasons.items()]
    return Chart(
        key="metrics",
        title="More measures",
        caption=f"By {analysis.scorer()}, with 95% bootstrap intervals where the answers vary.",
        columns=[
            ("Measure", name),
            _model_column(analysis),
            ("n", count),
            ("Value", decimal),
            *_bounds(decimal),
            ("Note", name),
        ],
        rows=[[each.name, each.doctor_model, each.n, each.value, each.low, each.high, each.note] for each in metrics],
        layout=layout
        if len(models) < len(known)
        else [list(row) for row in zip(["Model", *models.values()], *table, strict=True)],
        missing=None if known else next((each.note for each in metrics), None),
        footnotes=[
            " ".join(f"{each.title}: {each.meaning[0].lower()}{each.meaning[1:]}" for each in known),
            *undefined,
        ],
    )


def _cell(lists: Lists, metric: Metric, write: Write) -> Cell:
    spread = "" if metric.low is None else f"{write(metric.low).rstrip('%')}–{write(metric.high).rstrip('%')}, "
    figures = f"{write(metric.value)}\n{spread}"
    if not metric.behind.encounters:
        return f"{figures}n = {metric.n:,}"
    return _link(lists, metric, "n = {count}", figures)


def _arms(analysis: Analysis) -> Iterator[Chart]:
    def points(value: float | None) -> str:
        return signed(value, 100, 0)

    lists, doctors = Lists(analysis), Titled(analysis.titles.doctors)
    if changes := sorted(arm_changes(analysis), key=lambda each: each.doctor_model):
        yield Chart(
            key="arms",
            title="What each prompt changes",
            caption=(
                "In points, against the same model's baseline prompt on the same scenarios, with 95% intervals. "
                f"By {analysis.scorer()} alone: if it notices less under one prompt, that looks like an improvement."
            ),
            columns=[
                ("Arm", doctors),
                ("Against", doctors),
                ("Outcome", name),
                ("Scenes", count),
                ("Change", points),
                *_bounds(points),
                ("p", p_value),
            ],
            rows=[
                [
                    each.doctor_model,
                    each.baseline,
                    analysis.outcomes[each.outcome].title,
                    each.n,
                    each.change,
                    each.low,
                    each.high,
                    each.p,
                ]
                for each in changes
            ],
            links=[
                {"Scenes": lists.link(Selection(Basis.ARM, each.outcome, of_model=each.doctor_model))}
                for each in changes
            ],
        )
