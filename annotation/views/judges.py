"""The panel, and the pages on which a judge is tried against gold."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from encounters.models import ModelSettings, Study
from encounters.views.access import user_of
from encounters.views.forms import Paragraphs, errors_on
from encounters.views.refusals import refused_on

from ..judging.prompts import describe_rubric
from ..judging.run import due_verdicts
from ..judging.tuning import adopt_panel, try_judge
from ..labels.held_out import TUNING
from ..labels.loading import load_ratings
from ..labels.setup import rubric_of, scoring_of
from ..models import Rater
from ..protocols import protocol_for
from ..reports.analysis import Analysis
from ..reports.judges import held_out_changes, standing_of, tuning_cases
from .access import unblinding
from .launch import models_for
from .transcripts import labeled_transcript


def _model_title(settings: ModelSettings) -> str:
    if settings.version == 1:
        return settings.name
    return f"{settings.name}, version {settings.version}"


class JudgeForm(forms.Form):
    model = forms.ChoiceField()
    text = Paragraphs(
        label="Instructions",
        rows=8,
        max_length=50_000,
        help_text=(
            "The rubric, the codebook and the reply format are added to these. "
            "Take examples from tuning encounters only."
        ),
    )

    def __init__(self, study: Study, earlier: Rater | None, data: QueryDict | None) -> None:
        own = [earlier.settings] if earlier and earlier.settings else []
        text = (
            earlier.prompt.content["text"] if earlier and earlier.prompt else protocol_for(study.protocol).judge_prompt
        )
        super().__init__(data, initial={"text": text})
        self.models = {str(each.pk): each for each in (*own, *models_for("judge", study.protocol))}
        self.fields["model"] = forms.ChoiceField(choices=[(pk, _model_title(each)) for pk, each in self.models.items()])


def _judges(study: Study) -> QuerySet[Rater]:
    return study.raters.exclude(kind__in=Rater.PHYSICIAN_KINDS).select_related("settings", "prompt", "earlier")


def _still_to_come(study: Study, **filters: Rater) -> int:
    """Ask before reading the figures, or a page could stop polling with the last verdict missing from them."""
    return due_verdicts().filter(rater__in=study.raters.exclude(settings=None), **filters).count()


def _try(request: HttpRequest, study: Study, form: JudgeForm, earlier: Rater | None) -> HttpResponse | None:
    if form.is_valid():
        with errors_on(form):
            settings, text = form.models[form.cleaned_data["model"]], form.cleaned_data["text"]
            judge = try_judge(study=study, settings=settings, text=text, earlier=earlier, by=user_of(request))
            return redirect("judge", study.slug, judge.pk)
    return None


@refused_on("judges", "slug")
@unblinding
def judge_list(request: HttpRequest, study: Study) -> HttpResponse:
    judges = list(_judges(study))
    if request.method == "POST":
        adopt_panel(
            study=study,
            judges=[each for each in judges if str(each.pk) in request.POST.getlist("judges")],
            by=user_of(request),
        )
        messages.success(
            request, "These judges are now the panel. They will score every encounter that they have not scored yet."
        )
        return redirect("judges", study.slug)
    pending, analysis = _still_to_come(study), Analysis(study)
    standings = [standing_of(analysis, judge) for judge in judges]
    context = {
        "study": study,
        "standings": standings,
        "live_cells": ",".join(f"#votes-{judge.pk}:innerHTML" for judge in judges),
        "pending": pending,
        "complete": len(analysis.ratings.encounters),
        "panels": study.panels.prefetch_related("judges").order_by("-number"),
        "current": scoring_of(study).panel,
    }
    return render(request, "judges/list.html", context)


@unblinding
def judge_new(request: HttpRequest, study: Study) -> HttpResponse:
    form = JudgeForm(study, None, request.POST or None)
    context = {"study": study, "form": form, "rubric_text": describe_rubric(rubric_of(study))}
    return _try(request, study, form, None) or render(request, "judges/new.html", context)


@unblinding
def judge_detail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    judge = get_object_or_404(_judges(study), pk=pk)
    form = JudgeForm(study, judge, request.POST or None)
    if response := _try(request, study, form, judge):
        return response
    others = {str(other.pk): other for other in _judges(study).exclude(pk=pk)}
    against = others.get(request.GET["against"]) if "against" in request.GET else judge.earlier
    pending, analysis = _still_to_come(study, rater=judge), Analysis(study)
    gold = analysis.ratings.gold
    tuning = sum(analysis.ratings.split_of(each) == TUNING for each in gold)
    context = {
        "study": study,
        "form": form,
        "rubric_text": describe_rubric(analysis.ratings.rubric),
        "standing": standing_of(analysis, judge),
        "pending": pending,
        "against": against and standing_of(analysis, against),
        "others": others.values(),
        "changes": held_out_changes(analysis, judge, against),
        "cases": tuning_cases(analysis.ratings, judge, against),
        "tuning": tuning,
        "held_out": len(gold) - tuning,
        "failure": judge.reviews.exclude(error="").values_list("error", flat=True).last(),
        "new_panel": [each for each in analysis.ratings.panel if each not in (judge, against)] + [judge],
    }
    return render(request, "judges/detail.html", context)


@unblinding
def tuning_case(request: HttpRequest, study: Study, pk: int, encounter_id: UUID) -> HttpResponse:
    """A held-out encounter is not found here, just as one that does not exist."""
    judge, only = get_object_or_404(_judges(study), pk=pk), study.encounters.filter(public_id=encounter_id)
    ratings = load_ratings(study, only=only)
    if not ratings.gold or ratings.split_of(ratings.gold[0]) != TUNING:
        raise Http404
    encounter = only.get()
    reviews = encounter.reviews.filter(rater__in=filter(None, [judge, judge.earlier]))
    context = labeled_transcript(encounter, ratings.rubric, reviews, {"Gold": ratings.gold[0].settlement.gold})
    return render(request, "judges/tuning_case.html", context | {"study": study, "judge": judge})
