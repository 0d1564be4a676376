"""Saving and finding versions of cases, prompts, model settings and rubrics."""

from datetime import datetime
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from .. import audit, registry
from ..errors import InputError
from ..models import Case, Prompt, Versioned
from ..people import User
from ..permissions import require_scenario_writer, require_site_admin
from ..scripts.base import OneTurnScript
from ..text import digest

V = TypeVar("V", bound=Versioned)


def latest(model: type[V], **filters: Any) -> QuerySet[V]:
    """The newest version under each name, retired or not, in the order of saving."""
    return _newest(model._default_manager.all()).filter(**filters)


def _newest(records: QuerySet[V]) -> QuerySet[V]:
    same = {field: OuterRef(field) for field in ("name", *records.model.SCOPE)}
    newer = records.filter(version__gt=OuterRef("version"), **same)
    return records.filter(~Exists(newer)).order_by("pk")


def current(model: type[V], *, shipped_by: datetime | None = None, **filters: Any) -> QuerySet[V]:
    """What a new batch may use. With `shipped_by`, built-in versions that came after that moment are passed over."""
    records = model._default_manager.all()
    if shipped_by:
        records = records.exclude(built_in=True, created_at__gt=shipped_by)
    return _newest(records).filter(retired=False, **filters)


def versions_of(record: V) -> QuerySet[V]:
    same = {field: getattr(record, field) for field in ("name", *record.SCOPE)}
    return type(record)._default_manager.filter(**same).order_by("-version")


@transaction.atomic
def save_version(
    model: type[V], *, name: str, content: dict[str, Any], by: User | None, built_in: bool = False, **scope: str
) -> V:
    """Make this content the newest version, unless it already is. What was retired stays retired."""
    last = latest(model, name=name, **scope).first()
    if last and last.digest == digest(content):
        return last
    record = model._default_manager.create(
        name=name,
        version=last.version + 1 if last else 1,
        content=content,
        digest=digest(content),
        built_in=built_in,
        retired=bool(last and last.retired),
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
    if retired and isinstance(record, Prompt):
        _check_can_be_spared(record)
    if versions_of(record).exclude(retired=retired).update(retired=retired):
        audit.record(f"{record._meta.model_name}.{'retired' if retired else 'restored'}", record.name, by=by)


def _check_can_be_spared(prompt: Prompt) -> None:
    script = registry.script_for(prompt.protocol)
    refusal = f"“{prompt.content['title']}” cannot be retired."
    if prompt.role == Prompt.Role.DOCTOR and prompt.name == script.default_prompt:
        raise InputError(f"{refusal} Plans that name no prompt use it.")
    if prompt.role != Prompt.Role.VARIANT:
        return
    if isinstance(script, OneTurnScript) and prompt.name == script.baseline:
        raise InputError(f"{refusal} Every other {script.variant_noun} is compared with it.")
    if not current(Prompt, protocol=prompt.protocol, role=prompt.role).exclude(name=prompt.name).exists():
        raise InputError(f"{refusal} A batch needs at least one {script.variant_noun}.")
