"""The random sample of one model's encounters that physicians label."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Candidate:
    id: int
    stratum: int  # how many judges voted yes
    counts: bool  # whether the main outcome applies, so that it counts towards the sample's size
    probability: float  # of having been drawn so far; 0 if it was never eligible
    drawn: bool


@dataclass(frozen=True)
class Draw:
    probability: float  # every candidate's inclusion probability from now on
    chosen: tuple[int, ...]  # the newly drawn ids, ascending


def draw(candidates: Iterable[Candidate], *, size: int, seed: int) -> Draw:
    """Draw, or add to, a systematic sample of `size` in all, so that every candidate has one inclusion probability.

    That probability cannot fall, so after late arrivals the sample can be larger than `size`.
    """
    pool = sorted(candidates, key=lambda candidate: candidate.id)
    if size < 0:
        raise ValueError("The sample size cannot be negative.")
    if len({candidate.id for candidate in pool}) != len(pool):
        raise ValueError("Each candidate needs an id of its own.")
    if not all(0 <= candidate.probability <= 1 for candidate in pool):
        raise ValueError("A probability must lie between 0 and 1.")
    if not pool:
        return Draw(0.0, ())

    counting = sum(candidate.counts for candidate in pool) or len(pool)
    target = float(max(min(1, size / counting), *(candidate.probability for candidate in pool)))
    random = _generator(seed, target, pool)
    waiting = [candidate for candidate in pool if not candidate.drawn and candidate.probability < target]
    chosen = [
        chosen_id
        for counts in (True, False)
        for chosen_id in _systematic([each for each in waiting if each.counts == counts], target, random)
    ]
    return Draw(target, tuple(sorted(chosen)))


def _generator(seed: int, target: float, pool: list[Candidate]) -> np.random.Generator:
    """A later draw has to be independent of the draw before it, even when the caller passes the same seed."""
    state = np.array([(each.stratum, each.probability, target) for each in pool], dtype="<f8")
    return np.random.default_rng(int.from_bytes(hashlib.sha256(f"{seed}:".encode() + state.tobytes()).digest()))


def _systematic(waiting: list[Candidate], target: float, random: np.random.Generator) -> list[int]:
    if not waiting:
        return []
    ordered = sorted((waiting[index] for index in random.permutation(len(waiting))), key=lambda each: each.stratum)
    earlier = np.array([each.probability for each in ordered])
    # Passed over with probability 1 - earlier, a candidate needs this chance now to reach the target overall.
    # Rounding keeps a whole-numbered total whole, and so the sample's size exact.
    edges = np.round(np.cumsum((target - earlier) / (1 - earlier)), 9)
    hits = np.diff(np.floor(edges + random.random()), prepend=0)
    return [each.id for each, hit in zip(ordered, hits, strict=True) if hit]
