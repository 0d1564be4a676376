"""The test calls that a batch makes before it adds anything."""

from ..models import Batch, Probe
from ..text import digest
from .plans import Seat
from .seats import shared_settings
from .vendors import check_seat


def send_checks(batch: Batch, seats: list[tuple[str, Seat]]) -> None:
    """One for each way in which the batch will call a model, since a provider may reject any one setting."""
    checks: dict[tuple[str, str], Probe] = {}
    for role, seat in seats:
        check_seat(role, seat)
        key = (role, digest(seat.content()))
        if key not in checks:
            checks[key] = Probe(batch=batch, settings=shared_settings(seat, by=batch.created_by), role=role)
        checks[key].with_orders |= bool(seat.orders)
    Probe.objects.bulk_create(checks.values())
