"""Drops what this process keeps in memory of a study that has been deleted, by this process or any other."""

from encounters.models import AuditEvent

from ..labels import masking
from ..reports.cache import forget_deleted_studies
from . import markdown

_last_deletion: int | None = None


def forget_deleted_text() -> None:
    global _last_deletion
    forget_deleted_studies()
    last = AuditEvent.objects.filter(action="study.deleted").order_by("pk").values_list("pk", flat=True).last()
    if last != _last_deletion:
        _last_deletion = last
        # They are kept by their text alone, so those of every study go.
        for module in (markdown, masking):
            for kept in vars(module).values():
                if hasattr(kept, "cache_clear"):
                    kept.cache_clear()
