"""Finds the batch that a plan has launched before."""

from datetime import datetime

from ..models import Batch, BatchState, Case, Prompt, Study
from .corrections import is_same_model
from .plans import Plan, parse_plan


def batch_of_plan(study: Study, plan: Plan) -> Batch | None:
    """The plan may since have had a timeout, a key or an address corrected."""
    if exact := study.batches.filter(digest=plan.digest()).first():
        return exact
    outline = plan.outline()
    for batch in study.batches.order_by("-number"):
        earlier = parse_plan(batch.plan)
        if batch.digest == earlier.digest() and earlier.outline() == outline:
            pairs = zip(earlier.models, plan.models, strict=True)
            if all(is_same_model(study, old.content(), new.content()) for old, new in pairs):
                return batch
    return None


def has_begun(batch: Batch) -> bool:
    """Until then, it has not looked up its plan's names."""
    return batch.state not in (BatchState.CHECKING, BatchState.REFUSED) or batch.encounters.exists()


def upgraded_since(moment: datetime) -> bool:
    """Whether a later release has changed the built-in library."""
    return any(model.objects.filter(built_in=True, created_at__gt=moment).exists() for model in (Case, Prompt))


def supersede(batch: Batch) -> None:
    """Its plan asks for more than it did, and so belongs to a new batch. This one keeps what it has."""
    batch.digest = f"superseded-{batch.number}"
    batch.save(update_fields=["digest"])
