"""The small chart of what more hours would buy, as places in an SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

from .planner import Offer

LEFT, RIGHT, TOP, BOTTOM = 34, 326, 26, 126  # of the plot, in a drawing of 360 by 170


@dataclass(frozen=True)
class Point:
    x: int
    y: int
    offer: Offer


def chart_points(offers: Sequence[Offer]) -> list[Point]:
    """Hours run to the right and the width per model upwards, from zero. Fewer than two points make no chart."""
    known = [(offer, offer.plan.total_hours, width) for offer in offers if (width := offer.forecast.shown_width)]
    if len({hours for _, hours, _ in known}) < 2:
        return []
    least, most = known[0][1], known[-1][1]
    widest = max(width for _, _, width in known)
    points: list[Point] = []
    for offer, hours, width in known:
        x = round(LEFT + (RIGHT - LEFT) * (hours - least) / (most - least))
        if not points or x - points[-1].x >= 44:  # or their labels would overprint
            points.append(Point(x, round(BOTTOM - (BOTTOM - TOP) * width / widest), offer))
    return points
