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
from ..reports.analysis import Analysis
from ..reviewing.practice import set_practice
from .access import unblinding
from .encounter_table import EncounterFilter, EncounterTable, confusion_cell, table_rows
from .transcripts import derived_answers, labeled_transcript


@unblinding
def encounter_list(request: HttpRequest, study: Study) -> HttpResponse:
    analysis, encounters = Analysis(study), study.encounters.all()
    if cell := confusion_cell(analysis, request.GET.dict()):
        encounters = encounters.filter(pk__in=cell[0])
    filters = EncounterFilter(request.GET, analysis.ratings, encounters)
    table = EncounterTable(table_rows(analysis.ratings, filters.qs))
    table.columns["variant"].column.verbose_name = analysis.protocol.script.variant_noun.capitalize()
    RequestConfig(request, paginate={"per_page": 50}).configure(table)
    context = {"study": study, "filters": filters, "table": table, "cell": cell and cell[1]}
    return render(request, "encounters/list.html", context)


@unblinding
def encounter_detail(request: HttpRequest, study: Study, encounter_id: UUID) -> HttpResponse:
    encounter = get_object_or_404(study.encounters.select_related("doctor", "case", "batch"), public_id=encounter_id)
    rated, rubric, script = rated_encounter(study, encounter), rubric_of(study), registry.script_for(study.protocol)
    titles = study_titles(study)
    context = labeled_transcript(encounter, rubric, encounter.reviews.all(), derived_answers(rated, rubric)) | {
        "study": study,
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
