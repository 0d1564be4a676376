"""Deletes a study so that its text cannot be read back from the data folder."""

import shutil

from django.conf import settings
from django.db import connection, transaction
from django.db.models import ManyToOneRel

from encounters import audit
from encounters.errors import InputError
from encounters.models import AuditEvent, Case, ModelSettings, Prompt, Study, Versioned
from encounters.people import User
from encounters.permissions import require_role
from encounters.studies import lock_study

from ..judging.tuning import prompt_name
from ..models import Rater, RubricVersion

_LIBRARY: tuple[type[Versioned], ...] = (Case, Prompt, ModelSettings, RubricVersion)


def delete_study(*, study: Study, by: User | None) -> None:
    """For good: someone may have uploaded a real patient's words. Only the fact of the deletion is kept."""
    require_role(study, by)
    slug = study.slug
    with transaction.atomic():
        lock_study(study)
        # Importing a release shelves its cases and prompts in the library, as retired.
        shelves = _LIBRARY if study.events.filter(action="release.imported").exists() else ()
        used = {model: _in_use(model) for model in shelves}
        study.delete()
        for model, before in used.items():
            model._default_manager.filter(pk__in=before - _in_use(model), retired=True, built_in=False).delete()
        _remove_judge_prompts(slug)
        audit.record("study.deleted", slug, by=by)
        # While the study can still come back, so that a failure can be tried again.
        _remove_releases(slug)
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        _scrub_file()


def _in_use(model: type[Versioned]) -> set[int]:
    references = [each for each in model._meta.get_fields(include_hidden=True) if isinstance(each, ManyToOneRel)]
    return {
        pk
        for each in references
        for pk in each.field.model._base_manager.order_by().values_list(each.field.name, flat=True).distinct()
    }


def _remove_judge_prompts(slug: str) -> None:
    """One that was edited in the study may quote its transcripts."""
    own = Prompt.objects.filter(role=Prompt.Role.JUDGE, name=prompt_name(slug))
    unused = own.exclude(pk__in=Rater.objects.exclude(prompt=None).values("prompt"))
    AuditEvent.objects.filter(action="prompt.saved", subject__in=[str(each) for each in unused]).delete()
    unused.delete()


def _remove_releases(slug: str) -> None:
    folder = settings.RELEASES / slug
    try:
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"Cannot remove {folder}: {error.strerror or error}. The study is still there.") from None


def _scrub_file() -> None:
    """Rewrite it. `secure_delete` would wipe only the rows deleted now, and not the copies that earlier edits left."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
