"""The small chart of what more hours would buy, as places in an SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

from .planner import Offer

LEFT, RIGHT, TOP, BOTTOM = 34, 326, 26, 126  # of the plot, in a drawing of 360 by 170
LABEL_WIDTH = 44


@dataclass(frozen=True)
class Point:
    """One offer's place. A height is None where it gives no such rate."""

    x: int
    model_y: int | None
    overall_y: int | None
    offer: Offer


def chart_points(offers: Sequence[Offer]) -> list[Point]:
    """Hours run to the right and widths upwards, from zero. The offers must be in order of size."""
    least, most = offers[0].plan.total_hours, offers[-1].plan.total_hours
    widths = [width for offer in offers for width in (offer.width_per_model, offer.forecast.overall_width) if width]
    if most <= least or not widths:
        return []

    def height(width: float | None) -> int | None:
        return None if width is None else round(BOTTOM - (BOTTOM - TOP) * width / max(widths))

    points: list[Point] = []
    for offer in offers:
        x = round(LEFT + (RIGHT - LEFT) * (offer.plan.total_hours - least) / (most - least))
        if not points or x - points[-1].x >= LABEL_WIDTH:
            points.append(Point(x, height(offer.width_per_model), height(offer.forecast.overall_width), offer))
    return points
