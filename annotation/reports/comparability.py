"""A study can always take more encounters, so it may come to pool things that differ. These say where."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Count

from encounters.library.titles import study_titles
from encounters.models import WorkState
from encounters.text import listed

from ..labels.loading import Ratings

_CONDITIONS = {
    "scenarios": "scenario",
    "variants": "variant",
    "number of turns": "batch__turns",
    "patient": "batch__patient__digest",
}


def comparability_cautions(ratings: Ratings) -> Iterator[str]:
    yield from _versions(ratings)
    yield from _conditions(ratings)


def _versions(ratings: Ratings) -> Iterator[str]:
    complete = ratings.study.encounters.filter(state=WorkState.COMPLETE)
    edited = []
    for field, record in (("scenario", "case"), ("variant", "variant_prompt")):
        versions = complete.values(field).annotate(versions=Count(record, distinct=True))
        if keys := versions.filter(versions__gt=1).values_list(field, flat=True):
            titles = getattr(study_titles(ratings.study), f"{field}s")
            edited += sorted(f"“{titles[key]}”" for key in keys)  # here, since databases sort names differently
    if edited:
        yield f"The study holds more than one version of {listed(edited)}. Rates pool the versions."


def _conditions(ratings: Ratings) -> Iterator[str]:
    """Failed encounters count here: they were asked for, and are reported apart."""
    differing = []
    for title, field in _CONDITIONS.items():
        # An import does not say who played the patient, or how many turns were allowed.
        known = ratings.study.encounters.exclude(batch=None) if "batch" in field else ratings.study.encounters.all()
        by_doctor = defaultdict(set)
        for doctor, value in known.values_list("doctor", field).distinct():
            by_doctor[doctor].add(value)
        if len({frozenset(values) for values in by_doctor.values()}) > 1:
            differing.append(f"{ratings.protocol.script.variant_noun}s" if field == "variant" else title)
    if differing:
        yield f"The models' encounters differ in their {listed(differing)}, so their rates are not comparable."
