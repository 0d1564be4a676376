"""The models that a site admin has set up, from which other admins launch."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction

from ..errors import InputError
from ..library.versions import save_version
from ..llm.connections import Connection
from ..llm.endpoints import set_terms
from ..llm.keys import check_model_name, check_pair_allowed
from ..models import ModelSettings, Probe
from ..people import User
from ..permissions import require_site_admin
from ..text import digest
from .plans import Seat


@transaction.atomic
def save_model(*, fields: dict[str, Any], record: ModelSettings | None = None, by: User | None) -> ModelSettings:
    """Add a model, or a new version of `record`. `fields` are those of a model in a plan."""
    require_site_admin(by)
    seat = Seat(**{key: value for key, value in fields.items() if value not in ("", None)})
    check_model_name(seat.model)
    before = Connection(**record.content) if record else None
    if before is None or (before.api_base, before.api_key_env) != (seat.api_base, seat.api_key_env):
        check_pair_allowed(seat)
    if record is None and ModelSettings.objects.filter(name=seat.name).exists():
        raise InputError(f"There is already a model named “{seat.name}”. Edit it, or choose another name.")
    saved = save_version(ModelSettings, name=seat.name, content=seat.content(), by=by)
    # Another name for a known model must not wipe its price by leaving the fields empty.
    known = record is not None and record.endpoint == saved.endpoint
    set_terms(endpoint=saved.endpoint, terms=seat.terms(only_given=not known), by=by)
    return saved


def start_connection_test(*, settings: ModelSettings, by: User | None) -> Probe:
    """Queue one short call, which a worker makes."""
    require_site_admin(by)
    return Probe.objects.create(settings=settings)


def require_known_models(seats: Iterable[Seat], by: User | None) -> None:
    """A model's settings say where a key is sent, so only a site admin may launch ones that are not yet stored."""
    digests = {digest(seat.content()) for seat in seats}
    if digests - set(ModelSettings.objects.filter(digest__in=digests).values_list("digest", flat=True)):
        require_site_admin(by)
