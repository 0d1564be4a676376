"""Finds or stores the settings for a model in a plan."""

from collections.abc import Iterable

from ..library.versions import ensure_version
from ..models import ModelSettings
from ..people import User
from ..permissions import require_site_admin
from ..text import digest
from .plans import Seat


def settings_for(seat: Seat, *, by: User | None) -> ModelSettings:
    return ensure_version(ModelSettings, name=seat.name, content=seat.content(), by=by)


def stored_settings(seat: Seat) -> ModelSettings | None:
    """Those with its content, under its own name if there is a choice."""
    same = ModelSettings.objects.filter(digest=digest(seat.content())).order_by("pk")
    return same.filter(name=seat.name).first() or same.first()


def shared_settings(seat: Seat, *, by: User | None) -> ModelSettings:
    """A doctor has a name of its own, so it can use any settings with the same content."""
    return stored_settings(seat) or settings_for(seat, by=by)


def require_known_models(seats: Iterable[Seat], by: User | None) -> None:
    """A model's settings say where a key is sent, so only a site admin may launch ones that are not yet stored."""
    digests = {digest(seat.content()) for seat in seats}
    if digests - set(ModelSettings.objects.filter(digest__in=digests).values_list("digest", flat=True)):
        require_site_admin(by)
