"""Designs a sample from the physicians' hours, and forecasts what it and larger ones would give."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import TextChoices

from encounters.errors import InputError
from encounters.text import counted

from ..models import Depth
from ..reviewing.drawing import USUAL_OPTIONS, DrawOptions, SamplePlan, Sampler
from ..reviewing.focus import can_focus
from ..reviewing.inclusions import latest_sample
from ..reviewing.pace import MOST_HOURS, describe_hours
from ..reviewing.sampling import DEFAULT_REVIEWS
from ..stats.guard import MIN_LABELS
from ..stats.observations import Observations
from ..stats.planning import Forecast, forecast
from .analysis import Analysis
from .calibrated import observations_for

SIZES = (5, 10, 15, 20, 30, 50, 75, 100, 150, 200)
OFFERS = 5
SECOND_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)  # the first is usual, and the rest use hours that every encounter leaves over
FEWEST_POOLED = 4  # labels a model; with fewer, a model that the judges misread would go unnoticed
LARGER_BY = (1.5, 2, 3, 4)


class Aim(TextChoices):
    RATES = "rates", "A rate for each model"
    GOLD = "gold", "A gold dataset"


@dataclass(frozen=True)
class Offer:
    """A draw that could be made, and what to expect of it."""

    per_model: int
    plan: SamplePlan
    forecast: Forecast
    options: DrawOptions = USUAL_OPTIONS
    reviews: int = DEFAULT_REVIEWS
    seed: int = 1
    rates_each_model: bool = True  # if not, it has too few labels for an honest figure per model

    @property
    def is_focused(self) -> bool:
        return self.options.depth == Depth.FOCUSED

    @property
    def width_per_model(self) -> float | None:
        return self.forecast.shown_width if self.rates_each_model else None

    @property
    def hours_given(self) -> float:
        """Zero if the admin chose the size."""
        return (self.options.physicians or 0) * (self.options.hours_each or 0)

    @property
    def exceeds_hours(self) -> bool:
        """Only a sample that was drawn earlier can."""
        return 0 < round(self.hours_given, 6) < round(self.plan.total_hours, 6)

    def as_json(self) -> dict[str, object]:
        return {
            "encounters": len(self.plan.drawn),
            "new_encounters": self.plan.new,
            "per_model": self.per_model,
            "read_twice": self.plan.read_twice,
            "copies": self.plan.copies,
            "reviews": self.plan.reviews,
            "depth": self.options.depth,
            "hours": self.plan.total_hours,
            "width_per_model": self.width_per_model,
            "width_overall": self.forecast.overall_width,
            "pooled": self.forecast.pooled_leads,
            "rates_each_model": self.rates_each_model,
        }


class Planner:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.sampler = Sampler(analysis.ratings)

    @cached_property
    def _observations(self) -> Observations:
        table = self.analysis.outcomes[self.analysis.protocol.reviewed_outcome.key]
        return observations_for(self.analysis.ratings, table, self.analysis.design)

    def offer(self, per_model: int, *, reviews: int, seed: int, options: DrawOptions = USUAL_OPTIONS) -> Offer:
        plan = self.sampler.plan(per_model=per_model, reviews=reviews, seed=seed, options=options)
        # A tuned panel gets only the held-out labels.
        labels = round(per_model * float(self.analysis.design.untouched.mean()))
        expected = self._forecast(labels, options.models)
        fewest = FEWEST_POOLED if expected.pooled_leads else MIN_LABELS
        enough = expected.shown_width is not None and max(labels, self._fewest_drawn(options.models)) >= fewest
        return Offer(per_model, plan, expected, options, reviews, seed, enough or per_model >= self._most(options))

    def so_far(self) -> Forecast:
        """The widths that the labels given so far come to."""
        return self._forecast(0, ())

    def _forecast(self, labels: int, models: Sequence[str]) -> Forecast:
        # The outcome may apply to none of a model's encounters.
        rated = [model for model in models if model in self._observations.groups] if models else None
        return forecast(self._observations, sizes=[labels], models=rated)[0]

    def recommend(
        self, hours: float, *, physicians: int, aim: str = Aim.RATES, models: Sequence[str] = (), seed: int = 1
    ) -> Offer:
        """The largest even draw that fits. `hours` is the study's total, so asking again draws nothing more."""
        if not 0 < hours <= MOST_HOURS or physicians < 1:
            raise InputError(f"Give at least one physician, and more than 0 and at most {MOST_HOURS:,} hours in all.")
        self.sampler.check_models(models)
        options = self._options_for(aim, physicians, tuple(dict.fromkeys(models)), hours / physicians)
        sizes = range(1, self._most(options) + 1)
        per_model = bisect_right(sizes, hours, key=lambda size: self._hours(size, seed, options))
        if per_model == 0 and self._fewest_drawn(options.models):  # what is drawn already uses the hours up
            drawn = self._fewest_drawn(options.models)
            return self.offer(drawn, reviews=DEFAULT_REVIEWS, seed=seed, options=replace(options, second_share=0))
        if per_model == 0:
            raise InputError(self._why_too_few(hours, seed, options))
        if per_model == len(sizes) and options.second_share == SECOND_SHARES[0]:
            more = [replace(options, second_share=share) for share in SECOND_SHARES]
            options = [each for each in more if self._hours(per_model, seed, each) <= hours][-1]
        if (
            per_model == len(sizes)
            and options.depth == Depth.FOCUSED
            and self._fits_in_full(per_model, seed, options, hours)
        ):
            options = replace(options, depth=Depth.FULL)
        return self.offer(per_model, reviews=DEFAULT_REVIEWS, seed=seed, options=options)

    def _fits_in_full(self, per_model: int, seed: int, options: DrawOptions, hours: float) -> bool:
        """Only full reviews calibrate harm. An encounter that is drawn already keeps its depth."""
        full = replace(options, depth=Depth.FULL)
        plan = self.sampler.plan(per_model=per_model, reviews=DEFAULT_REVIEWS, seed=seed, options=full)
        last = latest_sample(self.analysis.study)
        return plan.total_hours <= hours and (plan.new > 0 or (last is not None and last.depth == Depth.FULL))

    def draws_all(self, offer: Offer) -> bool:
        return offer.per_model >= self._most(offer.options)

    def larger_than(self, offer: Offer) -> list[Offer]:
        """A few draws of the same design, to show what more hours would buy."""
        sizes = {min(math.ceil(offer.per_model * factor), self._most(offer.options)) for factor in LARGER_BY}
        return [
            self.offer(size, reviews=offer.reviews, seed=offer.seed, options=offer.options)
            for size in sorted(sizes)
            if size > offer.per_model
        ]

    def shortfall(self, offer: Offer) -> str:
        """What a draw that is too small for a figure per model does give, and what would be enough."""
        size = next(
            size
            for size in range(offer.per_model, self._most(offer.options) + 1)
            if self.offer(size, reviews=offer.reviews, seed=offer.seed, options=offer.options).rates_each_model
        )
        hours = describe_hours(self._hours(size, offer.seed, offer.options))
        gives = "gives only an overall rate" if offer.forecast.overall_width else "gives no rate"
        advice = f"A rate for each model needs {size}. Allow about {hours}"
        labels = offer.per_model * len(offer.options.models or self.sampler.candidates)
        if offer.hours_given and offer.plan.total_hours:
            labels = int(labels * offer.hours_given / offer.plan.total_hours)
        if fewer := labels // MIN_LABELS:
            advice += f", or narrow the sample to about {counted(fewer, 'model')}"
        return f"With {offer.per_model} per model, this {gives}. {advice}."

    def _options_for(self, aim: str, physicians: int, models: tuple[str, ...], hours_each: float) -> DrawOptions:
        options = DrawOptions(models=models, physicians=physicians, hours_each=hours_each)
        if aim == Aim.GOLD and physicians < 2:
            raise InputError("Gold needs two readings of each encounter, and so at least two physicians.")
        if aim == Aim.GOLD:
            return options
        main = self.analysis.outcomes[self.analysis.protocol.reviewed_outcome.key]
        depth = Depth.FOCUSED if can_focus(self.analysis.ratings.rubric) and not main.needs_full_reading else Depth.FULL
        return replace(options, depth=depth, second_share=SECOND_SHARES[0] if physicians > 1 else 0)

    def _hours(self, per_model: int, seed: int, options: DrawOptions) -> float:
        return self.sampler.plan(per_model=per_model, reviews=DEFAULT_REVIEWS, seed=seed, options=options).total_hours

    def _most(self, options: DrawOptions) -> int:
        """The size at which every encounter of the chosen models is drawn."""
        chosen = [self.sampler.candidates[model] for model in options.models or self.sampler.candidates]
        return max(sum(each.counts for each in own) or len(own) for own in chosen)

    def _fewest_drawn(self, models: Sequence[str]) -> int:
        chosen = [self.sampler.candidates[model] for model in models or self.sampler.candidates]
        return min(sum(each.drawn and each.counts for each in own) for own in chosen)

    def _why_too_few(self, hours: float, seed: int, options: DrawOptions) -> str:
        least = self._hours(1, seed, options)
        needed = f"about {describe_hours(least)}, with practice and likely disputes"
        models = len(options.models or self.sampler.candidates)
        advice = "Allow more hours, or choose fewer models." if models > 1 else "Allow more hours."
        return f"{describe_hours(hours).capitalize()} is too little: one encounter per model takes {needed}. {advice}"


def offers(analysis: Analysis, *, reviews: int, seed: int, sizes: list[int] | None = None) -> list[Offer]:
    """Draws in which every encounter is read in full. By default, the next few sizes above what has been drawn."""
    planner = Planner(analysis)
    if sizes is None:
        totals, drawn = Counter[str](), Counter[str]()
        for model, candidates in planner.sampler.candidates.items():
            totals[model] = sum(each.counts for each in candidates)
            drawn[model] = sum(each.counts and each.drawn for each in candidates)
        most = max(totals.values())
        reached = min((drawn[model] for model, total in totals.items() if drawn[model] < total), default=most)
        sizes = sorted({min(size, most) for size in SIZES if min(size, most) > reached})[:OFFERS]
    return [planner.offer(size, reviews=reviews, seed=seed) for size in sizes]
