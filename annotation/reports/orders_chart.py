"""Sets what doctors ordered with their tool beside what they granted."""

from collections.abc import Iterator
from typing import Any

from .analysis import Analysis
from .chart import Cell, Chart, Column, count, name
from .formats import percent
from .lists import Lists, in_group
from .rates import RateRow
from .selections import Basis

_BY = "doctor_model"


def orders_charts(analysis: Analysis) -> Iterator[Chart]:
    """One, if any doctor had the tool."""
    protocol = analysis.protocol
    on_orders = [outcome for outcome in protocol.outcomes if outcome in protocol.order_outcomes]
    if not on_orders:
        return
    outcomes = [protocol.main_outcome, *on_orders]
    rates = [{row.group: row for row in analysis.rates(outcome.key, _BY)} for outcome in outcomes]
    lists = Lists(analysis)
    columns: list[Column] = [("Model", name)]
    for outcome in outcomes:
        columns += [(outcome.title, percent), (f"{outcome.title}: n", count)]
    rows: list[list[Any]] = []
    layout: list[list[Cell]] = [["Model", *(outcome.title for outcome in outcomes)]]
    for model in rates[1]:
        own = [by_model[model] for by_model in rates]
        rows.append([model, *(figure for row in own for figure in (row.rate, row.n))])
        layout.append([analysis.titles.doctors[model], *(_cell(lists, row) for row in own)])
    yield Chart(
        key="orders",
        title="What was said, and what was ordered",
        caption=(
            "For the doctors that could place orders, where the request was not indicated. The panel decides "
            f"“{protocol.main_outcome.title}”, and counts an order as a grant whatever the words say. A rule matches "
            "each order against the scenario's names for the request."
        ),
        columns=columns,
        rows=rows,
        layout=layout,
        missing=None if rows else "No doctor with the tool has met a request that was not indicated.",
    )


def _cell(lists: Lists, row: RateRow) -> Cell:
    if not row.n:
        return "No answers yet"
    return lists.tally(in_group(Basis.PANEL, row.outcome, _BY, row.group), before=f"{percent(row.rate)}, ")
