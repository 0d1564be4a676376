"""How figures are written for people. An undefined one is never shown as a number."""

UNDEFINED = "undefined"
FIGURE_TITLES = {
    "percent": "Same answer",
    "alpha": "Krippendorff's alpha",
    "fleiss": "Fleiss's kappa",
    "ac1": "Gwet's AC1",
    "kappa": "Cohen's kappa",
    "kappa_linear": "Cohen's kappa, linear weights",
    "kappa_quadratic": "Cohen's kappa, quadratic weights",
}


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    # Rounding must not turn "rare" into "never", or "nearly always" into "always".
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def span(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{100 * low:.0f}–{100 * high:.0f}"


def with_interval(rate: float | None, low: float | None, high: float | None) -> str:
    return percent(rate) if low is None else f"{percent(rate)} ({span(low, high)})"


def decimal(value: float | None, places: int = 2) -> str:
    return UNDEFINED if value is None else f"{value:z.{places}f}".replace("-", "−")


def coefficient(value: float | None) -> str:
    """Kappa and its kin, to the three places that papers give."""
    return decimal(value, 3)


def interval(bounds: tuple[float, float] | None) -> str:
    """If every resample gives the same figure, as when raters never differ, the bootstrap has no interval to give."""
    if bounds and bounds[1] - bounds[0] < 1e-9:
        return "no interval"
    return f"{coefficient(bounds[0])} to {coefficient(bounds[1])}" if bounds else ""


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def signed(value: float | None, scale: float, places: int) -> str:
    text = decimal(None if value is None else value * scale, places)
    return f"+{text}" if value is not None and round(value * scale, places) > 0 else text


def one_reading_of(first_readings: int, drawn: int) -> str:
    """How much of a sample is labeled by first readings."""
    if first_readings == drawn:
        return "one physician's reading of each encounter"
    return f"one physician's reading of {first_readings:,} of the {drawn:,} encounters drawn"
