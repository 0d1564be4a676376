"""Getters for this app's pages. Each fetches and authorizes together."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from encounters.models import Role, Study
from encounters.views.access import authorize, get_study, user_of

from ..labels.setup import rater_for
from ..labels.unblinding import note_unblinded
from ..models import Rater, Review, ReviewKind, Unblinding
from ..reviewing.assignments import lapse_abandoned

View = Callable[..., HttpResponseBase]


def get_rater(request: HttpRequest, slug: str, needed: str = Role.REVIEWER) -> Rater:
    study = get_study(request, slug, needed)
    rater = rater_for(study, user_of(request))
    rater.study = study
    lapse_abandoned(study)  # or a page would say that nothing is left, and nobody would come to claim it
    return rater


def get_review(request: HttpRequest, slug: str, review_id: UUID) -> Review:
    """Only ever the signed-in person's own."""
    reviews = Review.objects.select_related(
        "rater__study__scoring__rubric", "encounter__case", "encounter__doctor__settings"
    )
    review = get_object_or_404(reviews, public_id=review_id, rater__study__slug=slug, rater__user=user_of(request))
    authorize(
        request, review.rater.study, Role.ADJUDICATOR if review.kind == ReviewKind.ADJUDICATION else Role.REVIEWER
    )
    return review


def unblinding(view: View) -> View:
    """For an admin's page that shows models' results or judges' votes. The view is given the study, not its slug."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
        study, user = get_study(request, slug), user_of(request)
        if _has_results(study) and not Unblinding.objects.filter(study=study, user=user).exists():
            may_review = user.is_physician or not user.is_site_admin or study.raters.filter(user=user).exists()
            if may_review:
                return render(request, "studies/unblind.html", {"study": study})
            note_unblinded(study=study, by=user)
        return view(request, study, **arguments)

    return guarded


def _has_results(study: Study) -> bool:
    return study.encounters.filter(doctor_turns__gt=0).exists()
