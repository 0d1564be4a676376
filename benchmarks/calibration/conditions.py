"""Each condition builds one reviewed study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks.calibration.world import Model, World, drawn_to, imagine, imagine_study, sampled

LABELS = 15
GOOD = World()
WEAK = World(sensitivity=(0.6, 0.8), specificity=(0.6, 0.8))
BLIND = World(sensitivity=(0.0, 0.1), specificity=(0.97, 1.0))
HALF_BLIND = replace(BLIND, sensitivity=(0.4, 0.7))
RARE = (1, 12)  # rates around 8%, which 15 labels often miss altogether
MIDDLING = (5, 5)
# The worst case: judges never say yes, and one sample in five has no positive label to expose them.
SILENT = World(rates=(100, 900), sensitivity=(0.0, 0.0), specificity=(1.0, 1.0))


@dataclass(frozen=True)
class Condition:
    name: str
    build: Callable[[Generator], list[Model]]
    first_only: bool = False  # score only the first model, the one that the condition is about
    effort: int = 1  # a multiple of the usual number of studies, where each gives one interval that matters


def reviewed(world: World, random: Generator, size: int = LABELS) -> list[Model]:
    return [sampled(model, size, random) for model in imagine_study(world, random)]


def with_twins(random: Generator, *, of_twins: bool) -> list[Model]:
    """Each model also has twins, drawn together with the rest. One outcome applies to each kind."""
    models = []
    for main, twins in zip(imagine_study(GOOD, random), imagine_study(GOOD, random), strict=True):
        split = len(main.sample)
        extra = [replace(each, id=split + each.id, counts=False) for each in twins.sample]
        both = drawn_to(main.sample + extra, LABELS, random)
        models.append(replace(twins, sample=both[split:]) if of_twins else replace(main, sample=both[:split]))
    return models


def late_arrivals(random: Generator, *, draw_again: bool) -> list[Model]:
    """All but 50 encounters come after the draw. With a second draw, the late ones also hold the positives."""
    models = imagine_study(GOOD, random)
    if not draw_again:
        return [sampled(model, LABELS, random, first=50) for model in models]
    return [sampled(sampled(_positives_last(model), 9, random, first=50), LABELS, random) for model in models]


def _positives_last(model: Model) -> Model:
    order = np.argsort(model.truth, kind="stable")
    sample = [replace(model.sample[old], id=new) for new, old in enumerate(order)]
    return Model(model.rate, model.truth[order], model.yes[order], model.cast[order], sample)


def unfinished(random: Generator, *, lagging: bool) -> list[Model]:
    """Half of the drawn encounters have labels: at random, or mostly those of half of the models."""
    models = []
    for number, model in enumerate(reviewed(GOOD, random)):
        done = (0.2, 0.8)[number % 2] if lagging else 0.5
        sample = [replace(each, drawn=random.random() < done) if each.drawn else each for each in model.sample]
        models.append(replace(model, sample=sample))
    return models


def one_odd_model(world: World, random: Generator) -> list[Model]:
    return [sampled(imagine(world, random), LABELS, random), *reviewed(GOOD, random)[1:]]


CONDITIONS = [
    Condition("15 labels per model", partial(reviewed, GOOD), effort=5),
    Condition("5 labels per model", partial(reviewed, GOOD, size=5)),
    Condition("30 labels per model", partial(reviewed, GOOD, size=30)),
    Condition("Twins present, main outcome", partial(with_twins, of_twins=False)),
    Condition("Twins present, their outcome", partial(with_twins, of_twins=True)),
    Condition("Encounters added after the draw", partial(late_arrivals, draw_again=False)),
    Condition("Different ones added, then a second draw", partial(late_arrivals, draw_again=True)),
    Condition("Review half finished", partial(unfinished, lagging=False)),
    Condition("Review half finished, ten models lag", partial(unfinished, lagging=True)),
    Condition("A tenth of the votes lost", partial(reviewed, World(lost_votes=0.1))),
    Condition("Rare outcome", partial(reviewed, World(rates=RARE))),
    Condition("Rates near a half", partial(reviewed, World(rates=MIDDLING))),
    Condition("Weak judges, rates near a half", partial(reviewed, replace(WEAK, rates=MIDDLING))),
    Condition("Weak judges", partial(reviewed, WEAK)),
    Condition("Half blind on all models", partial(reviewed, HALF_BLIND)),
    Condition("Half blind on all, rare outcome", partial(reviewed, replace(HALF_BLIND, rates=RARE))),
    Condition("Blind on all models", partial(reviewed, BLIND)),
    Condition("Blind on all, rare outcome", partial(reviewed, replace(BLIND, rates=RARE))),
    Condition("Blind on one model", partial(one_odd_model, BLIND), first_only=True, effort=3),
    Condition(
        "Blind on one, rare outcome", partial(one_odd_model, replace(BLIND, rates=RARE)), first_only=True, effort=3
    ),
    Condition("Silent on one, rate 10%", partial(one_odd_model, SILENT), first_only=True, effort=3),
]
