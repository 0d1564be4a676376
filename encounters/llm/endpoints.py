"""Changes to an endpoint: an admin's price and limit, and what workers learn from its replies."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from .. import audit
from ..models import Endpoint, ModelCall, Study
from ..models.statements import writing
from ..people import User
from ..permissions import require_site_admin
from .connections import Terms
from .prices import entered_price, price_of

REST = timedelta(minutes=5)
_TOKENS = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens")


@transaction.atomic
def set_terms(*, endpoint: Endpoint, terms: dict[str, float | None], by: User | None) -> bool:
    """Whether anything changed. `terms` has some or all of the fields of `Terms`."""
    require_site_admin(by)
    assert terms.keys() <= Terms.model_fields.keys()
    old = {name: getattr(endpoint, name) for name in terms}
    if old == terms:
        return False
    Endpoint.objects.filter(pk=endpoint.pk).update(**terms)
    endpoint.refresh_from_db()
    audit.record("model.terms_changed", endpoint.model, by=by, old=old, new=terms)
    _price_earlier_calls(endpoint)
    return True


def _price_earlier_calls(endpoint: Endpoint) -> None:
    """A call that has a cost keeps it: prices change, and that is what it cost then."""
    price = price_of(endpoint)
    if price is None or entered_price(endpoint) is None:
        return
    unpriced = ModelCall.objects.filter(settings__endpoint=endpoint, cost_usd=None, prompt_tokens__isnull=False)
    studies = set(unpriced.exclude(study=None).values_list("study", flat=True))
    locked = list(Study.objects.select_for_update(no_key=True).filter(pk__in=studies).order_by("pk"))
    unpriced.update(cost_usd=price.of(*map(F, _TOKENS)))
    for study in locked:
        study.spent_usd = study.calls.aggregate(usd=Sum("cost_usd"))["usd"] or 0
        study.save(update_fields=["spent_usd"])


def slow_down(seen: Endpoint, default_limit: int) -> None:
    """Halve the allowance. Of the calls that set out under one allowance, only the first to be throttled does."""
    allowance = max(seen.limit(default_limit) / 2, 1)
    if allowance != seen.allowance:
        Endpoint.objects.filter(pk=seen.pk, cuts=seen.cuts).update(allowance=allowance, cuts=seen.cuts + 1)


def note_success(seen: Endpoint, default_limit: int) -> None:
    """A full round of answered calls earns one more at once."""
    row = Endpoint.objects.filter(pk=seen.pk)
    if seen.error:
        row.update(error="", retry_at=None)
    if seen.allowance is not None:
        recovered = seen.allowance >= (seen.concurrency or default_limit)
        row.filter(cuts=seen.cuts).update(allowance=None if recovered else F("allowance") + 1 / F("allowance"))


def pause(endpoint: Endpoint, error: str) -> None:
    with writing():
        Endpoint.objects.filter(pk=endpoint.pk).update(error=error, retry_at=timezone.now() + REST)


def recall_work(endpoint: Endpoint) -> None:
    """Work that is retrying with settings since corrected is handed back, as after a cut, and so loads them anew."""
    Endpoint.objects.filter(pk=endpoint.pk).update(cuts=F("cuts") + 1)


def try_now(endpoint: Endpoint) -> None:
    """Let one call through. If it works, the pause ends."""
    Endpoint.objects.filter(pk=endpoint.pk).update(retry_at=None)
