"""Deletes a study so that its text cannot be read back from the data folder."""

import os

from django.conf import settings

from encounters import audit
from encounters.errors import InputError
from encounters.jobs.clearing import clear_unfinished
from encounters.jobs.erasing import references_to
from encounters.jobs.running import cover, running_on
from encounters.jobs.steps import step
from encounters.jobs.turns import turn
from encounters.models import Case, Job, JobKind, ModelSettings, Prompt, Study, Versioned
from encounters.people import User
from encounters.permissions import require_role

from ..judging.tuning import prompt_name
from ..models import RubricVersion
from ..reports.cache import forget_deleted_studies

_LIBRARY: tuple[type[Versioned], ...] = (Case, Prompt, ModelSettings, RubricVersion)


def delete_study(*, study: Study, by: User | None) -> None:
    """For good: someone may have uploaded a real patient's words. Only the fact of the deletion is kept.

    One transaction hides the study, and from then on it is gone. The job is never finished, so all that it hides is
    cleared up: here, or after a kill by a worker.
    """
    require_role(study, by)
    with running_on(study, JobKind.DELETION, by) as job:
        _check_releases(study.slug)
        job.library = _library_of(study)
        with step():
            job.save(update_fields=["library"])
            cover(study)
            audit.record("study.deleted", study.slug, by=by)
    forget_deleted_studies()


def resume_deletion(slug: str) -> bool:
    """Whether there was an unfinished one."""
    if not Job.objects.filter(slug=slug, kind=JobKind.DELETION, whole_study=True).exists():
        return False
    with turn(slug):
        clear_unfinished(slug)
    return True


def _library_of(study: Study) -> dict[str, list[int]]:
    """What goes with the study, unless another uses it."""
    # A judge's prompt that was edited in the study may quote its transcripts.
    prompts = Prompt.objects.filter(role=Prompt.Role.JUDGE, name=prompt_name(study.slug))
    found = {Prompt._meta.label: list(prompts.values_list("pk", flat=True))}
    # Importing a release shelves its cases and prompts in the library, as retired.
    if study.events.filter(action="release.imported").exists():
        for model in _LIBRARY:
            shelved = model._default_manager.filter(retired=True, built_in=False).values_list("pk", flat=True)
            found.setdefault(model._meta.label, []).extend(_used_by(study, model).intersection(shelved))
    return found


def _used_by(study: Study, model: type[Versioned]) -> set[int]:
    used: set[int] = set()
    for each in references_to(model):
        user = each.field.model
        if hasattr(user, "study"):
            rows = user._base_manager.filter(study=study).order_by()
            used.update(rows.values_list(each.field.name, flat=True).distinct())
    return used


def _check_releases(slug: str) -> None:
    """While the study can still stay."""
    folder = settings.RELEASES / slug
    if not folder.exists():
        return
    for each in (settings.RELEASES, folder, *(path for path in folder.rglob("*") if path.is_dir())):
        if not (each.is_dir() and os.access(each, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot remove {folder}: {each} is not a writable folder. The study is still there.")
