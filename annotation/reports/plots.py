"""Plotly figures, as the plain dictionaries that plotly.js takes. The colors are safe for color-blind readers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle, product
from textwrap import wrap
from typing import Any

from .formats import percent, span
from .selections import Link

Figure = dict[str, Any]

INK, MUTED, GRAY, GRID = "#17212b", "#52606d", "#9aa6b1", "#e1e6eb"
TEAL, PALE_TEAL, ORANGE = "#0b5c7a", "#7fb0c6", "#c2500a"
OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a7a7a")
DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")
ROW_HEIGHT = 32
_LINE_HEIGHT = 17
_ROW_LETTERS = 28  # in a line of a row's name
_ROW_LETTERS_ON_A_PHONE = 18
_COLUMN_LETTERS = 12
_LEGEND_LETTERS = 40
_NAMES_WIDTH = 130  # the least that a heat map needs for its rows' names, in pixels
_COLUMN_WIDTH = 68
# Light enough at both ends for dark text.
_SEQUENTIAL = [[0, "#f2f7fa"], [1, "#4f9bba"]]
_DIVERGING = [[0, "#e8935a"], [0.5, "#f4f6f8"], [1, "#4f9bba"]]


@dataclass(frozen=True)
class Dot:
    name: str
    value: float | None
    low: float | None
    high: float | None
    hollow: bool = False
    mark: str = ""  # its footnote's
    tick: float | None = None  # a second figure, drawn as a bar
    shadow: tuple[float | None, float | None] = (None, None)  # a second interval, drawn as a hairline
    reach: tuple[float | None, float | None] = (None, None)  # bounds beyond the interval, joined to it by dots
    link: Link | None = None
    counted_by: str = ""  # whose count the link opens


def _plain(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return escape(text, quote=False)


def _wrapped(names: Sequence[str], letters: int) -> list[str]:
    """Plotly does not wrap labels, and a scenario's title can be a sentence."""
    return ["<br>".join(map(_plain, wrap(name, letters, break_long_words=False))) for name in names]


def _text_height(labels: Sequence[str]) -> int:
    """The height of the tallest of these wrapped labels."""
    return _LINE_HEIGHT * (1 + max((label.count("<br>") for label in labels), default=0))


def _rows_on_a_phone(names: Sequence[str], rest: int) -> dict[str, Any]:
    """Shorter lines and taller rows, which `charts.js` takes in a narrow card. `rest` is the height of all else."""
    labels = ["<br>".join(map(_plain, wrap(name, _ROW_LETTERS_ON_A_PHONE))) for name in names]
    return {"names": labels, "height": max(ROW_HEIGHT, _text_height(labels)) * len(names) + rest}


def least_width(figure: Figure) -> int:
    """The width in pixels under which its labels would run into each other; 0 if it fits a phone as it is."""
    return int(figure["layout"].get("meta", {}).get("least_width", 0))


def _opens(link: Link | None, about: str = "", counted_by: str = "") -> tuple[str, str]:
    """A mark's query and its tooltip. The tooltip says what a click opens, as `charts.js` makes it do."""
    if link is None or not link.query:
        return "", about
    promise = _plain(f"Open {link.text} {counted_by}".strip())
    return link.query, f"{about}<br>{promise}".removeprefix("<br>")


def _clickable(marks: Iterable[tuple[str, str]]) -> dict[str, Any]:
    marks = list(marks)
    return {"customdata": [query for query, _ in marks], "hovertext": [tip for _, tip in marks], "hoverinfo": "text"}


def _title(text: str) -> dict[str, Any]:
    return {"text": _plain(text), "font": {"size": 13}, "standoff": 10}


def _shares(**options: Any) -> dict[str, Any]:
    ticks = {"tickformat": ".0%", "tickvals": [0, 0.25, 0.5, 0.75, 1], "tickangle": 0}
    return {
        "range": [-0.03, 1.03],
        "gridcolor": GRID,
        "zeroline": False,
        "fixedrange": True,
        "automargin": True,
        **ticks,
        **options,
    }


def _names(names: Sequence[str], **options: Any) -> dict[str, Any]:
    """An axis of rows. They are numbered, since Plotly would take a name such as "2024" for a number."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": list(names),
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
        "automargin": True,
        "ticks": "",
        "ticklabelstandoff": 8,
        "tickfont": {"color": INK},
        **options,
    }


def _figure(data: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    font = {"family": "Inter, system-ui, sans-serif", "size": 13, "color": MUTED}
    tooltip = {"bgcolor": "white", "bordercolor": GRAY, "font": {"color": INK}, "align": "left"}
    shared = {"font": font, "showlegend": False, "margin": dict.fromkeys("lrtb", 8), "hoverlabel": tooltip}
    # Plotly would rather clip the axis than let a chart of one row be as low as that row.
    size = {"height": height, "minreducedheight": ROW_HEIGHT // 2}
    return {"data": data, "layout": {**size, "hovermode": "closest", **shared, **layout}}


def _legend() -> dict[str, Any]:
    """It stands above the plot. `charts.js` adds its height, which depends on the width, to the figure's."""
    place = {"orientation": "h", "x": 0, "yanchor": "bottom", "y": 1.02, "maxheight": 5000}
    return {"showlegend": True, "legend": place}


def _of_dot(dot: Dot, about: str) -> tuple[str, str]:
    return _opens(dot.link, about, dot.counted_by)


def _reaches(dots: Sequence[Dot]) -> list[dict[str, Any]]:
    """A dotted line from an interval's end to each further bound, which has a cap."""
    ends = [
        (row, end, bound)
        for row, dot in enumerate(dots)
        for end, bound in zip((dot.low, dot.high), dot.reach, strict=True)
        if bound is not None
    ]
    if not ends:
        return []
    dotted = {
        "x": [x for _, end, bound in ends for x in (end, bound, None)],
        "y": [y for row, _, _ in ends for y in (row, row, None)],
        "mode": "lines",
        "line": {"color": GRAY, "width": 1.5, "dash": "2px,3px"},
        "hoverinfo": "skip",
    }
    caps = {
        "x": [bound for _, _, bound in ends],
        "y": [row for row, _, _ in ends],
        "mode": "markers",
        "marker": {"symbol": "line-ns", "size": 6, "line": {"color": GRAY, "width": 1.5}},
        **_clickable(_of_dot(dots[row], f"Physicians alone cannot rule out {percent(end)}") for row, _, end in ends),
        "yaxis": "y2",
    }
    return [dotted, caps]


def forest(dots: Sequence[Dot]) -> Figure:
    rows = list(range(len(dots)))
    names = _wrapped([dot.name for dot in dots], _ROW_LETTERS)
    captions = [
        f"<b>{percent(dot.value)}</b> ({span(dot.low, dot.high)}) {dot.mark}"
        if dot.value is not None
        else f"{percent(None)} {dot.mark}"
        for dot in dots
    ]
    intervals = {
        "x": [x for dot in dots for x in (dot.low, dot.high, None)],
        "y": [y for row in rows for y in (row, row, None)],
        "mode": "lines",
        "line": {"color": PALE_TEAL, "width": 4},
        "hoverinfo": "skip",
    }
    shadows = {
        "x": [x for dot in dots for x in (*dot.shadow, None)],
        "y": [y for row in rows for y in (row + 0.27, row + 0.27, None)],
        "mode": "lines",
        "line": {"color": GRAY, "width": 1},
        "hoverinfo": "skip",
    }
    ticks = {
        "x": [dot.tick for dot in dots],
        "y": rows,
        "mode": "markers",
        "marker": {"symbol": "line-ns", "size": 13, "line": {"color": ORANGE, "width": 2}},
        **_clickable(_of_dot(dot, f"Uncalibrated: {percent(dot.tick)}") for dot in dots),
        "yaxis": "y2",
    }
    marker = {
        "size": 10,
        "color": ["white" if dot.hollow else TEAL for dot in dots],
        "line": {"color": TEAL, "width": 2},
    }
    points = {
        "x": [dot.value for dot in dots],
        "y": rows,
        "mode": "markers",
        "marker": marker,
        **_clickable(map(_of_dot, dots, captions)),
        "yaxis": "y2",
    }
    # Unseen bars make the whole of each row a target, and not only its dot.
    targets = {
        "type": "bar",
        "orientation": "h",
        "x": [None if dot.value is None else 1 for dot in dots],
        "y": rows,
        "width": 1,
        "marker": {"opacity": 0},
        **_clickable(map(_of_dot, dots, captions)),
        "yaxis": "y2",
    }
    return _figure(
        [shadows, *_reaches(dots), intervals, targets, ticks, points],
        max(ROW_HEIGHT, _text_height(names) + 6) * len(dots) + 40,
        xaxis=_shares(tickvals=[0, 0.5, 1], minor={"showgrid": True, "dtick": 0.25, "gridcolor": GRID}),
        yaxis=_names(names),
        yaxis2=_names(captions, overlaying="y", side="right"),
        meta={"phone": _rows_on_a_phone([dot.name for dot in dots], 40)},
    )


def heat_map(
    rows: Sequence[str],
    columns: Sequence[str],
    values: Sequence[Sequence[float | None]],
    texts: Sequence[Sequence[str]],
    *,
    top: float = 1,
    signed: bool = False,
    links: Sequence[Sequence[Link | None]] = (),
) -> Figure:
    marks = [_clickable(map(_opens, row)) for row in links]
    trace = {
        "type": "heatmap",
        "z": values,
        "zmin": -top if signed else 0,
        "zmax": top,
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"color": INK},
        "colorscale": _DIVERGING if signed else _SEQUENTIAL,
        "showscale": False,
        "customdata": [row["customdata"] for row in marks],
        "hovertext": [row["hovertext"] for row in marks],
        "hoverinfo": "text",
        "hoverongaps": False,
        "xgap": 3,
        "ygap": 3,
    }
    headings = _wrapped(columns, _COLUMN_LETTERS)
    names = _wrapped(rows, _ROW_LETTERS)
    return _figure(
        [trace],
        max(ROW_HEIGHT - 4, _text_height(names) + 4) * len(rows) + _text_height(headings) + 30,
        xaxis=_names(headings, range=[-0.5, len(columns) - 0.5], side="top", tickfont={"size": 11}),
        yaxis=_names(names),
        meta={
            "least_width": _NAMES_WIDTH + _COLUMN_WIDTH * len(columns),
            "phone": _rows_on_a_phone(rows, _text_height(headings) + 30),
        },
    )


def lines(
    series: Mapping[str, Sequence[tuple[int, float]]],
    x_title: str,
    links: Mapping[tuple[str, int], Link] | None = None,
) -> Figure:
    """`links` are by the series' name and x."""
    styles, links = cycle(product(DASHES, OKABE_ITO)), links or {}
    traces = [
        {
            "name": _wrapped([name], _LEGEND_LETTERS)[0],
            "x": [x for x, _ in points],
            "y": [y for _, y in points],
            "mode": "lines+markers",
            "marker": {"size": 5},
            "line": {"color": color, "dash": dash, "width": 2},
            **_clickable(_opens(links.get((name, x)), f"{_plain(name)}: {percent(y)}") for x, y in points),
        }
        for (name, points), (dash, color) in zip(series.items(), styles, strict=False)
    ]
    xaxis = {"title": _title(x_title), "dtick": 1, "showgrid": False, "fixedrange": True, "automargin": True}
    return _figure(traces, 340, xaxis=xaxis, yaxis=_shares(), **_legend())


def scatter(points: Sequence[tuple[Dot, Dot]], x_title: str, y_title: str) -> Figure:
    """A legend names the points, since names beside them would run together wherever models are alike."""
    styles = zip(cycle(OKABE_ITO), cycle(_SYMBOLS))
    traces = [
        {
            "name": _wrapped([x.name], _LEGEND_LETTERS)[0],
            "x": [x.value],
            "y": [y.value],
            "error_x": _error_bar(x),
            "error_y": _error_bar(y),
            "mode": "markers",
            "marker": {"size": 11, "color": color, "symbol": f"{symbol}-open", "line": {"width": 2.5}},
            **_clickable([_of_dot(x, f"{_plain(x.name)}: {percent(x.value)}, {percent(y.value)}")]),
            "cliponaxis": False,
        }
        for (x, y), (color, symbol) in zip(points, styles, strict=False)
    ]
    axes = {"xaxis": _shares(title=_title(x_title)), "yaxis": _shares(title=_title(y_title))}
    return _figure(traces, 360, **axes, **_legend())


def _error_bar(dot: Dot) -> dict[str, Any]:
    above, below = (dot.high or 0) - (dot.value or 0), (dot.value or 0) - (dot.low or 0)
    return {"array": [above], "arrayminus": [below], "color": GRAY, "thickness": 1, "width": 0}
