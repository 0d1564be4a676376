"""One table of the overall rate under every other reading of the study, for a reader who wants to test it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..protocols.base import Unit
from ..stats.calibration import Estimate
from .analysis import Analysis
from .chart import Chart, Column, bound, count, name
from .formats import percent, with_interval
from .lists import Lists
from .rates import ALL, RateRow
from .selections import Basis, Link, Selection
from .sensitivity import (
    ADJUDICATED,
    SKIPPED_NO,
    SKIPPED_YES,
    estimate_without,
    other_estimates,
    rates_without,
    without_each_judge,
)
from .tables import PANEL

_TITLES = {
    ADJUDICATED: "After adjudication",
    SKIPPED_NO: "If every skipped transcript is a no",
    SKIPPED_YES: "If every skipped transcript is a yes",
}
_COLUMNS: list[Column] = [
    ("Reading", name),
    ("Basis", name),
    ("Rate", percent),
    ("Low", bound),
    ("High", bound),
    ("n", count),
    ("Unit", name),
    ("Unresolved", count),
]


@dataclass(frozen=True)
class _Line:
    reading: str
    with_physicians: bool
    rate: float | None
    low: float | None
    high: float | None
    n: int
    unit: str
    selection: Selection
    unresolved: int | None = None

    def cell(self, lists: Lists) -> Link:
        unresolved = f"{self.unresolved:,} unresolved\n" if self.unresolved else ""
        figures = f"{with_interval(self.rate, self.low, self.high)}\n{unresolved}"
        return lists.link(self.selection, f"{{count}} {self.unit}{'s' * (self.n != 1)}", before=figures)

    @property
    def figures(self) -> list[object]:
        return [self.rate, self.low, self.high, self.n, self.unit, self.unresolved]


def sensitivity_charts(analysis: Analysis, outcome: str) -> Iterator[Chart]:
    """There is none for a study that can be read in only one way."""
    lines = [line for line in _lines(analysis, outcome) if line.rate is not None]
    readings = list(dict.fromkeys(line.reading for line in lines))
    if len(readings) < 2:
        return
    bases = {False: f"By {analysis.scorer(outcome)} alone", True: "With physicians' labels"}
    shown = sorted({line.with_physicians for line in lines})
    lists = Lists(analysis)
    cells = {(line.reading, line.with_physicians): line.cell(lists) for line in lines}
    yield Chart(
        key="sensitivity",
        title="How firm is the overall rate?",
        caption=(
            f"“{analysis.outcomes[outcome].title}”, with 95% intervals. Rows that are alike show that it does not "
            "hang on one judge or one choice. Only the row over scenarios speaks for scenarios that were not run."
        ),
        columns=_COLUMNS,
        rows=[[line.reading, bases[line.with_physicians], *line.figures] for line in lines],
        layout=[
            ["Reading", *(bases[basis] for basis in shown)],
            *([reading, *(cells.get((reading, basis), "") for basis in shown)] for reading in readings),
        ],
        is_detail=True,
    )


def _lines(analysis: Analysis, outcome: str) -> Iterator[_Line]:
    best = analysis.calibrated(outcome).result.overall
    answered, labeled = Selection(Basis.PANEL, outcome), Selection(Basis.OVERALL, outcome)
    yield _by_panel("As reported", analysis.rates(outcome, ALL)[0], answered)
    yield _with_labels("As reported", best, labeled)
    for assuming, estimate in other_estimates(analysis, outcome).items():
        yield _with_labels(_TITLES[assuming], estimate, replace(labeled, assuming=assuming))
    if (over := analysis.across_scenarios(outcome)[ALL]).scenarios > 1:
        by_physicians = over.source != PANEL
        scenarios = Selection(Basis.SAMPLE if by_physicians else Basis.PANEL, outcome, unit=Unit.SCENARIO)
        figures = (over.rate, over.low, over.high)
        yield _Line("Over scenarios in general", by_physicians, *figures, over.scenarios, "scenario", scenarios)
    for without in without_each_judge(analysis, outcome):
        reading = f"Without the judge {without.judge}"
        yield _by_panel(reading, rates_without(analysis, without, ALL)[0], replace(answered, without=without.judge))
        if best.labels:
            yield _with_labels(reading, estimate_without(analysis, without), labeled)


def _by_panel(reading: str, row: RateRow, selection: Selection) -> _Line:
    return _Line(reading, False, row.rate, row.low, row.high, row.n, "encounter", selection, row.unresolved)


def _with_labels(reading: str, found: Estimate, selection: Selection) -> _Line:
    return _Line(reading, True, found.estimate, found.low, found.high, found.labels, "label", selection)
