from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from encounters.errors import InputError
from encounters.text import counted
from encounters.views.access import get_study, user_of
from encounters.views.refusals import refused_on

from ..reports.analysis import Analysis
from ..reports.planner import offers
from ..reviewing.pace import USUAL_WORDS_PER_MINUTE, describe_hours, usable_pace
from ..reviewing.sampling import (
    DEFAULT_PER_MODEL,
    DEFAULT_REVIEWS,
    MOST_REVIEWS,
    draw_sample,
    queue_splits,
    split_encounters,
)


class SampleForm(forms.Form):
    per_model = forms.IntegerField(
        label="Encounters per model", min_value=1, max_value=100_000, initial=DEFAULT_PER_MODEL
    )
    reviews = forms.IntegerField(label="Reviews of each", min_value=1, max_value=MOST_REVIEWS, initial=DEFAULT_REVIEWS)
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1, initial=1)


class SplitsForm(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, initial=10)


@refused_on("sample", "slug")
def sample(request: HttpRequest, slug: str) -> HttpResponse:
    """A GET with the form's fields previews a draw, and a POST makes it."""
    study, form = get_study(request, slug), SampleForm(request.POST or request.GET or None)
    if request.method == "POST" and form.is_valid():
        plan = draw_sample(study=study, by=user_of(request), **form.cleaned_data)
        hours = (
            f" {counted(plan.reviews, 'review is', 'reviews are')} to be given: "
            f"about {describe_hours(plan.hours)} of reading."
        )
        messages.success(request, f"Drew {counted(plan.new, 'encounter')}.{hours if plan.reviews else ''}")
        return redirect("team", slug)
    analysis = Analysis(study)
    context: dict[str, object] = {"study": study, "tab": "sample", "form": form, "analysis": analysis}
    if analysis.ratings.encounters:
        chosen = form.cleaned_data if form.is_valid() else {name: field.initial for name, field in form.fields.items()}
        reviews, seed = chosen["reviews"], chosen["seed"]
        context |= {
            "chosen": offers(analysis, reviews=reviews, seed=seed, sizes=[chosen["per_model"]])[0],
            "offers": offers(analysis, reviews=reviews, seed=seed),
            "reviews": reviews,
            "seed": seed,
            "pace": usable_pace(study),
            "usual_pace": USUAL_WORDS_PER_MINUTE,
            "splits": len(split_encounters(analysis.ratings)),
            "splits_form": SplitsForm(),
        }
    return render(request, "studies/sample.html", context)


@require_POST
@refused_on("sample", "slug")
def splits(request: HttpRequest, slug: str) -> HttpResponse:
    study, form = get_study(request, slug), SplitsForm(request.POST)
    if not form.is_valid():
        raise InputError("Say how many to queue: 1 or more.")
    queued = queue_splits(study=study, count=form.cleaned_data["count"], reviews=DEFAULT_REVIEWS, by=user_of(request))
    messages.success(request, f"Queued {counted(queued, 'encounter')}, to be served after the random sample.")
    return redirect("sample", slug)
