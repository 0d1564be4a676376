"""The Sample page: from the physicians' hours to a recommended design, or a draw of the admin's own size."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from encounters.errors import InputError
from encounters.text import counted
from encounters.views.access import get_study, user_of
from encounters.views.forms import errors_on
from encounters.views.refusals import refused_on

from ..labels.setup import reviewers_of
from ..models import Depth, Sample
from ..rated import Rated
from ..reports.analysis import Analysis
from ..reports.cache import figures
from ..reports.flow import withheld_from_admin
from ..reports.hours_chart import chart_points
from ..reports.plan_wording import assumptions, limits, size_per_model, warning
from ..reports.planner import Aim, Offer, Planner
from ..reviewing.drawing import MOST_REVIEWS, DrawOptions
from ..reviewing.focus import can_focus
from ..reviewing.inclusions import latest_sample
from ..reviewing.pace import MOST_HOURS, describe_hours, hours_used
from ..reviewing.sampling import DEFAULT_PER_MODEL, DEFAULT_REVIEWS, draw_sample, queue_splits, split_encounters
from ..reviewing.shares import USUAL_SHARE_HOURS

USUAL_PHYSICIANS = 5


class DrawForm(forms.Form):
    """What both ways of sizing a sample share."""

    def __init__(self, data: Mapping[str, Any] | None = None, models: Iterable[str] = ()) -> None:
        super().__init__(data)
        self.fields["models"] = forms.MultipleChoiceField(
            label="Draw only from these",
            choices=[(name, name) for name in models],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="With none ticked, it draws from all.",
        )

    def offer(self, planner: Planner) -> Offer:
        raise NotImplementedError


class HoursForm(DrawForm):
    physicians = forms.IntegerField(min_value=1, max_value=1000)
    hours_each = forms.FloatField(label="Hours from each", min_value=0.1, max_value=MOST_HOURS)
    aim = forms.ChoiceField(label="What you need most", choices=Aim.choices, widget=forms.RadioSelect)

    def offer(self, planner: Planner) -> Offer:
        given = self.cleaned_data
        hours = given["physicians"] * given["hours_each"]
        return planner.recommend(hours, physicians=given["physicians"], aim=given["aim"], models=given["models"])


class SampleForm(DrawForm):
    per_model = forms.IntegerField(
        label="Encounters per model", min_value=1, max_value=100_000, initial=DEFAULT_PER_MODEL
    )
    reviews = forms.IntegerField(label="Reviews of each", min_value=1, max_value=MOST_REVIEWS, initial=DEFAULT_REVIEWS)
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1, initial=1)
    second_percent = forms.IntegerField(
        label="Percent to read more than once", min_value=0, max_value=100, required=False, help_text="Empty means all."
    )
    focused = forms.BooleanField(label="Focused reviews, which stop at the deciding turn", required=False)

    def offer(self, planner: Planner) -> Offer:
        given = self.cleaned_data
        share = None if given["second_percent"] is None else given["second_percent"] / 100
        options = DrawOptions(share, Depth.FOCUSED if given["focused"] else Depth.FULL, tuple(given["models"]))
        return planner.offer(given["per_model"], reviews=given["reviews"], seed=given["seed"], options=options)


class SplitsForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, initial=10)


@refused_on("sample", "slug")
def sample(request: HttpRequest, slug: str) -> HttpResponse:
    """A GET with a form's fields previews a draw, and a POST makes it."""
    study = get_study(request, slug)
    withheld = frozenset(withheld_from_admin(study, user_of(request)))
    if request.method == "POST":
        planner = _planner(Analysis(study), withheld)
        context = _page(planner, request.POST, drawing=True)
        if "offer" in context:
            return _draw(request, planner, context["offer"])
    else:
        # A draft's seconds count toward the hours used, and are no change to the study.
        context = figures(study, _preview, withheld, _asked_for(request).urlencode(), hours_used(study))
    return render(request, "studies/sample.html", {"study": study} | context)


def _asked_for(request: HttpRequest) -> QueryDict:
    """After a refused draw, the page shows what that same form gives."""
    refusal = getattr(request, "refusal", None)
    return refusal.typed if refusal and refusal.action == request.path else request.GET


def _preview(analysis: Analysis, withheld: frozenset[int], query: str, hours: float) -> dict[str, Any]:
    if not analysis.ratings.encounters:
        return {}
    planner = figures(analysis.study, _planner, withheld)  # every preview of one revision shares its reading
    planner.sampler.effort.used = hours
    return _page(planner, QueryDict(query), drawing=False)


def _page(planner: Planner, given: QueryDict, *, drawing: bool) -> dict[str, Any]:
    analysis, last = planner.analysis, latest_sample(planner.analysis.study)
    form = _form_for(given, planner, last, drawing=drawing)
    offer = None
    if form.is_valid():
        with errors_on(form):
            offer = form.offer(planner)
    if offer and drawing:
        return {"offer": offer}
    context = {
        "analysis": analysis,
        "form": form,
        "by_hours": isinstance(form, HoursForm),
        "can_focus": can_focus(analysis.ratings.rubric),
        "sample": last,
        "hours_used": planner.sampler.effort.used,
        "so_far": planner.so_far() if last else None,
        "splits": len(split_encounters(analysis.ratings)),
        "splits_form": SplitsForm(),
    }
    return context | (_described(planner, offer, form) if offer else {})


def _planner(analysis: Analysis, withheld: frozenset[int]) -> Planner:
    """The hours and the widths follow disputes and labels, and so could tell a reviewer how her own reviews stand."""
    if not withheld:
        return Planner(analysis)
    shown = [_without_answers(each) if each.pk in withheld else each for each in analysis.ratings.encounters]
    return Planner(Analysis(analysis.study, ratings=replace(analysis.ratings, encounters=shown)))


def _without_answers(encounter: Rated) -> Rated:
    return replace(encounter, physicians={name: {} for name in encounter.physicians}, adjudications=[])


def _form_for(given: QueryDict, planner: Planner, last: Sample | None, *, drawing: bool) -> DrawForm:
    """With nothing given, it holds the usual answers, so that the page opens on a recommendation."""
    models = planner.sampler.candidates
    if "hours_each" in given:
        return HoursForm(given, models)
    if "per_model" in given or drawing:
        return SampleForm(given, models)
    invited = reviewers_of(planner.analysis.study).count()
    physicians = invited if invited > 1 else USUAL_PHYSICIANS
    hours_each = last.hours_each if last and last.hours_each else USUAL_SHARE_HOURS
    if last and last.hours and last.hours_each:  # the hours that it was drawn for, whoever has been invited since
        physicians = max(math.ceil(last.hours / last.hours_each), 1 if last.second_share == 0 else 2)
    return HoursForm({"physicians": physicians, "hours_each": f"{hours_each:.3g}", "aim": Aim.RATES}, models)


def _described(planner: Planner, offer: Offer, form: DrawForm) -> dict[str, Any]:
    wants_rates = form.cleaned_data.get("aim") != Aim.GOLD
    at_other_depth = planner.analysis.study.queue.exclude(depth=offer.options.depth)
    return {
        "offer": offer,
        "size_per_model": size_per_model(offer),
        "draws_all": planner.draws_all(offer),
        "keep_their_depth": len(offer.plan.wanted.keys() & set(at_other_depth.values_list("encounter", flat=True))),
        "adds_nothing": offer.plan.new == 0 and offer.plan.wanted.items() <= planner.sampler.asked.items(),
        "shortfall": warning(planner, offer, wants_rates=wants_rates),
        "notes": [*limits(offer), *assumptions(planner, offer)],
        "points": chart_points([offer, *planner.larger_than(offer)]),
    }


def _draw(request: HttpRequest, planner: Planner, offer: Offer) -> HttpResponse:
    study = planner.analysis.study
    plan = draw_sample(
        study=study,
        per_model=offer.per_model,
        reviews=offer.reviews,
        seed=offer.seed,
        options=offer.options,
        previewed=request.POST.get("previewed"),
        by=user_of(request),
    )
    done = f"Drew {counted(plan.new, 'encounter')}."
    if plan.reviews:
        reviews = counted(plan.reviews, "review is", "reviews are")
        done += f" {reviews} to be given. Expect the sample to take {describe_hours(plan.total_hours)} in all."
    messages.success(request, done)
    return redirect("team", study.slug)


@require_POST
@refused_on("sample", "slug")
def splits(request: HttpRequest, slug: str) -> HttpResponse:
    study, form = get_study(request, slug), SplitsForm(request.POST)
    if not form.is_valid():
        raise InputError("Say how many to queue: 1 or more.")
    queued = queue_splits(study=study, count=form.cleaned_data["count"], reviews=DEFAULT_REVIEWS, by=user_of(request))
    messages.success(request, f"Queued {counted(queued, 'encounter')}, to be served after the random sample.")
    return redirect("sample", slug)
