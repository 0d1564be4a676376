"""Decides which due work starts next, within each study's limit and each model's.

A lane is one doctor's encounters in a batch, one judge's verdicts, or one model's probes. A free place goes to the lane
with the least in flight, so a slow model keeps its share and no more.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from annotation.judging.run import due_verdicts
from annotation.models import Rater, Review
from annotation.tasks import run_judge
from encounters.models import Batch, BatchState, Encounter, ModelSettings, Probe, Study, WorkState
from encounters.models.statements import writing
from encounters.tasks import run_encounter, run_probe
from encounters.work.leases import Lease, claim, free, held

from . import locks

PROBES_AT_ONCE = 8  # of those that belong to no study

Load = Counter[Hashable]


@dataclass(frozen=True)
class Lane:
    task: Any
    work: QuerySet[Any]
    key: Hashable
    rank: tuple[int, int]  # breaks ties: probes, then verdicts, then the oldest
    limits: dict[Hashable, int]  # each piece of its work counts toward all of these

    def fits(self, load: Load) -> bool:
        return all(load[key] < limit for key, limit in self.limits.items())

    def add_to(self, load: Load) -> None:
        load.update([self.key, *self.limits])


def current_load() -> Load:
    """What all workers have in flight. An encounter counts toward its patient's model too, which it calls in turn."""
    load: Load = Counter()

    def count(lane: Hashable, study: int | None, *endpoints: int | None) -> None:
        load.update({lane, ("study", study), *(("endpoint", each) for each in endpoints)})

    played = ("batch", "doctor", "study", "doctor__settings__endpoint", "batch__patient__endpoint")
    for batch, doctor, *rest in Encounter.objects.filter(held()).values_list(*played):
        count(("doctor", batch, doctor), *rest)
    heard = Review.objects.filter(held()).exclude(rater__kind__in=Rater.PHYSICIAN_KINDS)
    for judge, *rest in heard.values_list("rater", "rater__study", "rater__settings__endpoint"):
        count(("judge", judge), *rest)
    for settings, *rest in Probe.objects.filter(held()).values_list("settings", "batch__study", "settings__endpoint"):
        count(("probe", settings), *rest)
    return load


def lanes_of(study: Study) -> Iterator[Lane]:
    """Those with work that is due."""
    for batch in unfinished_batches().filter(study=study).select_related("patient__endpoint"):
        if batch.state == BatchState.CHECKING:
            yield from probe_lanes(batch.probes.all(), study)
            continue
        for doctor, first in _with_work(study.doctors.all(), batch.encounters.all(), "doctor"):
            limits = _limits(study, doctor.settings, batch.patient)
            work = batch.encounters.filter(doctor=doctor)
            yield Lane(run_encounter, work, ("doctor", batch.pk, doctor.pk), (2, first), limits)
    verdicts = due_verdicts()
    for judge, first in _with_work(study.raters.filter(Q(built_in=True) | ~Q(settings=None)), verdicts, "rater"):
        limits = _limits(study, judge.settings)
        yield Lane(run_judge, verdicts.filter(rater=judge), ("judge", judge.pk), (1, first), limits)


def probe_lanes(probes: QuerySet[Probe], study: Study | None) -> Iterator[Lane]:
    """A connection test waits for no model's limit, since it is how a paused model is found to work again."""
    wanted = ModelSettings.objects.filter(pk__in=probes.filter(free()).values("settings")).select_related("endpoint")
    for settings in wanted:
        own, key = probes.filter(settings=settings), ("probe", settings.pk)
        tests = own.filter(request__isnull=True)
        work, limits = (tests, _limits(study)) if tests.filter(free()).exists() else (own, _limits(study, settings))
        yield Lane(run_probe, work, key, (0, settings.pk), limits)


def unfinished_batches() -> QuerySet[Batch]:
    pending = Encounter.objects.filter(batch=OuterRef("pk"), state=WorkState.PENDING)
    return Batch.objects.filter(Q(state=BatchState.CHECKING) | Q(Exists(pending), state=BatchState.STARTED))


def _with_work(owners: QuerySet[Any], work: QuerySet[Any], field: str) -> Iterator[tuple[Any, int]]:
    first = Subquery(work.filter(free(), **{field: OuterRef("pk")}).order_by("pk").values("pk")[:1])
    owners = owners.select_related("settings__endpoint").annotate(first=first)
    return ((owner, owner.first) for owner in owners if owner.first)


def _limits(study: Study | None, *models: ModelSettings | None) -> dict[Hashable, int]:
    most = study.concurrency if study else PROBES_AT_ONCE
    return {
        ("study", study and study.pk): most,
        **{("endpoint", each.endpoint_id): each.endpoint.limit(most) for each in models if each},
    }


def claim_what_fits(lanes: list[Lane], load: Load) -> list[tuple[Any, Lease]]:
    """Returns each piece of work with its task."""
    chosen = list(_choose(lanes, load))
    if not chosen:
        return []
    with writing():
        # Counted again, one worker at a time, or two of them would each fill the same free places.
        locks.hold_until_commit(locks.CLAIMING)
        load = current_load()
        wanted: dict[Any, list[int]] = {}
        for lane, pk in chosen:
            if lane.fits(load):
                lane.add_to(load)
                wanted.setdefault((lane.task, lane.work.model), []).append(pk)
        return [(task, lease) for (task, model), pks in wanted.items() for lease in claim(model, pks)]


def _choose(lanes: list[Lane], load: Load) -> Iterator[tuple[Lane, int]]:
    waiting: dict[int, deque[int]] = {}
    while lanes := [lane for lane in lanes if lane.fits(load) and waiting.get(id(lane), True)]:
        lane = min(lanes, key=lambda each: (load[each.key], each.rank))
        if id(lane) not in waiting:
            room = min(limit - load[key] for key, limit in lane.limits.items())
            waiting[id(lane)] = deque(lane.work.filter(free()).order_by("pk").values_list("pk", flat=True)[:room])
        if waiting[id(lane)]:
            lane.add_to(load)
            yield lane, waiting[id(lane)].popleft()
