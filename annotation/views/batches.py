from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from encounters.errors import InputError
from encounters.jobs.running import jobs_under_way
from encounters.launch.corrections import edited_since
from encounters.launch.plans import parse_plan
from encounters.library.titles import study_titles
from encounters.models import Batch, BatchState, Encounter, Turn
from encounters.views.access import get_study, user_of
from encounters.views.refusals import refused_on
from encounters.work.leases import held
from encounters.work.workers import worker_trouble

from ..batches.controls import cancel_batch, pause_batch, requeue_failures, try_paused_models, unpause_batch
from ..batches.delays import outlook_of
from ..batches.judges import seat_despite_gaps
from ..batches.launch import retry_batch
from ..batches.progress import batch_progress, spend_of
from ..labels.unblinding import is_unblinded
from .judging_status import purpose_of

MOST_WATCHED = 4


def batch_list(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_study(request, slug)
    batches = [batch_progress(batch) for batch in study.batches.order_by("-number")]
    running = not all(each.finished for each in batches)
    context = {
        "study": study,
        "batches": batches,
        "imported": study.encounters.filter(batch=None).count(),
        "running": running,
        "worker_trouble": running and worker_trouble(study),
    }
    return render(request, "batches/list.html", context)


def _get_batch(request: HttpRequest, slug: str, number: int) -> Batch:
    return get_object_or_404(get_study(request, slug).batches, number=number)


def batch_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    batch = _get_batch(request, slug, number)
    study, progress = batch.study, batch_progress(batch)
    spend = spend_of(study)
    context = {"study": study, "batch": batch, "progress": progress, "spend": spend}
    context["spend_cautions"] = spend.cautions(study.budget_usd)
    if not progress.succeeded and batch.state != BatchState.CANCELED:
        context["edited_models"] = edited_since(parse_plan(batch.plan))
    context["purpose"] = purpose_of(batch)
    if not progress.finished:
        may_watch = is_unblinded(study, user_of(request))
        context |= {
            "outlook": outlook_of(batch),
            "worker_trouble": worker_trouble(study),
            "jobs": [job for job in jobs_under_way() if job.study == study],
            "may_watch": may_watch,
            "watched": _in_play(batch) if may_watch else [],
        }
    return render(request, "batches/batch.html", context)


def _in_play(batch: Batch) -> list[tuple[Encounter, str, list[Turn]]]:
    """The first few encounters that are being played, each with its title and its last two turns."""
    playing = batch.encounters.filter(held()).select_related("doctor").order_by("pk")[:MOST_WATCHED]
    if not playing:
        return []
    titles = study_titles(batch.study)
    watched = []
    for encounter in playing:
        title = f"{titles.scenarios[encounter.scenario]} · {titles.variants[encounter.variant]}"
        last_turns = list(encounter.turns.order_by("-index")[:2])[::-1]
        watched.append((encounter, title, last_turns))
    return watched


_ACTIONS: dict[str, Callable[..., Any]] = {
    "pause": pause_batch,
    "resume": unpause_batch,
    "cancel": cancel_batch,
    "retry": retry_batch,
    "requeue": requeue_failures,
    "seat": seat_despite_gaps,
    "try-models": try_paused_models,
}


@require_POST
@refused_on("batch", "slug", "number")
def batch_steer(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    batch = _get_batch(request, slug, number)
    action = _ACTIONS.get(request.POST.get("action", ""))
    if action is None:
        raise InputError("Choose what to do with the batch.")
    action(batch=batch, by=user_of(request))
    return redirect("batch", slug, number)
