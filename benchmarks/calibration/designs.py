"""Four ways to spend physicians' labels on one study, scored by what a page would show for each model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from numpy.random import Generator

from annotation.stats.calibration import calibrate
from annotation.stats.observations import PlannedSample
from annotation.stats.pooled import PooledRate, pool
from annotation.stats.rates import Rate
from benchmarks.calibration.measures import Intervals
from benchmarks.calibration.world import Model, observe, sampled


@dataclass
class Shown:
    """`with_bounds` reaches out to the physicians' own bounds wherever those are shown."""

    plain: Intervals = field(default_factory=Intervals)
    with_bounds: Intervals = field(default_factory=Intervals)
    flagged: Intervals = field(default_factory=Intervals)  # shown with a bound or a warning, or physicians alone
    unflagged: Intervals = field(default_factory=Intervals)
    overall: Intervals = field(default_factory=Intervals)
    topped_up: int = 0

    def add(self, plain: Rate, with_bounds: Rate, truth: float, *, flagged: bool) -> None:
        self.plain.add(plain, truth)
        self.with_bounds.add(with_bounds, truth)
        (self.flagged if flagged else self.unflagged).add(with_bounds, truth)


@dataclass(frozen=True)
class Study:
    models: list[Model]  # not yet sampled
    scored: int | None = None  # how many of the first models the condition is about
    judges: int = 3


Design = Callable[[Study, Generator, Shown], None]


def calibrated(size: int) -> Design:
    def run(study: Study, random: Generator, shown: Shown) -> None:
        models = [sampled(model, size, random) for model in study.models]
        result = calibrate(observe(models, judges=study.judges))
        for model, rate in zip(models[: study.scored], result.per_group.values(), strict=False):
            plain = _interval(rate.low, rate.high)
            shown.add(plain, plain, model.rate, flagged=rate.note is not None)

    return run


def pooled(size: int, *, top_up: bool = False) -> Design:
    def run(study: Study, random: Generator, shown: Shown) -> None:
        models = [sampled(model, size, random) for model in study.models]
        observations = observe(models, judges=study.judges)
        rates = list(pool(observations).per_group.values())
        if top_up:
            drawn = [each.drawn for model in models for each in model.sample]
            planned = PlannedSample(observations.probabilities, drawn)
            shown.topped_up += sum(rate.top_up_to is not None for rate in rates[: study.scored])
            models = [_topped_up(model, rate, random) for model, rate in zip(models, rates, strict=True)]
            observations = replace(observe(models, judges=study.judges), planned=planned)
            rates = list(pool(observations).per_group.values())
            truth = sum(model.rate * len(model.truth) for model in models) / len(drawn)
            shown.overall.add(calibrate(observations).overall, truth)
        for model, rate in zip(models[: study.scored], rates, strict=False):
            shown.add(_interval(rate.low, rate.high), _with_bounds(rate), model.rate, flagged=_is_flagged(rate))

    return run


def score_design(design: Design, studies: Iterable[Study], random: Generator) -> Shown:
    shown = Shown()
    for study in studies:
        design(study, random, shown)
    return shown


def _topped_up(model: Model, rate: PooledRate, random: Generator) -> Model:
    return model if rate.top_up_to is None else sampled(model, rate.top_up_to, random)


def _interval(low: float | None, high: float | None) -> Rate:
    return Rate(0, 0, None, low, high)


def _with_bounds(rate: PooledRate) -> Rate:
    ends = [end for end in (rate.low, rate.high, rate.own_low, rate.own_high) if end is not None]
    return _interval(min(ends), max(ends))


def _is_flagged(rate: PooledRate) -> bool:
    return rate.left_out is not None or rate.suspect or rate.own_low is not None or rate.own_high is not None
