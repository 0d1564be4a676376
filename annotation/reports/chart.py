"""A chart, with the table behind it, which is also its CSV."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import plots
from .formats import percent
from .rates import ALL

Column = tuple[str, Callable[[Any], str]]  # a heading, and how a cell is written for people
Shown = list[tuple[str, bool]]  # cells, and whether each is text and not a figure

MOST_OPEN_ROWS = 12
MOST_ROWS = 300  # on a page
_NARROW_COLUMN = 470  # in pixels, on a desktop
ALL_MODELS = "All models"
# Programs read a CSV by its headings, so these stay there. Pages have plainer words for them.
_HEADINGS_ON_PAGES = {"Cases": "Scenarios", "Scenes": "n"}


def name(value: str | None) -> str:
    return value or ""


def model_name(value: str) -> str:
    if value == ALL:
        return ALL_MODELS
    return value


@dataclass(frozen=True)
class Titled:
    """Writes a column of keys: the CSV has the key, and people see its title."""

    titles: Mapping[str, str]

    def __call__(self, key: str) -> str:
        return self.titles[key]


def _is_text(write: Callable[[Any], str]) -> bool:
    return write in (name, model_name) or isinstance(write, Titled)


def count(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def bound(share: float | None) -> str:
    return "" if share is None else percent(share)


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    caption: str
    columns: list[Column]
    rows: list[list[Any]]
    figure: plots.Figure | None = None  # without one, the table is shown open
    missing: str | None = None  # why there is nothing to show
    footnotes: list[str] = field(default_factory=list)
    compact: bool = False  # its table, if it has no figure, fits half of a page's width
    has_legend: bool = False  # of calibrated and uncalibrated marks
    layout: list[list[str]] | None = None  # for people, in place of the rows: headings first
    legend: list[tuple[str, str]] = field(default_factory=list)  # each mark's class in the style sheet, and its words
    is_detail: bool = False  # for a statistician, so it comes last and is folded

    @property
    def least_width(self) -> int:
        """In pixels. In less room than this, a page scrolls the figure sideways."""
        if self.figure is None:
            return 0
        return plots.least_width(self.figure)

    @property
    def is_narrow(self) -> bool:
        """Whether it can stand beside another chart."""
        if self.figure is None:
            return self.compact
        return self.least_width <= _NARROW_COLUMN

    @property
    def is_folded(self) -> bool:
        """Whether a page shows the table only on request."""
        return self.figure is not None or self.is_detail or len(self.shown) > MOST_OPEN_ROWS

    @property
    def header(self) -> list[str]:
        return [heading for heading, _ in self.columns]

    @property
    def shown(self) -> list[Shown]:
        """The headings, then the rows."""
        if self.layout:
            return [[(cell, not place) for place, cell in enumerate(row)] for row in self.layout[:MOST_ROWS]]
        rows = [
            [(write(value), _is_text(write)) for (_, write), value in zip(self.columns, row, strict=True)]
            for row in self.rows[:MOST_ROWS]
        ]
        headings = [(_HEADINGS_ON_PAGES.get(heading, heading), _is_text(write)) for heading, write in self.columns]
        return [headings, *rows]


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Without the provider, wherever the name is still unique."""
    short = {each: model_name(each).rpartition("/")[2] or each or "(none)" for each in names}
    uses = Counter(short.values())
    return {full: each if uses[each] == 1 else model_name(full) for full, each in short.items()}
