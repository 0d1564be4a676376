"""Imagined studies whose true rates are known, sampled with the app's own draw."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from annotation.stats.calibration import Observations
from annotation.stats.ratings import MISSING, Ints
from annotation.stats.sampling import Candidate, draw

MODELS = 20
JUDGES = 3
CORRELATION = 0.5  # between judges' latent errors: they find the same encounters hard

Range = tuple[float, float]


@dataclass(frozen=True)
class World:
    """Rates follow a beta distribution; each judge's accuracy on each model is uniform on its range."""

    rates: Range = (0.3, 0.3)
    sensitivity: Range = (0.85, 0.99)
    specificity: Range = (0.85, 0.99)
    lost_votes: float = 0.0


@dataclass(frozen=True)
class Model:
    rate: float  # the chance of the outcome, which an interval should cover
    truth: NDArray[np.bool_]
    yes: Ints
    cast: Ints
    sample: list[Candidate]


def imagine(world: World, random: np.random.Generator) -> Model:
    size = int(random.integers(76, 101))
    rate = float(random.beta(*world.rates))
    truth = random.random(size) < rate
    accuracy = np.where(
        truth[:, None], random.uniform(*world.sensitivity, JUDGES), random.uniform(*world.specificity, JUDGES)
    )
    shared, own = random.normal(size=(size, 1)), random.normal(size=(size, JUDGES))
    right = np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own < ndtri(accuracy)
    cast = random.random((size, JUDGES)) >= world.lost_votes
    return unsampled(rate, truth, ((right == truth[:, None]) & cast).sum(axis=1), cast.sum(axis=1))


def imagine_study(world: World, random: np.random.Generator) -> list[Model]:
    return [imagine(world, random) for _ in range(MODELS)]


def unsampled(rate: float, truth: NDArray[np.bool_], yes: Ints, cast: Ints) -> Model:
    return Model(rate, truth, yes, cast, [Candidate(i, v, True, 0.0, False) for i, v in enumerate(yes.tolist())])


def drawn_to(candidates: list[Candidate], size: int, random: np.random.Generator) -> list[Candidate]:
    result = draw(candidates, size=size, seed=int(random.integers(2**32)))
    chosen = set(result.chosen)
    return [Candidate(c.id, c.stratum, c.counts, result.probability, c.drawn or c.id in chosen) for c in candidates]


def sampled(model: Model, size: int, random: np.random.Generator, *, first: int | None = None) -> Model:
    """The model after a draw among its `first` encounters; the rest have not arrived yet."""
    present = model.sample[:first]
    return replace(model, sample=drawn_to(present, size, random) + model.sample[len(present) :])


def observe(models: list[Model], *, judges: int = JUDGES) -> Observations:
    drawn = np.array([candidate.drawn for model in models for candidate in model.sample])
    return Observations(
        groups=[f"{number:02}" for number, model in enumerate(models) for _ in model.sample],
        yes_votes=np.concatenate([model.yes for model in models]).tolist(),
        votes_cast=np.concatenate([model.cast for model in models]).tolist(),
        labels=np.where(drawn, np.concatenate([model.truth for model in models]), MISSING).tolist(),
        probabilities=[candidate.probability for model in models for candidate in model.sample],
        judges=judges,
    )
