"""Draws the encounters that physicians review, and keeps each one's chance of being drawn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random

from django.db import transaction

from encounters import audit
from encounters.errors import InputError
from encounters.models import Study
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study
from encounters.text import derive_seed

from ..labels.loading import Ratings, load_ratings
from ..models import Sample, SampleEntry
from ..rated import Rated
from ..rubrics import WHOLE
from ..stats.sampling import Candidate, draw
from .assignments import enqueue
from .pace import hours_to_read

DEFAULT_PER_MODEL = 15
DEFAULT_REVIEWS = 2
MOST_REVIEWS = 20


@dataclass(frozen=True)
class Inclusion:
    probability: float = 0
    drawn: bool = False


@dataclass(frozen=True)
class SamplePlan:
    inclusions: dict[int, Inclusion]  # of every eligible encounter, after this draw
    drawn: list[Rated]  # by this draw or an earlier one
    new: int
    reviews: int  # still to be given
    hours: float


def latest_sample(study: Study) -> Sample | None:
    return study.samples.order_by("-number").first()


def inclusions_of(study: Study) -> dict[int, Inclusion]:
    """An encounter that came after the last draw is not among them."""
    rows = SampleEntry.objects.filter(sample=latest_sample(study)).values_list("encounter", "probability", "drawn")
    return {encounter: Inclusion(probability, drawn) for encounter, probability, drawn in rows}


def by_model(encounters: Iterable[Rated]) -> dict[str, list[Rated]]:
    groups = defaultdict(list)
    for encounter in encounters:
        groups[encounter.doctor_model].append(encounter)
    return dict(sorted(groups.items()))


def _check_size(encounters: int, reviews: int) -> None:
    if not 1 <= encounters < 2**31 or not 1 <= reviews <= MOST_REVIEWS:
        raise InputError(f"Ask for 1 to {2**31 - 1:,} encounters, and for 1 to {MOST_REVIEWS} reviews of each.")


def plan_sample(ratings: Ratings, *, per_model: int, reviews: int, seed: int) -> SamplePlan:
    """What a draw would give. `per_model` is the total, so a later draw tops an earlier one up."""
    _check_size(per_model, reviews)
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}.")
    if not ratings.encounters:
        raise InputError(f"Study “{ratings.study}” has no complete encounter to draw from.")
    before, outcome = inclusions_of(ratings.study), ratings.protocol.main_outcome
    draws = ratings.study.samples.count()
    inclusions: dict[int, Inclusion] = {}
    for model, encounters in by_model(ratings.encounters).items():
        earlier = {each.pk: before.get(each.pk, Inclusion()) for each in encounters}
        candidates = [
            Candidate(
                id=each.pk,
                stratum=sum(outcome.derive(vote) is True for vote in each.votes),
                counts=outcome.applies(each.key),
                probability=earlier[each.pk].probability,
                drawn=earlier[each.pk].drawn,
            )
            for each in encounters
        ]
        result = draw(candidates, size=per_model, seed=derive_seed(seed, model, draws))
        chosen = set(result.chosen)
        inclusions |= {pk: Inclusion(result.probability, was.drawn or pk in chosen) for pk, was in earlier.items()}
    drawn = [each for each in ratings.encounters if inclusions[each.pk].drawn]
    asked = dict(ratings.study.queue.values_list("encounter", "wanted"))  # a later draw never asks for fewer
    owed = [(each, max(max(reviews, asked.get(each.pk, 0)) - len(each.physicians), 0)) for each in drawn]
    return SamplePlan(
        inclusions=inclusions,
        drawn=drawn,
        new=len(drawn) - sum(inclusion.drawn for inclusion in before.values()),
        reviews=sum(count for _, count in owed),
        hours=hours_to_read(ratings.study, sum(each.words * count for each, count in owed)),
    )


@transaction.atomic
def draw_sample(*, study: Study, per_model: int, reviews: int, seed: int, by: User | None) -> SamplePlan:
    require_role(study, by)
    lock_study(study)
    plan = plan_sample(load_ratings(study), per_model=per_model, reviews=reviews, seed=seed)
    _store(study, plan.inclusions, seed=seed, per_model=per_model, by=by)
    if places := enqueue(study, mixed_order(plan.drawn, seed), reviews):
        audit.record("reviews.requested", study, by=by, study=study, new={"each": reviews, "added": places})
    return plan


def split_encounters(ratings: Ratings) -> list[Rated]:
    """Those on which the panel's judges differ, and that no physician has been asked to read."""
    queued = set(ratings.study.queue.values_list("encounter", flat=True))
    items = [(WHOLE, question.key) for question in ratings.rubric.asked("judges", "encounter")]
    return [
        each
        for each in ratings.encounters
        if each.pk not in queued and any(len({vote[item] for vote in each.votes if item in vote}) > 1 for item in items)
    ]


@transaction.atomic
def queue_splits(*, study: Study, count: int, reviews: int, by: User | None) -> int:
    """For error analysis. They are served after the random sample and have no part in it, so they calibrate nothing."""
    require_role(study, by)
    _check_size(count, reviews)
    lock_study(study)
    order = mixed_order(split_encounters(load_ratings(study)), seed=0)
    chosen = sorted(order, key=order.__getitem__)[:count]
    enqueue(study, {pk: 1 + order[pk] for pk in chosen}, reviews)
    audit.record("splits.queued", study, by=by, study=study, new=len(chosen))
    return len(chosen)


@transaction.atomic
def declare_random(*, study: Study, labeled: set[int], by: User | None) -> None:
    """Take imported labels to be of a simple random sample of each model."""
    require_role(study, by)
    lock_study(study)
    ratings, before = load_ratings(study, judges=False), inclusions_of(study)
    # Twins apart: the other team may have left them out, which must not lower the chance of the rest.
    groups = defaultdict(list)
    for each in ratings.encounters:
        groups[each.doctor_model, ratings.protocol.main_outcome.applies(each.key)].append(each)
    inclusions: dict[int, Inclusion] = {}
    for encounters in groups.values():
        earlier = {each.pk: before.get(each.pk, Inclusion()) for each in encounters}
        drawn = {pk for pk, was in earlier.items() if was.drawn or pk in labeled}
        if before.keys() & earlier.keys() and all(earlier[pk].drawn for pk in drawn):
            inclusions |= {pk: was for pk, was in earlier.items() if pk in before}  # nothing new for this group
        else:
            inclusions |= {pk: Inclusion(len(drawn) / len(earlier), pk in drawn) for pk in earlier}
    _store(study, inclusions, seed=None, per_model=None, by=by)


def _store(
    study: Study, inclusions: Mapping[int, Inclusion], *, seed: int | None, per_model: int | None, by: User | None
) -> None:
    if inclusions == inclusions_of(study):
        return
    number = study.samples.count() + 1
    sample = Sample.objects.create(study=study, number=number, seed=seed, per_model=per_model, created_by=by)
    SampleEntry.objects.bulk_create(
        (
            SampleEntry(sample=sample, encounter_id=pk, probability=each.probability, drawn=each.drawn)
            for pk, each in inclusions.items()
        ),
        500,
    )
    drawn = sum(each.drawn for each in inclusions.values())
    audit.record("sample.drawn", f"sample {number}", by=by, study=study, new={"seed": seed, "drawn": drawn})


def mixed_order(encounters: Iterable[Rated], seed: int) -> dict[int, float]:
    """Positions from 0 to 1 that spread each model evenly, so a half-finished review is still a balanced sample."""
    positions: dict[int, float] = {}
    for model, group in by_model(encounters).items():
        random = Random(derive_seed(seed, model, "order"))
        random.shuffle(group)
        positions |= {each.pk: (rank + random.random()) / len(group) for rank, each in enumerate(group)}
    return positions
