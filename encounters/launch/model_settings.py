"""The models that a site admin has set up, from which other admins launch."""

from typing import Any

from django.db import transaction

from ..errors import ConflictError, InputError
from ..library.versions import latest, save_version, versions_of
from ..llm.connections import Connection
from ..llm.endpoints import set_terms
from ..llm.keys import check_address_allowed, check_model_name, check_pair_allowed
from ..llm.prices import entered_price
from ..llm.rejections import forget
from ..models import Endpoint, ModelSettings, Probe
from ..people import User
from ..permissions import require_site_admin
from .corrections import save_and_correct
from .plans import Plan, Seat
from .vendors import check_settings_fit


@transaction.atomic
def save_model(*, fields: dict[str, Any], record: ModelSettings | None = None, by: User | None) -> ModelSettings:
    """Add a model, or a new version of `record`. `fields` are those of a model in a plan."""
    require_site_admin(by)
    seat = Seat(**{key: value for key, value in fields.items() if value not in ("", None)})
    check_model_name(seat.model)
    check_settings_fit(seat)
    before = Connection(**record.content) if record else None
    if before is None or (before.api_base, before.api_key_env) != (seat.api_base, seat.api_key_env):
        check_pair_allowed(seat)
    if record is None or Endpoint.route(record.content) != Endpoint.route(seat.content()):
        check_address_allowed(seat)
    if record is None and ModelSettings.objects.filter(name=seat.name).exists():
        raise InputError(f"There is already a model named “{seat.name}”. Edit it, or choose another name.")
    endpoint = Endpoint.of(seat.content())
    # Another name for a known model must neither change its price, nor wipe it by leaving the fields empty.
    is_its_own = record is not None and record.endpoint == endpoint
    if not is_its_own:
        _check_terms_agree(seat, endpoint)
    set_terms(endpoint=endpoint, terms=seat.terms(only_given=not is_its_own), by=by)
    if record is None:
        return save_version(ModelSettings, name=seat.name, content=seat.content(), by=by)
    return save_and_correct(record=record, content=seat.content(), by=by)


def sharing_terms(endpoint: Endpoint, name: str) -> list[str]:
    """The quoted names of the other entries for this model, which have one price and one limit."""
    others = latest(ModelSettings, endpoint=endpoint).exclude(name=name)
    return [f"“{each}”" for each in others.values_list("name", flat=True)]


def _check_terms_agree(seat: Seat, endpoint: Endpoint) -> None:
    others = sharing_terms(endpoint, seat.name)
    terms = seat.terms(only_given=True)
    if others and any(getattr(endpoint, name) not in (None, value) for name, value in terms.items()):
        raise InputError(
            f"{others[0]} is the same model at the same address, with another price or limit, and a model has only "
            f"one of each. Leave those fields empty to share them, or edit {others[0]} to change them."
        )


def check_one_price_each(plan: Plan) -> None:
    given: dict[tuple[str, ...], Seat] = {}
    for seat in plan.models:
        for name, value in seat.terms(only_given=True).items():
            first = given.setdefault((*Endpoint.route(seat.content()).values(), name), seat)
            if getattr(first, name) != value:
                raise InputError(f"“{first.name}” and “{seat.name}” are the same model, so give them one `{name}`.")


def price_changes(plan: Plan) -> list[str]:
    """A warning for each entered price that the plan replaces."""
    warnings = []
    for seat in plan.models:
        endpoint = Endpoint.objects.filter(**Endpoint.route(seat.content())).first()
        old = entered_price(endpoint) if endpoint else None
        new = entered_price(Endpoint(**seat.terms(only_given=True)))
        if old and new and old != new:
            warnings.append(f"The plan changes the price of {seat.model}, in every study, from {old} to {new}.")
    return list(dict.fromkeys(warnings))


def start_connection_test(*, settings: ModelSettings, by: User | None) -> Probe:
    """Queue one short call, which a worker makes."""
    require_site_admin(by)
    connection = Connection(**settings.content)
    if connection.is_vendor:
        if not (connection.api_base and connection.request):  # a release holds neither
            raise InputError("Edit this model first, to give it an address and a request.")
        check_address_allowed(connection)
    forget(settings.endpoint)  # the test finds out afresh which settings it rejects
    return Probe.objects.create(settings=settings)


@transaction.atomic
def choose_reply_path(*, probe: Probe, path: str, by: User | None) -> ModelSettings:
    """Save one of the paths that the test of a vendor's own API offered."""
    require_site_admin(by)
    offered = dict((probe.result or {}).get("exchange", {}).get("paths", ()))
    if path not in offered:
        raise InputError("Choose one of the paths that Test connection offers.")
    content = probe.settings.content | {"reply": path}
    newest = versions_of(probe.settings)[0]
    if newest.content not in (probe.settings.content, content):
        raise ConflictError(f"“{newest.name}” has been edited since that test. Test the connection again.")
    return save_and_correct(record=newest, content=Connection(**content).content(), by=by)
