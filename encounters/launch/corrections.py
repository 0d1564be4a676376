"""Corrects a model's timeout, key or address where it is in use, without making another doctor, patient or judge.

Settings never change once saved, so a correction points whatever uses them at a newer version.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from .. import audit
from ..library.versions import save_version, versions_of
from ..llm import endpoints
from ..llm.connections import CORRECTABLE, Connection, model_identity, without
from ..llm.ledger import PROBE
from ..models import Batch, Doctor, Endpoint, Leased, ModelCall, ModelSettings, Study, WorkState
from ..people import User
from ..studies import lock_study
from ..text import digest
from ..work.leases import ENDED, held
from .plans import Plan, Seat, parse_plan
from .seats import require_known_models, settings_for, shared_settings, stored_settings

Content = dict[str, Any]
_ADDRESS = "api_base"


class Use(NamedTuple):
    """A row of a study that points at settings: a doctor, a judge, or a batch with its patient."""

    row: Any
    field: str

    @property
    def settings(self) -> ModelSettings:
        return getattr(self.row, self.field)


def has_replied(study: Study, content: Content) -> bool:
    """Whether the study holds anything that this model said at this address. A test call's reply is no result."""
    route = Endpoint.route(content)
    reached = Endpoint.objects.filter(model=route["model"], api_base=route[_ADDRESS])
    return (
        study.calls.filter(settings__endpoint__in=reached, cause="").exclude(role=PROBE).exists()
        or study.encounters.filter(batch=None, doctor__settings__endpoint__in=reached).exists()
    )


def differs_only_in_address(old: Content, new: Content) -> bool:
    same_otherwise = model_identity(without(old, _ADDRESS)) == model_identity(without(new, _ADDRESS))
    return same_otherwise and old.get(_ADDRESS) != new.get(_ADDRESS)


def is_same_model(study: Study, old: Content, new: Content) -> bool:
    """Whether `new` is `old`, or a correction of it that this study can take."""
    if differs_only_in_address(old, new):
        return not has_replied(study, old)
    return model_identity(old) == model_identity(new)


def _uses(study: Study | None = None, **filters: Any) -> Iterator[Use]:
    """Judges belong to a higher package, so the tables are found by their relations. A call keeps what it was sent."""
    for relation in ModelSettings._meta.get_fields(include_hidden=True):
        table: Any = relation.related_model
        if relation.one_to_many and table is not ModelCall and hasattr(table, "study"):
            field = relation.remote_field.name  # type: ignore[union-attr]
            rows = table._default_manager.filter(**{f"{field}__{key}": value for key, value in filters.items()})
            if study:
                rows = rows.filter(study=study)
            yield from (Use(row, field) for row in rows.select_related("study", f"{field}__endpoint"))


def studies_with_earlier_settings(record: ModelSettings) -> list[Study]:
    """Those that an edit of this model has not reached, since it could change replies."""
    uses = _uses(name=record.name)
    studies = {use.row.study for use in uses if use.settings.digest != record.digest and not use.row.study.internal}
    return sorted(studies, key=lambda study: study.slug)


def edited_since(plan: Plan) -> list[str]:
    """The names of the plan's models that have a newer version than the one that it holds."""
    used = filter(None, map(stored_settings, plan.models))
    return list(dict.fromkeys(each.name for each in used if versions_of(each)[0].digest != each.digest))


def save_and_correct(*, record: ModelSettings, content: Content, by: User | None) -> ModelSettings:
    """Save an edit of `record`, and carry its corrections to every study that uses any version of that model."""

    def corrected(study: Study, old: Content) -> ModelSettings | None:
        new = _with_edit(old, record.content, content)
        if new == old or not is_same_model(study, old, new):
            return None
        known = versions_of(record).filter(digest=digest(new)).first()
        return known or save_version(ModelSettings, name=record.name, content=new, by=by)

    def for_seat(study: Study, role: str, seat: Seat) -> ModelSettings | None:
        stored = stored_settings(seat)
        return corrected(study, seat.content()) if stored and stored.name == record.name else None

    for study in Study.objects.order_by("pk"):
        uses = _uses(study, name=record.name)
        moves = [(use, new) for use in uses if (new := corrected(study, use.settings.content))]
        _correct(study, moves, partial(for_seat, study), by)
    saved = save_version(ModelSettings, name=record.name, content=content, by=by)  # last, so that it is the newest
    for use in _uses(name=record.name, digest=saved.digest):  # an edit may go back to an earlier version's content
        _repoint(use, saved)
    return saved


def _with_edit(old: Content, before: Content, after: Content) -> Content:
    """`old`, with what the edit corrected. A key goes only to the address that it was allowed for."""
    if any(old.get(name) != before.get(name) for name in ("model", _ADDRESS, "api_key_env")):
        return old
    if after["model"] != before["model"]:
        return old
    edited = [name for name in (*CORRECTABLE, _ADDRESS) if before.get(name) != after.get(name)]
    return without(old, *edited) | {name: after[name] for name in edited if name in after}


def correct_from_plan(*, study: Study, plan: Plan, by: User | None) -> None:
    """Give the study's doctors, patient and judges what the plan corrects in them."""
    seats = {(role, seat.name): seat for role, seat in plan.seats()}

    def corrected(role: str, name: str, old: Content) -> ModelSettings | None:
        seat = seats.get((role, name))
        if seat is None or seat.content() == old or not is_same_model(study, old, seat.content()):
            return None
        require_known_models([seat], by)
        return shared_settings(seat, by=by) if role == "doctor" else settings_for(seat, by=by)

    moves = []
    for use in _uses(study, isnull=False):
        if new := corrected(*_seat_of(use), use.settings.content):
            _carry_terms(use.settings.endpoint, new.endpoint)
            moves.append((use, new))
    _correct(study, moves, lambda role, seat: corrected(role, seat.name, seat.content()), by)


def _seat_of(use: Use) -> tuple[str, str]:
    """The role and the name that a plan gives it."""
    if isinstance(use.row, Doctor):
        return "doctor", use.row.name
    return "patient" if isinstance(use.row, Batch) else "judge", use.settings.name


def _correct(
    study: Study,
    moves: list[tuple[Use, ModelSettings]],
    for_seat: Callable[[str, Seat], ModelSettings | None],
    by: User | None,
) -> None:
    """Call it before the study is locked: workers lock an endpoint first, too."""
    for old, new in {use.settings: new for use, new in moves}.items():
        endpoints.recall_work(old.endpoint)
        endpoints.try_now(new.endpoint)
    lock_study(study)
    for use, new in moves:
        _repoint(use, new)
    replaced = {new: use.settings.content for use, new in moves}
    for batch in study.batches.all():
        replaced |= _correct_plan(batch, for_seat)
    for new, old in replaced.items():
        audit.record("model.corrected", new.name, by=by, study=study, old=old, new=dict.fromkeys(old) | new.content)


def _carry_terms(old: Endpoint, new: Endpoint) -> None:
    """A plan need not repeat a price or a limit, so under another key or address the model keeps them."""
    row = Endpoint.objects.filter(pk=new.pk)
    row.filter(concurrency=None).update(concurrency=old.concurrency)
    row.filter(input_usd_per_million=None).update(
        input_usd_per_million=old.input_usd_per_million,
        output_usd_per_million=old.output_usd_per_million,
        cached_usd_per_million=old.cached_usd_per_million,
    )


def _repoint(use: Use, new: ModelSettings) -> None:
    with suppress(IntegrityError), transaction.atomic():  # the study may have this very judge as well
        type(use.row)._default_manager.filter(pk=use.row.pk).update(**{use.field: new})
    if use.settings.endpoint.api_base != new.endpoint.api_base:
        for work in _work_of(use.row):  # a late reply from the wrong address must not be kept
            work.filter(held()).update(**ENDED)


def _work_of(row: Model) -> Iterator[QuerySet[Any]]:
    for relation in row._meta.related_objects:
        table: Any = relation.related_model
        if issubclass(table, Leased):
            yield table._default_manager.filter(**{relation.field.name: row})


def _correct_plan(batch: Batch, for_seat: Callable[[str, Seat], ModelSettings | None]) -> dict[ModelSettings, Content]:
    """Trying a batch again checks the models in its plan, so that is corrected too. Returns what it replaced."""
    plan = parse_plan(batch.plan)
    was_current = batch.digest == plan.digest()
    corrections = [(seat, new) for role, seat in plan.seats() if (new := for_seat(role, seat))]
    replaced = {new: seat.content() for seat, new in corrections}
    if not corrections:
        return replaced
    for seat, new in corrections:
        checks = batch.probes.filter(state=WorkState.PENDING, settings__digest=digest(seat.content()))
        checks.update(settings=new, **ENDED)
        for name in Connection.model_fields:
            setattr(seat, name, new.content.get(name))
    batch.plan = plan.content()
    if was_current and not batch.study.batches.filter(digest=plan.digest()).exists():
        batch.digest = plan.digest()
    batch.save(update_fields=["plan", "digest"])
    return replaced
