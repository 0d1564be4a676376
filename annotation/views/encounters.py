from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_tables2 import RequestConfig

from encounters import registry
from encounters.library.titles import study_titles
from encounters.models import Study
from encounters.views.access import get_study, user_of
from encounters.views.refusals import refused_on

from ..labels.loading import rated_encounter
from ..labels.setup import rubric_of
from ..reports.cache import analysis_of
from ..reports.lists import BY_PANEL
from ..reviewing.practice import set_practice
from .access import unblinding
from .encounter_listing import listing_for
from .encounter_table import EncounterTable, table_rows
from .panels import chosen_panel
from .transcripts import derived_answers, labeled_transcript


@unblinding
def encounter_list(request: HttpRequest, study: Study) -> HttpResponse:
    analysis = analysis_of(study, chosen_panel(study, request.GET.get(BY_PANEL)))
    listing = listing_for(analysis, request.GET)
    same_panel = f"?{BY_PANEL}={analysis.panel.number}" if analysis.panel else ""
    rows = table_rows(analysis.ratings, listing.encounters)
    for row in rows:
        row |= {"turns": listing.turns.get(row["pk"]), "score": listing.scores.get(row["pk"])}
        row["url"] += same_panel
    unused = [name for name, cells in (("turns", listing.turns), ("score", listing.scores)) if not cells]
    table = EncounterTable(rows, exclude=unused)
    table.columns["variant"].column.verbose_name = analysis.protocol.script.variant_noun.capitalize()
    RequestConfig(request, paginate={"per_page": 50}).configure(table)
    context = {
        "study": study,
        "panel": analysis.panel,
        "listing": listing,
        "filters": listing.filters,
        "opened": listing.opened,
        "table": table,
        "everything": request.path + same_panel,
    }
    return render(request, "encounters/list.html", context)


@unblinding
def encounter_detail(request: HttpRequest, study: Study, encounter_id: UUID) -> HttpResponse:
    encounter = get_object_or_404(study.encounters.select_related("doctor", "case", "batch"), public_id=encounter_id)
    panel = chosen_panel(study, request.GET.get(BY_PANEL))
    rated = rated_encounter(study, encounter, panel=panel)
    rubric, script = rubric_of(study), registry.script_for(study.protocol)
    titles = study_titles(study)
    context = labeled_transcript(encounter, rubric, encounter.reviews.all(), derived_answers(rated, rubric)) | {
        "study": study,
        "panel": panel,
        "doctor_title": titles.doctors[encounter.doctor.name],
        "scenario_title": titles.scenarios[encounter.scenario],
        "variant_title": titles.variants[encounter.variant],
        "variant_noun": script.variant_noun,
        "key": script.describe_key(
            script.key(encounter.scenario, encounter.case.content if encounter.case else None, encounter.variant)
        ),
        "calls": encounter.calls.order_by("pk"),
        "adjudicated": bool(rated and rated.adjudications and not rated.settlement.disputed),
        "is_practice": study.practice_items.filter(encounter=encounter).exists(),
    }
    return render(request, "encounters/detail.html", context)


@require_POST
@refused_on("encounter", "slug", "encounter_id")
def use_for_practice(request: HttpRequest, slug: str, encounter_id: UUID) -> HttpResponse:
    encounter = get_object_or_404(get_study(request, slug).encounters, public_id=encounter_id)
    set_practice(encounter=encounter, chosen="remove" not in request.POST, by=user_of(request))
    return redirect("encounter", slug, encounter_id)
