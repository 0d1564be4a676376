"""Making, finding and changing studies."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from . import audit, registry
from .errors import InputError
from .jobs.running import cover, free_the_name
from .models import Doctor, Member, Role, Study
from .people import User
from .permissions import require_role, require_site_admin
from .text import listed

SETTINGS = ("title", "budget_usd", "concurrency")


def visible_studies() -> QuerySet[Study]:
    return Study.objects.filter(internal=False)


def study_named(slug: str) -> Study:
    study = visible_studies().filter(slug=slug).first() if slug.isprintable() else None
    if study is None:
        known = listed(visible_studies().values_list("slug", flat=True)) or "none yet"
        raise InputError(f"There is no study “{slug}”. Studies: {known}.")
    return study


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise InputError(f"“{slug}” cannot be a short name. Use up to 60 letters, digits, hyphens and underscores.")


def find_study(slug: str, protocol: str | None) -> Study | None:
    """The study of this name, if there is one yet; it must be of the protocol asked for."""
    check_slug(slug)
    study = visible_studies().filter(slug=slug).first()
    if study and protocol and study.protocol != protocol:
        raise InputError(f"Study “{slug}” uses the {study.protocol} protocol, not {protocol}. Choose another study.")
    return study


@transaction.atomic
def create_study(*, slug: str, title: str = "", protocol: str = registry.DEFAULT_PROTOCOL, by: User | None) -> Study:
    require_site_admin(by)
    check_slug(slug)
    registry.protocol_named(protocol)
    free_the_name(slug)
    # Releases go in a folder named after the study, and some file systems ignore case.
    if twin := Study.objects.filter(slug__iexact=slug).first():
        raise InputError(f"There is already a study “{twin.slug}”.")
    study = Study.objects.create(slug=slug, title=title or slug, protocol=protocol)
    cover(study)  # one that an import makes appears with the rest of it
    if by:
        Member.objects.create(study=study, user=by, role=Role.ADMIN)
    audit.record("study.created", study, by=by, study=study)
    return study


def require_admin_of(slug: str, by: User | None) -> None:
    """For an action that makes its study if need be, which only a site admin may."""
    study = visible_studies().filter(slug=slug).first() if slug.isprintable() else None
    if study is None:
        require_site_admin(by)
    else:
        require_role(study, by)


def open_study(*, slug: str, protocol: str | None = None, by: User | None) -> Study:
    """The study of this name, made if need be."""
    require_admin_of(slug, by)
    return find_study(slug, protocol) or create_study(slug=slug, protocol=protocol or registry.DEFAULT_PROTOCOL, by=by)


@transaction.atomic
def change_study(
    *,
    study: Study,
    changes: Mapping[str, Any],
    scores: Mapping[Doctor, float | None] | None = None,
    by: User | None,
) -> None:
    """Change some of the study's `SETTINGS`, and its doctors' benchmark scores."""
    require_role(study, by)
    if unknown := [name for name in changes if name not in SETTINGS]:
        raise InputError(f"A study has no setting named {listed(unknown)}. Choose from {listed(SETTINGS)}.")
    lock_study(study)
    study.refresh_from_db()
    old = {name: getattr(study, name) for name in changes}
    new = dict(changes)
    Study.objects.filter(pk=study.pk).update(**changes)
    study.refresh_from_db()
    for doctor, score in (scores or {}).items():
        study.doctors.filter(pk=doctor.pk).update(benchmark_score=score)
        old[f"score of {doctor.name}"] = doctor.benchmark_score
        new[f"score of {doctor.name}"] = score
    if old != new:
        audit.record("study.changed", study, by=by, study=study, old=old, new=new)


def lock_study(study: Study) -> None:
    """Make other transactions that change this study wait. SQLite has one writer anyway."""
    Study.objects.select_for_update(no_key=True).values("pk").get(pk=study.pk)
