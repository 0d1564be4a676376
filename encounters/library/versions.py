"""Saving and finding versions of cases, prompts, model settings and rubrics."""

from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from .. import audit
from ..models import Case, Prompt, Versioned
from ..people import User
from ..permissions import require_scenario_writer, require_site_admin
from ..text import digest

V = TypeVar("V", bound=Versioned)


def latest(model: type[V], **filters: Any) -> QuerySet[V]:
    """The newest version under each name, retired or not, in the order of saving."""
    same = {field: OuterRef(field) for field in ("name", *model.SCOPE)}
    newer = model._default_manager.filter(version__gt=OuterRef("version"), **same)
    return model._default_manager.filter(~Exists(newer), **filters).order_by("pk")


def current(model: type[V], **filters: Any) -> QuerySet[V]:
    """What a new batch may use."""
    return latest(model, retired=False, **filters)


def versions_of(record: V) -> QuerySet[V]:
    same = {field: getattr(record, field) for field in ("name", *record.SCOPE)}
    return type(record)._default_manager.filter(**same).order_by("-version")


@transaction.atomic
def save_version(
    model: type[V], *, name: str, content: dict[str, Any], by: User | None, built_in: bool = False, **scope: str
) -> V:
    """Make this content the newest version, unless it already is."""
    last = latest(model, name=name, **scope).first()
    if last and last.digest == digest(content):
        return last
    record = model._default_manager.create(
        name=name,
        version=last.version + 1 if last else 1,
        content=content,
        digest=digest(content),
        built_in=built_in,
        created_by=by,
        **{field: getattr(last, field) for field in model.INHERITED if last},
        **scope,
    )
    if not built_in:
        audit.record(f"{model._meta.model_name}.saved", record, by=by, old=last and last.digest, new=record.digest)
    return record


def ensure_version(model: type[V], *, name: str, content: dict[str, Any], by: User | None, **scope: str) -> V:
    """Any version with this content, so that running an old plan does not undo a later edit."""
    known = model._default_manager.filter(name=name, digest=digest(content), **scope).order_by("version").first()
    return known or save_version(model, name=name, content=content, by=by, built_in=False, **scope)


def install_built_in(model: type[V], *, name: str, content: dict[str, Any], **scope: str) -> V:
    """Bring a built-in record up to date. One that a user has edited or retired is theirs, and stays."""
    last = latest(model, name=name, **scope).first()
    if last and (last.retired or not last.built_in):
        return last
    return save_version(model, name=name, content=content, by=None, built_in=True, **scope)


@transaction.atomic
def set_retired(*, record: Versioned, retired: bool, by: User) -> None:
    if isinstance(record, Case | Prompt):
        require_scenario_writer(by)
    else:
        require_site_admin(by)
    versions_of(record).update(retired=retired)
    audit.record(f"{record._meta.model_name}.{'retired' if retired else 'restored'}", record.name, by=by)
